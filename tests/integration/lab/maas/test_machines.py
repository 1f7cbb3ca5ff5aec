"""Listing machines, and taking them through their life."""

import base64

import pytest


def names(answer):
    return [machine["hostname"] for machine in answer.body]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"tags": ["a", "b"]}, ["both"]),
        ({"tags": "a,b"}, ["both"]),
        ({"tags": "a", "not_tags": ["b", "unheard-of"]}, ["one"]),
        ({"tags": "a", "pod": ["lxd-host-1", "lxd-host-2"]}, ["one", "both"]),
        ({"status": ["ready", "failed_releasing"]}, ["spare-1", "both"]),
        ({"zone": "az2", "pod_type": "lxd"}, ["legacy-2", "both"]),
        ({"pod": "unheard-of"}, []),
        ({"id": "unheard-of"}, []),
    ],
)
def test_filters(maas, api, query, expected):
    maas.add_vm("one", "lxd-host-1", tags=["a"])
    maas.add_vm("both", "lxd-host-2", tags=["a", "b"], status="Releasing failed")
    assert names(api.get("machines/", **query)) == expected


@pytest.mark.parametrize("name", ["parent", "limit", "tags", "zone", "pool", "status", "owner"])
def test_unknown_filters_and_values(api, name):
    answer = api.get("machines/", **{name: "x"})
    assert (answer.status, list(answer.body)) == (400, [name])


@pytest.mark.parametrize("version", ["3.2"])
def test_old_filters_keep_only_the_last_value(api):
    answer = api.get("machines/", pod=["lxd-host-2", "lxd-host-3"])
    assert (names(answer), "parent" in answer.body[0]) == (["legacy-3"], False)
    assert api.get("machines/", owner="admin").status == 400


def test_who_sees_what(maas, api, guest):
    rack = maas.add_host("rack", node="controller").node.system_id
    assert names(guest.get("nodes/")) == names(guest.get("machines/")) == ["spare-1"]
    assert guest.get(f"machines/{maas.machine('legacy-1').system_id}/").status == 403
    assert (api.get("machines/", id=rack).body, api.get(f"machines/{rack}/").status) == ([], 404)
    assert api.get("nodes/", id=rack).body == [guest.get(f"nodes/{rack}/").body]
    assert not api.get(f"nodes/{rack}/").body.keys() & {"status_name", "pool", "owner"}


@pytest.mark.parametrize(("version", "second"), [("3.2", 200), ("3.3", 409)])
def test_allocating_by_id_twice(maas, api, second):
    spare = maas.machine("spare-1").system_id
    assert [api.post("machines/?op=allocate", system_id=spare).status for _ in range(2)] == [200, second]
    assert len(maas.vms) == (5 if second == 200 else 4)


def test_allocate_composes_even_in_a_dry_run_and_release_deletes(maas, api, act):
    made = api.post("machines/?op=allocate", name="absent", zone="az2", dry_run="true").body
    assert (made["pod"]["name"], made["status_name"]) == ("lxd-host-2", "Ready")
    api.post("machines/?op=allocate", system_id=made["system_id"])
    act(made["hostname"], "release")
    assert made["system_id"] not in maas.machines


def test_deploy_annotate_and_release(maas, act):
    vm = maas.machine("spare-1")
    assert act("spare-1", "set_workload_annotations", a="1").status == 409
    answer = act("spare-1", "deploy", distro_series="ubuntu/noble", user_data=base64.b64encode(b"#cloud-config"))
    assert (answer.body["status_name"], act("spare-1", "deploy").status) == ("Deploying", 409)
    maas.settle()
    assert (vm.status, vm.user_data, vm.distro_series, len(vm.ip_addresses)) == (
        "Deployed",
        "#cloud-config",
        "noble",
        1,
    )
    act("spare-1", "set_workload_annotations", a="1", b="2")
    assert act("spare-1", "set_workload_annotations", a="").body["workload_annotations"] == {"b": "2"}
    assert act("spare-1", "set_workload_annotations", **{"a/b": "1"}).status == 500
    assert act("spare-1", "release").body["status_name"] == "Releasing"
    maas.settle()
    assert (vm.status, vm.annotations, vm.ip_addresses, bool(vm.tags), vm in maas.vms) == ("Ready", {}, [], True, True)


@pytest.mark.parametrize("field", ["distro_series", "hwe_kernel"])
def test_a_refused_deployment_allocates_nothing(maas, act, field):
    assert list(act("spare-1", "deploy", **{field: "hwe-99.04"}).body) == [field]
    assert maas.machine("spare-1").status == "Ready"


@pytest.mark.parametrize(("stage", "retry"), [("commissioning", 200), ("testing", 400)])
def test_a_stage_fails(maas, compose, act, stage, retry):
    maas.faults.fail_stage(stage, "web-1", "bad disk")
    compose(hostname="web-1")
    maas.settle()
    vm = maas.machine("web-1")
    assert (vm.status, "bad disk" in vm.status_message) == (f"Failed {stage}", True)
    assert (act("web-1", "release").status, act("web-1", "commission").status) == (409, retry)


def test_a_held_deployment_can_be_aborted(maas, act):
    gate = maas.faults.hold_stage("deploying")
    act("spare-1", "deploy")
    maas.settle()
    assert (gate.reached.is_set(), act("spare-1", "abort").status) == (True, 200)
    gate.release()
    maas.settle()
    assert maas.machine("spare-1").status == "Allocated"


def test_a_lock_stops_everything_but_tagging(maas, api, act):
    system_id = act("legacy-1", "lock").body["system_id"]
    refused = [act("legacy-1", "release"), act("legacy-1", "power_off"), api.delete(f"machines/{system_id}/")]
    assert {(answer.status, answer.body) for answer in refused} == {(403, "")}
    maas.add_tag("web")
    assert api.post("tags/web/?op=update_nodes", add=system_id).body["added"] == 1
    assert (act("legacy-1", "unlock").status, act("spare-1", "lock").status) == (200, 409)


def test_delete_succeeds_even_if_the_vm_stays(maas, api):
    maas.faults.fail_destroy("legacy-2")
    for hostname in ("legacy-1", "legacy-2"):
        assert api.delete(f"machines/{maas.machine(hostname).system_id}/").status == 204
    assert (len(maas.vms), maas.orphans) == (2, [("lxd-host-2", "legacy-2")])


def test_a_host_goes_only_by_force(maas, api, act):
    target = f"machines/{maas.hosts['lxd-host-1'].node.system_id}/"
    assert (act("lxd-host-1", "release").status, api.delete(target).status) == (400, 400)
    assert api.delete(f"{target}?force=true").status == 204
    assert (len(maas.hosts), len(maas.vms)) == (2, 2)


def test_power_changes_after_the_reply(maas, act):
    vm = maas.machine("legacy-1")
    assert act("legacy-1", "power_off", stop_mode="soft").body["power_state"] == "on"
    assert act("legacy-1", "power_on").status == 503
    maas.settle()
    assert (vm.power, vm.status, vm.power_offs, vm.stop_modes) == ("off", "Deployed", 1, ["soft"])


def test_power_on_needs_an_owner_and_then_deploys(maas, api, act):
    assert act("spare-1", "power_on").status == 409
    api.post("machines/?op=allocate", name="spare-1")
    assert act("spare-1", "power_on").body["status_name"] == "Deploying"


@pytest.mark.parametrize(("version", "status"), [("3.4", 200), ("3.5", 500)])
def test_a_power_failure_leaves_the_record_as_it_was(maas, act, status):
    maas.faults.fail_power()
    assert act("legacy-1", "power_off").status == status
    maas.settle()
    assert maas.machine("legacy-1").power == "on"


@pytest.mark.parametrize("version", ["3.4", "3.5"])
def test_a_query_tells_why_it_failed(maas, api, version):
    vm = maas.machine("legacy-1")
    maas.faults.cut_off("lxd-host-1", times=1)
    failed = api.get(f"machines/{vm.system_id}/", op="query_power_state")
    events = api.get("events/", op="query", id=vm.system_id).body["events"]
    assert (failed.status, vm.power) == ((200, "error") if version == "3.4" else (500, "on"))
    assert "Failed to connect" in (events[0]["description"] if version == "3.4" else failed.body)
    assert api.get(f"machines/{vm.system_id}/", op="query_power_state").body == {"state": "on"}


def test_a_deletion_succeeds_although_the_hypervisor_is_out_of_reach(maas, api):
    maas.faults.cut_off("lxd-host-1")
    assert api.delete(f"machines/{maas.machine('legacy-1').system_id}/").status == 204
    assert maas.orphans == [("lxd-host-1", "legacy-1")]


def test_a_hidden_machine_shows_only_among_the_virtual_machines(maas, api):
    vm = maas.add_vm("secret", "lxd-host-1", hidden=True)
    assert (api.get("machines/", id=vm.system_id).body, api.get(f"machines/{vm.system_id}/").status) == ([], 403)
    assert api.get("virtual-machines/").body[-1]["machine_id"] == vm.id


def test_only_a_query_finds_the_live_power_state(maas, api):
    vm = maas.machine("legacy-1")
    vm.live_power = "off"
    assert api.get(f"machines/{vm.system_id}/").body["power_state"] == "on"
    assert api.get(f"machines/{vm.system_id}/", op="query_power_state").body == {"state": "off"}


def test_a_large_site(maas, api, compose):
    for number in range(500):
        maas.add_host(f"host-{number}")
    for number in range(2000):
        maas.add_vm(f"vm-{number}", f"host-{number % 500}")
    assert len({vm.ip_addresses[0] for vm in maas.vms if vm.ip_addresses}) == 2003
    assert api.get("vm-hosts/").body[-1]["used"]["cores"] == 8
    assert (len(api.get("machines/", pod="host-7").body), compose("host-7").status) == (4, 200)
