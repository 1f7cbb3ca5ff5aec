"""Whatever the caller's environment holds, the demo and molecule give boto3 dummy keys and a loopback endpoint."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from ansible_collections.berth.placement.plugins.module_utils._providers.aws.login import read_login
from lab.aws.environment import ACCESS_KEY, SECRET_KEY

ROOT = Path(__file__).parents[3]
ENDPOINTS = ("AWS_URL", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_EC2", "AWS_ENDPOINT_URL_SSM", "AWS_ENDPOINT_URL_STS")
LOGINS = ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "ACCESS_KEY", "SECRET_KEY", "SESSION_TOKEN", "SECURITY_TOKEN")
SETTINGS = ("PROFILE", "DEFAULT_PROFILE", "CONFIG_FILE", "SHARED_CREDENTIALS_FILE", "CA_BUNDLE")
CALLERS = {
    **{f"AWS_{name}": "callers" for name in LOGINS + SETTINGS},
    **dict.fromkeys(ENDPOINTS, "https://callers.invalid"),
    "AWS_EC2_METADATA_DISABLED": "false",
    "BOTO_CONFIG": "callers",
}
# Runs the demo as far as its first playbook, which is not started. The tour has no lab, so nothing is sent anywhere.
DEMO = """
import contextlib, json, os, sys, types
import run, tours

def show(*_, env, **__):
    sys.exit(print(json.dumps({"demo": dict(os.environ), "playbooks": env})))

site = types.SimpleNamespace(lock=contextlib.nullcontext(), writes=[])
server = contextlib.nullcontext(types.SimpleNamespace(url=""))
tour = tours.Tour(lambda: site, lambda _: server, lambda *_: {}, lambda _: {}, "", [tours.Chapter("", "", "")])
sys.modules["tours.aws"] = types.SimpleNamespace(TOUR=tour)
run.subprocess.run = show
run.main("aws")
"""


def assert_sealed(environment):
    login = read_login({}, environment)
    assert [name for name in CALLERS if environment.get(name) == CALLERS[name]] == []
    assert (login.access_key, login.secret_key, login.session_token) == (ACCESS_KEY, SECRET_KEY, None)
    assert {urlsplit(environment[name]).hostname for name in ENDPOINTS if name in environment} == {"127.0.0.1"}
    assert environment["AWS_EC2_METADATA_DISABLED"] == "true"


def test_molecule_replaces_the_callers_login():
    settings = yaml.safe_load((ROOT / ".config/molecule/config.yml").read_text())

    assert_sealed(CALLERS | settings["ansible"]["env"])


@pytest.mark.parametrize("process", ["demo", "playbooks"])
def test_the_demo_replaces_the_callers_login(process):
    done = subprocess.run(
        [sys.executable, "-c", DEMO],
        cwd=ROOT / "demo",
        env=CALLERS | {"PATH": os.defpath},
        capture_output=True,
        text=True,
        check=True,
    )

    assert_sealed(json.loads(done.stdout.splitlines()[-1])[process])
