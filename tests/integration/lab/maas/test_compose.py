"""VM hosts, compose and its hazards."""

from concurrent.futures import ThreadPoolExecutor

import pytest

GB = 10**9


def race(maas, compose, *forms):
    """Lets no request reach its hypervisor until all have passed their checks."""
    gates = [maas.faults.hold_stage("composing") for _ in forms]
    with ThreadPoolExecutor(len(forms)) as pool:
        answers = [pool.submit(compose, **form) for form in forms]
        reached = [gate.reached.wait(10) for gate in gates]
        maas.faults.clear()
    assert all(reached)
    return sorted(answer.result().status for answer in answers)


def test_defaults_and_stages(maas, api, compose, act):
    maas.add_host("tagged", zone="az2", pool="gold", tags=["fast"])
    assert compose("tagged", hostname="web-1").body.keys() == {"system_id", "resource_uri"}
    vm = maas.machine("web-1")
    assert (vm.cores, vm.memory, vm.disks) == (1, 2048, [(8 * GB, "default")])
    assert (vm.zone, vm.pool, vm.tags, vm.status) == ("default", "gold", {"fast"}, "Commissioning")
    assert act("web-1", "deploy").status == api.post("machines/?op=allocate", system_id=vm.system_id).status == 409
    maas.settle()
    assert (vm.status, vm.power, vm.owner) == ("Ready", "off", None)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("cores", 17),
        ("memory", 1023),
        ("hostname", "legacy-1"),
        ("hostname", "web_1"),
        ("zone", "az1"),
        ("storage", "root:20G"),
        ("storage", "my-disk:20"),
        ("interfaces", "space=main"),
        ("interfaces", "eth0:bridge=br0"),
    ],
)
def test_a_bad_field_is_named(compose, field, value):
    answer = compose(**{field: value})
    assert (answer.status, list(answer.body)) == (400, [field])


def test_names_differ_by_case(compose):
    assert compose(hostname="Legacy-1").status == 200


@pytest.mark.parametrize("hostname", ["a", "1st", "web.example"])
def test_some_accepted_names_are_replaced(maas, compose, hostname):
    assert maas.machines[compose(hostname=hostname).body["system_id"]].hostname != hostname


def test_available_ignores_overcommit(maas, api, compose):
    host = maas.add_host("small", cores=8, cpu_ratio=2)
    assert [compose("small", cores=cores).status for cores in (9, 8, 8, 1)] == [400, 200, 200, 503]
    assert api.get(f"pods/{host.id}/").body["available"]["cores"] == -8


def test_a_host_that_was_just_added_takes_nothing(maas, compose):
    maas.add_host("new", cores=0, memory=0)
    assert (compose("new", cores=1).status, compose("new").status) == (400, 503)


@pytest.mark.parametrize(
    ("storage", "disks"),
    [
        ("root:50(big)", [(50 * GB, "big")]),
        ("1.5(misspelt),data:20(big)", [(1.5 * GB, "small"), (20 * GB, "big")]),
        ("root:50", None),
        ("root:500(big)", None),
    ],
)
def test_the_pool_is_the_named_one_or_the_default(maas, compose, storage, disks):
    maas.add_host("pools", storage={"small": 10, "big": 100})
    assert compose("pools", hostname="web-1", storage=storage).status == (200 if disks else 503)
    assert not disks or maas.machine("web-1").disks == disks


@pytest.mark.parametrize("wanted", ["space=dmz", "subnet=edge", "subnet_cidr=203.0.113.0/24", "ip=203.0.113.2"])
def test_interfaces_choose_a_subnet(maas, compose, act, wanted):
    maas.add_subnet("203.0.113.0/24", space="dmz", name="edge", hosts=["lxd-host-1"])
    assert compose("lxd-host-2", interfaces=f"eth0:{wanted}").status == 400
    compose(hostname="web-1", interfaces=f"eth0:{wanted}", skip_commissioning="true")
    act("web-1", "deploy")
    assert maas.machine("web-1").ip_addresses == ["203.0.113.2"]


def test_interfaces_need_a_known_host_and_dhcp(maas, compose):
    maas.add_host("unknown", node=None)
    maas.add_subnet("203.0.113.0/24", space="dmz", dhcp=False)
    assert "known host" in compose("unknown", interfaces="eth0:space=main").body
    assert "DHCP" in compose(interfaces="eth0:space=dmz").body


def test_an_address_in_use_leaves_an_orphan(maas, compose):
    taken = maas.machine("legacy-1").ip_addresses[0]
    assert compose(hostname="web-1", interfaces=f"eth0:ip={taken}").status == 404
    assert maas.orphans == [("lxd-host-1", "web-1")]


def test_parallel_requests_overbook_a_host(maas, api, compose):
    host = maas.add_host("small", cores=8)
    assert race(maas, compose, *[{"host": "small", "cores": 6}] * 4) == [200] * 4
    assert api.get(f"vm-hosts/{host.id}/").body["available"]["cores"] == -16


def test_a_race_for_a_name_leaves_an_orphan_that_refresh_adopts(maas, api, compose):
    forms = [{"host": host, "hostname": "web-1"} for host in ("lxd-host-1", "lxd-host-2")]
    assert race(maas, compose, *forms) == [200, 400]
    [(host, _)] = maas.orphans
    api.post(f"vm-hosts/{maas.hosts[host].id}/?op=refresh")
    adopted = maas.vms[-1]
    assert (adopted.host, adopted.status, maas.orphans) == (host, "Commissioning", [])
    assert adopted.hostname != "web-1"


def test_an_orphan_blocks_its_name_on_its_host(maas, compose):
    maas.faults.compose_timeout("web-1")
    assert "timed out" in compose(hostname="web-1").body
    assert (compose(hostname="web-1").status, compose("lxd-host-2", hostname="web-1").status) == (503, 200)
    assert maas.orphans == [("lxd-host-1", "web-1")]


@pytest.mark.parametrize(("order", "kept"), [((2, 1), True), ((1, 2), False)])
def test_refreshing_after_a_move(maas, api, order, kept):
    before = maas.machine("legacy-1")
    before.moved_to = "lxd-host-2"
    for number in order:
        api.post(f"vm-hosts/{maas.hosts[f'lxd-host-{number}'].id}/?op=refresh")
    after = maas.machine("legacy-1")
    assert (after.host, after is before, after.status) == ("lxd-host-2", kept, "Deployed" if kept else "Commissioning")
    assert before.parent == maas.hosts["lxd-host-1"].node.system_id


def test_host_tags_go_to_later_vms_and_not_to_its_machine(maas, api, compose):
    host = maas.hosts["lxd-host-1"]
    api.post(f"vm-hosts/{host.id}/?op=add_tag", tag="cordoned")
    compose(hostname="web-1")
    assert [machine.hostname for machine in maas.machines.values() if "cordoned" in machine.tags] == ["web-1"]
    assert "cordoned" not in api.post(f"vm-hosts/{host.id}/?op=remove_tag", tag="cordoned").body["tags"]


def test_a_guest_reads_hosts_and_their_vms_but_cannot_compose(maas, guest):
    maas.add_foreign_vm("other", "lxd-host-1")
    assert len(guest.get("vm-hosts/", name="lxd-host-1").body) == 3
    assert [vm["project"] for vm in guest.get("virtual-machines/").body] == ["maas"] * 4 + ["default"]
    assert guest.post(f"vm-hosts/{maas.hosts['lxd-host-1'].id}/?op=compose").status == 403


def test_a_compose_that_collides_over_a_new_tag_is_replayed_and_leaves_its_vm(maas, compose):
    for host in maas.hosts.values():
        host.tags.append("ssd")
    gate = maas.faults.hold_stage("composing", "web-1")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(compose, hostname="web-1")
        assert gate.reached.wait(30)
        assert compose("lxd-host-2", hostname="web-2").status == 200
        gate.release()
    assert (first.result().status, maas.orphans) == (503, [("lxd-host-1", "web-1")])


def test_a_refresh_of_any_member_of_a_cluster_can_destroy_a_vm_that_lxd_has_moved(maas, api):
    maas.add_cluster("c1", ["lxd-host-1", "lxd-host-2"])
    maas.machine("legacy-1").moved_to = "lxd-host-2"
    api.post(f"vm-hosts/{maas.hosts['lxd-host-2'].id}/?op=refresh")
    assert ([vm.instance for vm in maas.vms], maas.orphans) == (["legacy-2", "legacy-3", "spare-1"], [])
