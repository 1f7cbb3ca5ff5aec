"""Whatever the caller's environment holds, tests have dummy keys, a loopback endpoint and no metadata service."""

import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import boto3

from lab.aws.environment import ACCESS_KEY, SECRET_KEY

MARK = "callers"


def test_this_process_is_sealed():
    session = boto3.Session(region_name="us-east-1")
    keys = session.get_credentials()
    endpoint = urlsplit(session.client("sts").meta.endpoint_url)

    assert (keys.access_key, keys.secret_key, keys.token) == (ACCESS_KEY, SECRET_KEY, None)
    assert (endpoint.hostname, endpoint.path, session.available_profiles) == ("127.0.0.1", "", [])
    assert os.environ["AWS_EC2_METADATA_DISABLED"] == "true"
    assert [name for name, value in os.environ.items() if name.startswith("AWS_") and MARK in value] == []


def test_a_callers_settings_do_not_reach_a_test(tmp_path):
    profiles = tmp_path / f"{MARK}-profiles"
    profiles.write_text(f"[{MARK}]\naws_access_key_id = {MARK}\naws_secret_access_key = {MARK}\n")
    # The sealed endpoint is a port that this process keeps closed.
    url = f"{os.environ['AWS_ENDPOINT_URL']}/{MARK}"
    words = ("ACCESS_KEY_ID", "ACCESS_KEY", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "PROFILE", "REGION")
    addresses = ("URL", "ENDPOINT_URL", "ENDPOINT_URL_STS", "EC2_METADATA_SERVICE_ENDPOINT")
    hostile = {
        **{f"AWS_{name}": MARK for name in words},
        **{f"AWS_{name}": url for name in addresses},
        "AWS_SHARED_CREDENTIALS_FILE": str(profiles),
        "AWS_EC2_METADATA_DISABLED": "false",
    }
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", f"{__file__}::test_this_process_is_sealed"]

    done = subprocess.run(
        command, env=os.environ | hostile, cwd=Path(__file__).parents[2], capture_output=True, text=True
    )

    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stdout
