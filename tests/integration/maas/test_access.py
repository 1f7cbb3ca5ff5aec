"""Logging in, reaching the API, and the versions that Berth refuses."""

import socket
import threading

import pytest
import requests
from fakepve.certs import make_cert
from integration.maas.helpers import HOST_1, add_made, entry, quick_site

from lab.maas import Maas
from support.modules import call


def test_a_key_that_is_not_an_administrators_is_refused_before_any_listing(maas, site):
    result = site.select(entry("web"), api_token=maas.add_user("dev"), fails="missing_privileges")

    assert result["msg"].startswith("dev is not a MAAS administrator")
    assert not any("machines" in request.path or "vm-hosts" in request.path for request in maas.requests)


@pytest.mark.parametrize("wrong", range(3), ids=["consumer", "token", "secret"])
def test_a_wrong_key_is_refused_and_no_part_of_a_key_is_shown(maas, site, wrong):
    parts = maas.api_key.split(":")
    given = [f"x{part}" if index == wrong else part for index, part in enumerate(parts)]

    result = site.call("fleet_info", api_token=":".join(given), fails="login_failed")

    assert "check the key" in result["msg"]
    assert [part for part in parts if part in str(result)] == []


def test_a_clock_that_is_behind_is_named(maas, site):
    maas.clock_ahead = 400

    assert "within five minutes" in site.call("fleet_info", fails="login_failed")["msg"]


def test_a_maas_without_vm_hosts_says_so(serve):
    result = serve(Maas("removed")).select(entry("web"), fails="unsupported_version")

    assert "has removed VM hosts" in result["msg"]
    assert "3.2 to 3.8" in result["msg"]


def test_an_old_maas_is_refused_and_one_without_a_version_is_not(maas, site):
    maas.version_text = "3.1.1"
    assert "3.1 is too old" in site.call("fleet_info", fails="unsupported_version")["msg"]

    maas.version_text = "None"
    assert site.provision(entry("web"))["changed"]


def test_the_connection_can_come_from_the_environment(maas, site):
    environment = {"MAAS_API_URL": site.connection["api_url"], "MAAS_API_KEY": maas.api_key}

    assert len(call("fleet_info", environment=environment, provider="maas")["fleet"]["hosts"]) == 3


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_certificates_are_verified_by_default(maas, serve, tmp_path):
    certificate, key, _ = make_cert(str(tmp_path), hosts=("127.0.0.1",))
    site = serve(maas, tls=(certificate, key))

    assert "Set `ca_path`" in site.call("fleet_info", fails="tls_error")["msg"]
    assert maas.requests == []
    trusting, careless = site.call("fleet_info", ca_path=certificate), site.call("fleet_info", validate_certs=False)
    assert trusting["fleet"] == careless["fleet"]


def test_an_address_without_a_scheme_is_never_tried_in_clear(maas, site):
    bare = site.connection["api_url"].removeprefix("http://")

    assert "start `api_url` with http://" in site.call("fleet_info", api_url=bare, fails="tls_error")["msg"]
    assert maas.requests == []


def test_a_pasted_address_with_blanks_and_no_scheme_reaches_the_api(maas, serve, tmp_path):
    certificate, key, _ = make_cert(str(tmp_path), hosts=("127.0.0.1",))
    site = serve(maas, tls=(certificate, key))
    pasted = f" {site.connection['api_url'].removeprefix('https://')}/r/machines?status=new,ready&zone=az1\n"

    assert len(site.call("fleet_info", api_url=pasted, ca_path=certificate)["fleet"]["hosts"]) == 3


def test_the_key_does_not_follow_a_redirect(maas, site, serve):
    elsewhere = quick_site()
    target = serve(elsewhere).connection["api_url"] + "/api/2.0/version/"
    maas.faults.reply("GET", "version", 301, headers={"Location": target})

    assert f"redirects to {target}" in site.call("fleet_info", fails="api_error")["msg"]
    assert elsewhere.requests == []


def test_a_port_that_takes_no_connection_is_named(site):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/MAAS"

        assert f"cannot connect to {url}" in site.call("fleet_info", api_url=url, fails="unreachable")["msg"]


def test_a_server_that_is_not_maas_is_told_apart(maas, site):
    maas.faults.reply("GET", "", 200, "<html>Welcome</html>", times=None)

    assert "not from MAAS's API" in site.call("fleet_info", fails="unreachable")["msg"]


def test_a_read_that_fails_is_signed_anew_and_tried_again(maas, site):
    maas.faults.reply("GET", "vm-hosts", 502, after_effect=True)
    maas.faults.drop("GET", "vm-hosts", after_effect=True)

    site.call("fleet_info")

    assert [request.status for request in maas.requests if "vm-hosts" in request.path] == [502, 0, 200]


def test_a_write_that_collides_in_the_database_is_tried_again(maas, site):
    maas.faults.reply("POST", "update_nodes", 409, headers={"Retry-After": "0"}, times=2)

    assert site.cordon(HOST_1)["hosts"][0]["state"] == "cordoned"


def test_an_answer_that_does_not_come_is_given_up_on(maas, site):
    over = threading.Event()
    maas.faults.call("GET", "vm-hosts", lambda: over.wait(30))

    site.call("fleet_info", api_timeout=1)

    answered = [request for request in maas.requests if "vm-hosts" in request.path]
    over.set()
    assert (len(answered), maas.faults.calls[0].times) == (1, -1)


def test_every_call_has_a_timeout(site, monkeypatch):
    timeouts, send = [], requests.Session.send
    monkeypatch.setattr(requests.Session, "send", lambda *a, **k: timeouts.append(k["timeout"]) or send(*a, **k))

    site.provision(entry("web"), api_timeout=77)
    site.drain(HOST_1, allow="shutdown", api_timeout=77)
    site.restore(HOST_1, api_timeout=77)
    site.delete("web", api_timeout=77)

    assert set(timeouts) == {77}


@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("vm", {"vms": [entry("new", control_plane="prod", tags="a")]}),
        ("vm", {"vms": ["web"], "state": "absent"}),
        ("vm", {"vms": ["legacy"], "state": "adopted"}),
        ("cp_tag", {"cluster": "prod", "vms": "web"}),
        ("host_maintenance", {"hosts": HOST_1, "state": "cordoned"}),
        ("host_maintenance", {"hosts": HOST_1, "state": "drained", "allow": "shutdown"}),
        ("host_maintenance", {"hosts": HOST_1, "state": "drained", "allow": "replace", "vms": [entry("web")]}),
        ("host_maintenance", {"hosts": "lxd-host-3", "state": "in_service"}),
    ],
)
def test_check_mode_sends_only_gets_and_shows_the_plan_that_is_then_run(maas, site, module, options):
    add_made(maas, "web", HOST_1)
    maas.add_vm("legacy", "lxd-host-3")
    site.drain("lxd-host-3", allow="shutdown")
    maas.requests.clear()

    preview = site.call(module, check=True, **options)

    assert (preview["changed"], maas.writes) == (True, [])
    assert site.call(module, **options)["plan"] == preview["plan"]
