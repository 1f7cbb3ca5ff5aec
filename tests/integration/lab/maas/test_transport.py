"""Keys, spellings of a request, ordered faults and the request log."""

import time

import pytest

from lab.maas.client import Client, authorization


def test_what_a_client_without_a_key_is_told(api):
    nobody = Client(api.url, None)
    assert [nobody.get(path).status for path in ("version/", "machines/", "vm-hosts/")] == [200, 400, 401]


@pytest.mark.parametrize(
    "wrong",
    [{"consumer_key": "x"}, {"token": "x"}, {"signature": "%26x"}, {"signature_method": "HMAC-SHA1"}, {"timestamp": 1}],
)
def test_a_bad_signature_is_refused(maas, api, wrong):
    assert api.send("GET", "tags/", headers={"Authorization": authorization(maas.api_key, **wrong)}).status == 401


def test_a_nonce_works_once(maas, api):
    headers = {"Authorization": authorization(maas.api_key)}
    assert [api.send("GET", "tags/", headers=headers).status for _ in range(2)] == [200, 401]


@pytest.mark.parametrize(("ahead", "status"), [(290, 200), (310, 401), (-3600, 200)])
def test_only_a_client_that_lags_is_refused(maas, api, ahead, status):
    maas.clock_ahead = ahead
    assert api.get("tags/").status == status


def test_bad_addresses(api):
    assert api.get("vm-hosts").status == 404
    assert api.get("vm-hosts/2/machines/").status == 404
    assert api.get("machines/nobody/").body == "No Machine matches the given query."
    assert api.post("tags/?op=migrate").status == 400
    assert api.get("machines/", id=["abcdef"] * 1000).status == 414


@pytest.mark.parametrize(("version", "status"), [("3.2", 404), ("3.3", 200)])
def test_an_operation_in_the_path(api, status):
    assert api.get("users/op-whoami").status == status


@pytest.mark.parametrize(("version", "status"), [("3.5", 200), ("3.6", 400)])
def test_an_empty_multipart_body(maas, api, status):
    target = f"machines/{maas.machine('legacy-1').system_id}/?op=release"
    assert api.send("POST", target, "--b--\r\n", {"Content-Type": "multipart/form-data; boundary=b"}).status == status


def test_deploy_overlooks_a_json_body(maas, api):
    target = f"machines/{maas.machine('spare-1').system_id}/?op=deploy"
    answer = api.send("POST", target, '{"distro_series": "noble"}', {"Content-Type": "application/json"})
    assert answer.body["distro_series"] == "jammy"


@pytest.mark.parametrize("version", ["removed"])
def test_vm_hosts_are_gone(maas, api, compose):
    assert {api.get(path).status for path in ("vm-hosts/", "pods/", "virtual-machines/")} == {410}
    assert compose().status == 410
    assert "pod" not in api.get("machines/", hostname="legacy-1").body[0]
    assert api.get("machines/", pod="lxd-host-1").status == 400


def test_ordered_faults(maas, api):
    maas.faults.reply("POST", "^tags/$", 409, "conflict", headers={"Retry-After": "5"})
    maas.faults.drop("POST", "^tags/$", after_effect=True)
    maas.faults.call("GET", r"\?op=whoami", lambda: maas.add_tag("hooked"))
    assert api.post("tags/", name="one").headers["Retry-After"] == "5"
    with pytest.raises(ConnectionError):
        api.post("tags/", name="two")
    api.get("users/op-whoami")
    assert maas.tags.keys() & {"one", "two", "hooked"} == {"two", "hooked"}
    assert [write.status for write in maas.writes] == [409, 0]


def test_the_log_counts_machine_records(maas, api):
    api.get("machines/", pod=["lxd-host-1", "lxd-host-2"])
    [request] = maas.requests
    assert (request.path, request.params) == ("machines/", {"pod": ["lxd-host-1", "lxd-host-2"]})
    assert request.machines_listed == 3


def test_stages_follow_the_clock(maas, compose):
    maas.stage_seconds = 0.01
    compose(hostname="web-1")
    deadline = time.monotonic() + 10
    while maas.machine("web-1").status != "Ready":
        assert time.monotonic() < deadline
        time.sleep(0.005)
