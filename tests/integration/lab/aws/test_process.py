"""The lab as a process of its own, and the environment that tests run in."""

import json
import os
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import lab
from lab.aws.environment import sealed

TESTS = Path(lab.__file__).parent.parent


def ask(url, method, path):
    connection = HTTPConnection(url.removeprefix("http://"), timeout=10)
    connection.request(method, path)
    reply = json.load(connection.getresponse())
    connection.close()
    return reply


def test_the_process_announces_itself_and_ends(aws, tmp_path):
    state_file = tmp_path / "lab.json"
    command = [sys.executable, "-m", "lab.aws", "--site", "busy", "--state-file", state_file, "--max-seconds", "60"]
    with subprocess.Popen(command, cwd=TESTS) as process:
        while process.poll() is None and not state_file.exists():
            time.sleep(0.01)
        facts = json.loads(state_file.read_text())
        aws.client("ssm", facts["url"]).put_parameter(Name="/a/b", Value="v", Type="String")
        state = ask(facts["url"], "GET", "/lab/state")
        ask(facts["url"], "POST", "/lab/quit")
        assert (process.wait(30), facts["pid"]) == (0, process.pid)

    assert facts.keys() == {"url", "pid", "region", "access_key", "secret_key"}
    assert state["hosts"][state["instances"]["web-1"]["host"]]["name"] == "pool-1"
    assert (state["parameters"], state["writes"]) == ({"/a/b": "v"}, 1)


def test_importing_the_lab_loads_neither_moto_nor_boto3():
    script = "import sys, lab.aws.environment, lab.aws.sites; sys.exit(bool({'moto', 'botocore'} & set(sys.modules)))"

    assert subprocess.run([sys.executable, "-c", script], cwd=TESTS, timeout=30).returncode == 0


def test_sealing_drops_logins_and_keeps_the_rest():
    logins = ("AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_ENDPOINT_URL_EC2", "PROXMOX_URL", "MAAS_URL", "BERTH_PROVIDER")
    environ = sealed(dict.fromkeys(logins, "real") | {"BERTH_REFERENCE_DATA": "kept", "NO_PROXY": "localhost"})

    assert "real" not in environ.values()
    assert (environ["BERTH_REFERENCE_DATA"], environ["no_proxy"]) == ("kept", "localhost,127.0.0.1")


def test_this_run_is_sealed_and_its_default_endpoint_is_closed():
    endpoint = urlsplit(sealed({})["AWS_ENDPOINT_URL"])

    assert {name: value for name, value in os.environ.items() if name.startswith("AWS_")} == {
        name: value for name, value in sealed({}).items() if name.startswith("AWS_")
    }
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((endpoint.hostname, endpoint.port), timeout=5)
