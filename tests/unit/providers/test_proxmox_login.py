import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import InputError
from ansible_collections.berth.placement.plugins.module_utils._providers.proxmox.login import read_login

TOKEN = "ops@pve!ci=0123-secret"


@pytest.mark.parametrize(
    ("options", "url"),
    [
        ({"api_url": "pve1"}, "https://pve1:8006"),
        ({"api_url": "https://pve1/"}, "https://pve1:8006"),
        ({"api_url": "pve1:443/api2/json/"}, "https://pve1:443"),
        ({"api_url": "https://pve1:8006/#v1:0:18"}, "https://pve1:8006"),
        ({"api_url": "https://proxy:443/pve"}, "https://proxy:443/pve"),
        ({"api_url": " HTTPS://PVE1.Example.com:8006/API2/JSON\n"}, "https://pve1.example.com:8006"),
        ({"api_url": "pve1:8006/#v1:0:=qemu%2F100:4:::::::"}, "https://pve1:8006"),
        ({"api_url": "https://pve1:8006/?console=kvm&novnc=1&vmid=100"}, "https://pve1:8006"),
        ({"api_url": "pve1/api2/extjs/nodes"}, "https://pve1:8006"),
        ({"api_url": "pve1, https://pve1:8006/,"}, "https://pve1:8006"),
        ({"api_url": ["pve1", " pve1"]}, "https://pve1:8006"),
        ({"api_url": "https://[2001:DB8::1]/"}, "https://[2001:db8::1]:8006"),
        ({"api_url": "2001:db8::1"}, "https://[2001:db8::1]:8006"),
        ({"api_url": "[2001:db8::1]:8007"}, "https://[2001:db8::1]:8007"),
        ({"api_host": "pve1", "api_port": "8443"}, "https://pve1:8443"),
    ],
)
def test_addresses(options, url):
    assert read_login({"api_token": TOKEN, **options}, {}).urls == (f"{url}/api2/json",)


def test_no_part_of_a_secret_is_taken_for_the_user():
    login = read_login({"api_url": "pve1", "api_token": "ops@pve!ci=c2VjcmV0=="}, {})

    assert (login.user, login.secret) == ("ops@pve!ci", "c2VjcmV0==")


def test_a_tasks_own_way_of_logging_in_beats_the_environments():
    environment = {
        "PROXMOX_URL": "other",
        "PROXMOX_TOKEN": TOKEN,
        "PROXMOX_USER": "me@pam",
        "PROXMOX_VALIDATE_CERTS": "no",
    }

    login = read_login({"api_host": "pve1", "api_password": "hunter2"}, environment)

    assert login.urls == ("https://pve1:8006/api2/json",)
    assert (login.user, login.token, login.password, login.verify) == ("me@pam", None, "hunter2", False)
    assert "hunter2" not in repr(login)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"api_url": None}, "api_url: missing"),
        ({"api_url": "ftp://pve1"}, "expected a host name, or a URL"),
        ({"api_url": "pve1:port"}, "expected a host name, or a URL"),
        ({"api_url": "https://root:0123-secret@pve1"}, "may not hold credentials"),
        ({"api_url": ["https://root:0123-secret", "more@pve1"]}, "may not hold credentials"),
        ({"api_url": "pve1:port/?password=0123-secret"}, "expected a host name, or a URL"),
        ({"api_url": "pve1..example.com"}, "expected a host name, or a URL"),
        ({"api_url": "pve1 pve2"}, "expected a host name, or a URL"),
        ({"api_token": None}, "api_token: missing"),
        ({"api_token": "0123-secret"}, "expected user@realm!id=secret"),
        ({"ca_path": "/no/such/file"}, "ca_path: '/no/such/file' is not accepted"),
        ({"api_timeout": 0}, "api_timeout: 0 is not accepted"),
    ],
)
def test_bad_settings_are_named_and_secrets_are_not(options, message):
    with pytest.raises(InputError) as raised:
        read_login({"api_url": "pve1", "api_token": TOKEN, **options}, {})

    assert message in str(raised.value)
    assert "0123-secret" not in str(raised.value)
