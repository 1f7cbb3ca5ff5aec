"""Logins, privileges, the shape of errors, and ordered faults."""

import json
from http.client import RemoteDisconnected

import pytest
from fakepve.certs import make_cert
from proxmoxer import ProxmoxAPI, ResourceException
from proxmoxer.tools import Tasks

from lab.proxmox import Server
from lab.proxmox.client import Client


@pytest.mark.parametrize("version", [8, 9])
@pytest.mark.parametrize("login", ["token", "password"])
def test_proxmoxer_provisions_a_vm_over_tls(site, login, tmp_path, monkeypatch):
    # requests prefers these to the certificate that it is given.
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    certificate, key, _ = make_cert(str(tmp_path))
    credentials = {
        "token": {"user": "root@pam", "token_name": "lab", "token_value": site.token.partition("=")[2]},
        "password": {"user": site.user, "password": site.password},
    }[login]
    with Server(site, tls=(certificate, key)) as server:
        pve = ProxmoxAPI(server.url.removeprefix("https://"), verify_ssl=str(certificate), **credentials)
        vmid = pve.cluster.nextid.get()
        upid = pve.nodes("pve1").qemu(9000).clone.post(newid=vmid, name="web-1", target="pve2")
        assert Tasks.blocking_status(pve, upid, polling_interval=0.01)["exitstatus"] == "OK"
        vm = pve.nodes("pve2").qemu(vmid)
        vm.config.put(memory=1024, tags="Web,berth")
        assert Tasks.blocking_status(pve, vm.status.start.post(), polling_interval=0.01)["exitstatus"] == "OK"
        with pytest.raises(ResourceException, match="is running - destroy failed"):
            vm.delete()
    guest = site.guest("web-1")
    assert (guest.vmid, guest.node, guest.running, guest.config["tags"]) == (103, "pve2", True, "berth;web")


def test_a_ticket_needs_the_csrf_header_for_writes_and_can_expire(site, api):
    api.headers = {}
    assert api.send("GET", "/version").status == 401
    assert api.send("POST", "/access/ticket", username=site.user, password="wrong").status == 401
    login = api.send("POST", "/access/ticket", username=site.user, password=site.password).data
    api.headers = {"Cookie": f"PVEAuthCookie={login['ticket']}"}
    assert api.send("GET", "/version").status == 200
    assert api.send("POST", "/pools", poolid="a").status == 401
    api.headers["CSRFPreventionToken"] = login["CSRFPreventionToken"]
    assert api.send("POST", "/pools", poolid="a").status == 200
    site.expire_tickets()
    assert api.send("GET", "/version").status == 401


def test_a_wrong_token_is_refused(site, api):
    assert Client(api.server, site.token + "0").send("GET", "/version").status == 401


@pytest.mark.parametrize("version", [8, 9])
def test_only_version_9_repeats_the_reason_in_the_body(api, version):
    answer = api.send("GET", "/nodes/pve2/qemu/100/config")
    assert answer.status == 500
    assert answer.reason == "Configuration file 'nodes/pve2/qemu-server/100.conf' does not exist"
    assert answer.body == {"data": None} | ({"message": answer.reason + "\n"} if version == 9 else {})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("colour", "red"),
        ("cores", 0),
        ("onboot", "True"),
        ("name", "web_1"),
        ("tags", "role=web"),
        ("sshkeys", "ssh-ed25519 AAAA me@here"),
        ("ipconfig0", "ip=192.0.2.5"),
        ("net0", "bridge=vmbr0"),
        ("ide4", "none"),
        ("skiplock", 1),
    ],
)
def test_a_bad_parameter_is_named(api, name, value):
    answer = api.send("PUT", "/nodes/pve1/qemu/100/config", **{name: value})
    assert (answer.status, list(answer.body["errors"])) == (400, [name])


@pytest.mark.parametrize("version", [8])
def test_version_8_lacks_what_9_added(api):
    assert api.send("GET", "/cluster/ha/rules").status == 501
    assert api.send("GET", "/nodes/pve1/lxc/200/migrate").status == 501
    newer = {"target": "pve2", "online": 1, "with-conntrack-state": 1}
    assert api.send("POST", "/nodes/pve1/qemu/100/migrate", **newer).status == 400


def test_a_body_may_be_json_but_not_on_delete(site, api):
    body = json.dumps({"poolid": "a"})
    assert api.raw("POST", "/api2/json/pools", body, **{"Content-Type": "application/json"}).status == 200
    assert api.raw("DELETE", "/api2/json/pools", "poolid=a").status == 501
    assert list(site.pools) == ["a"]


def test_missing_privileges_filter_listings_and_refuse_calls(site, api):
    ops = Client(api.server, site.add_token("ops@pve!x", {"/vms": ["VM.Audit"], "/vms/100": []}))
    rows = ops.get("/cluster/resources")
    assert {row["vmid"] for row in rows if "vmid" in row} == set(site.guests) - {100}
    assert [("maxmem" in row) for row in rows if "vmid" not in row] == [False] * 3
    assert ops.get("/nodes/pve1/network", type="any_bridge") == []
    assert ops.get("/access/permissions") == {"/vms": {"VM.Audit": 1}}
    refusal = ops.send("POST", "/nodes/pve3/qemu/102/status/stop")
    assert (refusal.status, refusal.reason) == (403, "Permission check failed (/vms/102, VM.PowerMgmt)")


def test_a_privilege_on_a_pool_covers_its_members(site, api):
    site.add_pool("prod", guests=[102])
    ops = Client(api.server, site.add_token("ops@pve!x", {"/pool/prod": ["VM.Audit"]}))
    assert [row["vmid"] for row in ops.get("/cluster/resources", type="vm")] == [102]


def test_a_server_drops_connections_while_its_node_is_down(site, api):
    with Server(site, node="pve2") as second:
        site.set_online("pve2", False)
        with pytest.raises(RemoteDisconnected):
            Client(second).get("/version")
    assert api.send("GET", "/nodes/pve2/status").status == 595


def test_an_ordered_reply_skips_and_counts(site, api):
    site.faults.reply("GET", "^/version$", status=596, text="Connection timed out", times=2, skip=1)
    assert [api.send("GET", "/version").status for _ in range(4)] == [200, 596, 596, 200]


@pytest.mark.parametrize("after_effect", [False, True])
def test_a_dropped_write_may_have_happened(site, api, after_effect):
    site.faults.drop("POST", "/pools", after_effect=after_effect)
    with pytest.raises(RemoteDisconnected):
        api.send("POST", "/pools", poolid="a")
    assert ("a" in site.pools) == after_effect
    assert site.writes == [("POST", "/pools", {"poolid": "a"}, 0)]


def test_a_hook_can_win_a_race_through_the_api(site, api):
    site.faults.call("POST", "/pools", lambda: api.send("POST", "/pools", poolid="a"))
    assert api.send("POST", "/pools", poolid="a").reason == "create pool failed: pool 'a' already exists"


def test_a_crash_in_the_lab_is_not_taken_for_a_network_fault(site):
    site.faults.call("GET", "/version", lambda: 1 / 0)
    with pytest.raises(RuntimeError, match="the lab itself"), Server(site) as server, pytest.raises(RemoteDisconnected):
        Client(server).get("/version")
