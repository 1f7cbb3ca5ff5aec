"""What can go wrong in a compose, and is kept from leaving a VM that MAAS has no record of."""

import pytest
from integration.maas.helpers import HOST_1, HOST_2, add_made, entry, litter, records, sent, states

from lab.maas import Maas

WEB = entry("web")


def test_vms_are_composed_one_at_a_time_and_boot_side_by_side(serve):
    maas = Maas("3.4", stage_seconds=0.001)
    maas.compose_seconds = 0.2
    for number in (1, 2, 3):
        maas.add_host(f"lxd-host-{number}", tags=["ssd"])
    gate = maas.faults.hold_stage("deploying", times=None)
    maas.faults.call("POST", "op=deploy", gate.release, skip=2)

    serve(maas).provision(entry("web", count=3, anti_affinity="web", tags="ssd"), wait_timeout=60)

    assert (maas.orphans, litter(maas), len({vm.host for vm in maas.vms})) == ([], [], 3)
    assert [vm.status for vm in maas.vms] == ["Deployed"] * 3


def test_a_compose_that_another_tool_makes_maas_replay_names_the_vm_that_is_left(maas, site):
    maas.faults.conflict()

    for _ in range(2):
        message = site.provision(WEB, fails="unclear_reply")["msg"]
        assert 'This "instances" entry already exists' in message
        assert f"{HOST_1} has a VM named web that MAAS has no record of" in message
    assert maas.orphans == [(HOST_1, "web")]

    maas.strays.clear()
    assert (site.provision(WEB)["placements"], litter(maas)) == ({"web": HOST_1}, [])


@pytest.mark.parametrize("type", ["lxd", "virsh"])
def test_a_host_without_dhcp_is_not_ready(maas, site, type):
    maas.add_host("roomy", memory=10**6, type=type, subnets=[maas.add_subnet("198.51.100.0/24", dhcp=False)])

    assert site.provision(WEB)["placements"] == {"web": HOST_1}
    assert "VLAN with DHCP" in site.select(entry("db", only_hosts="roomy"), fails="no_fit")["msg"]


@pytest.mark.parametrize("answers", [True, False])
def test_a_relay_counts_if_it_leads_to_dhcp(maas, site, answers):
    relayed = maas.add_subnet("198.51.100.0/24", dhcp=False)
    relayed.relay = maas.add_subnet("203.0.113.0/24", dhcp=answers)
    maas.add_host("roomy", memory=10**6, subnets=[relayed])

    assert site.provision(WEB)["placements"] == {"web": "roomy" if answers else HOST_1}


@pytest.mark.parametrize(("type", "cause"), [("lxd", "No host network"), ("virsh", "Please add a 'default'")])
def test_a_host_that_loses_its_dhcp_under_the_run_does_not_keep_the_vm(maas, site, type, cause):
    subnet = maas.add_subnet("198.51.100.0/24")
    maas.add_host("roomy", memory=10**6, type=type, subnets=[subnet])
    maas.faults.call("POST", "op=compose", lambda: setattr(subnet, "dhcp", False))

    assert cause in site.provision(WEB, fails="api_error")["msg"]
    assert (records(maas), site.provision(WEB)["placements"]) == ([], {"web": HOST_1})


@pytest.mark.parametrize(("type", "cause"), [("lxd", "Failed to connect"), ("virsh", "Failed to login")])
def test_a_hypervisor_that_cannot_be_reached_has_made_no_vm(maas, site, type, cause):
    maas.hosts[HOST_1].type = type
    maas.faults.cut_off(HOST_1)

    assert cause in site.provision(WEB, fails="api_error")["msg"]
    assert (records(maas), site.provision(entry("web", not_hosts=HOST_1))["placements"]) == ([], {"web": HOST_2})


def test_a_refusal_says_nothing_of_what_an_earlier_compose_left(maas, site):
    maas.faults.compose_timeout()
    site.provision(WEB, fails="unclear_reply")
    intents = records(maas)
    maas.faults.cut_off(HOST_1)

    assert "Failed to connect" in site.provision(WEB, fails="api_error")["msg"]
    assert (len(intents), records(maas)) == (1, intents)


def test_a_compose_waits_for_a_rack_controller_to_connect(maas, site):
    maas.faults.reply("POST", "op=compose", 503, "Unable to connect to any rack controller abc123; no connections")

    assert site.provision(WEB)["placements"] == {"web": HOST_1}


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"addresses": "192.0.2.2/24"}, f"192.0.2.2 is in use by {HOST_1}"),
        ({"addresses": "192.0.2.99/24"}, "192.0.2.99 is in use by secret"),
        ({"maas": {"interfaces": "eth0:space=main;eth1:ip=192.0.2.2"}}, "192.0.2.2 is in use"),
        ({"addresses": "192.0.2.200/24"}, "in the dynamic range from 192.0.2.200 to 192.0.2.220"),
        ({"addresses": "192.0.2.240/24"}, "in the reserved range"),
        ({"addresses": "203.0.113.9/24"}, "no subnet that MAAS knows"),
        ({"addresses": "198.51.100.9/24"}, "no DHCP"),
        ({"maas": {"interfaces": "eth0:ip=192.0.2.300"}}, "an IP address"),
        ({"count": 2, "maas": {"interfaces": "eth0:ip=192.0.2.77"}}, "192.0.2.77 is also wanted for web-1"),
    ],
)
def test_an_address_that_maas_would_refuse_is_refused_before_any_write(maas, site, keys, message, check):
    maas.subnets[0].ranges = [("dynamic", "192.0.2.200", "192.0.2.220"), ("reserved", "192.0.2.230", "192.0.2.240")]
    maas.add_subnet("198.51.100.0/24", dhcp=False)
    maas.add_metal("secret", hidden=True, ip_addresses=["192.0.2.99"])

    assert message in site.provision(entry("web", **keys), check=check, fails="invalid_input")["msg"]
    assert maas.writes == []


def test_an_address_that_was_only_seen_or_is_the_vms_own_is_free(maas, site):
    maas.subnets[0].observed.add("192.0.2.50")
    web = entry("web", addresses="192.0.2.50/24")
    maas.faults.fail_stage("deploying")
    site.provision(web, fails="task_failed")

    assert site.provision(web)["vms"][0]["addresses"] == ["192.0.2.50"]


def test_a_key_that_may_not_list_addresses_goes_by_the_nodes(maas, site):
    maas.faults.reply("GET", "op=ip_addresses", 403, "", times=None)

    assert "in use" in site.provision(entry("web", addresses="192.0.2.2/24"), fails="invalid_input")["msg"]


def test_an_address_that_is_taken_while_the_vm_waits_its_turn_leaves_nothing(maas, site):
    maas.faults.call("POST", "op=compose", lambda: maas.add_metal("late", ip_addresses=["192.0.2.50"]))

    result = site.provision(entry("app"), entry("web", addresses="192.0.2.50/24"), concurrency=1, fails="api_error")

    assert "192.0.2.50 is in use by late" in result["msg"]
    assert (maas.orphans, litter(maas), len(sent(maas, "compose"))) == ([], [], 1)


def test_an_address_that_is_taken_in_mid_compose_is_not_followed_by_a_second_vm(maas, site):
    maas.faults.call("POST", "op=compose", lambda: maas.add_metal("late", ip_addresses=["192.0.2.50"]))
    assert "already in use" in site.provision(entry("web", addresses="192.0.2.50/24"), fails="api_error")["msg"]
    add_made(maas, "filler", HOST_1, memory=65536)

    assert f"{HOST_1} has a VM named web" in site.provision(WEB, fails="unclear_reply")["msg"]
    assert (maas.orphans, len(states(maas))) == ([(HOST_1, "web")], 1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"image": "nobel"}, "did you mean 'noble'"),
        ({"image": "nob"}, "no image"),
        ({"image": "custom/noble"}, "no image"),
        ({"image": "20.04"}, "no image"),
        ({"maas": {"hwe_kernel": "hwe-22.04"}}, "did you mean 'hwe-24.04'"),
        ({"maas": {"interfaces": "eth0:space=mian"}}, "did you mean 'main'"),
        ({"maas": {"interfaces": "eth0:not_space=name:mian"}}, "no space is named 'mian'"),
        ({"maas": {"interfaces": "eth0:fabric=fabrik-0"}}, "no fabric is named"),
        ({"maas": {"interfaces": "eth0:subnet=storage"}}, "no subnet is named"),
        ({"maas": {"interfaces": "eth0:subnet_cidr=10.0.0.0/8"}}, "no subnet is named"),
        ({"maas": {"interfaces": "eth0:vid=77"}}, "no vid is named"),
        ({"maas": {"interfaces": "eth0:name=br7"}}, "no interface is named"),
        ({"maas": {"interfaces": "eth0:mode=unconfigurd"}}, "did you mean 'unconfigured'"),
        ({"maas": {"interfaces": "eth0:spaec=main"}}, "did you mean 'space'"),
        ({"maas": {"interfaces": "space=main"}}, "LABEL:KEY=VALUE"),
    ],
)
def test_a_name_that_matches_nothing_is_refused_before_any_write(maas, site, keys, message):
    assert message in site.provision(entry("web", **keys), fails="invalid_input")["msg"]
    assert maas.writes == []


def test_a_replacement_with_such_a_name_changes_nothing(maas, site):
    add_made(maas, "web", HOST_1)

    site.drain(HOST_1, allow="replace", vms=[entry("web", image="nobel")], fails="invalid_input")

    assert maas.writes == []


@pytest.mark.parametrize(
    ("keys", "series"),
    [
        *(({"image": name}, "noble") for name in ("ubuntu/noble", "ubuntu", "24.04", "ubuntu/24.04")),
        *(({"image": name}, "rocky9") for name in ("rocky9", "custom/rocky9", "rocky", "custom")),
        ({"image": "rocky9", "maas": {"hwe_kernel": "hwe-22.04"}}, "rocky9"),
        ({"image": None, "maas": {"hwe_kernel": "hwe-22.04-edge"}}, "jammy"),
        ({"maas": {"interfaces": "eth0:subnet=cidr:192.0.2.0/24,fabric=fabric-0;eth1:subnet=1,vlan=id:1"}}, "noble"),
    ],
)
def test_every_spelling_that_maas_takes_is_taken(maas, site, keys, series):
    maas.images.add("custom/rocky9")

    assert site.provision(entry("web", **keys))["warnings"] == []
    assert maas.machine("web").distro_series == series


@pytest.mark.parametrize("version", ["3.5"])
def test_a_release_number_is_refused_where_maas_has_none(maas, site):
    site.provision(entry("web", image="24.04"), fails="invalid_input")

    assert maas.writes == []


@pytest.mark.parametrize(
    "keys",
    [
        {"addresses": "198.51.100.50/24"},
        *(
            {"maas": {"interfaces": f"eth0:space=main;eth1:{constraint}"}}
            for constraint in (
                "space=data",
                "fabric=rear",
                "subnet=storage",
                "subnet_cidr=198.51.100.0/24",
                "ip=198.51.100.50",
            )
        ),
    ],
)
def test_a_vm_goes_to_a_host_that_has_its_networks(maas, site, keys):
    storage = maas.add_subnet("198.51.100.0/24", space="data", name="storage", fabric="rear", hosts=["small"])
    maas.add_host("small", memory=8192, subnets=[maas.subnets[0], storage])
    web = entry("web", **keys)

    assert "no interface" in site.select(web | {"memory": "16GiB"}, fails="no_fit")["msg"]
    assert site.provision(web)["placements"] == {"web": "small"}
    assert not site.provision(web)["changed"]


def test_headroom_counts_the_hosts_that_have_the_networks(maas, site):
    storage = maas.add_subnet("198.51.100.0/24", space="data", hosts=["small"])
    maas.add_host("small", memory=8192, subnets=[maas.subnets[0], storage])
    size = {"cpu": 2, "memory": "4GiB", "maas": {"interfaces": "eth0:space=data"}}

    assert site.call("fleet_info", headroom_for=size)["headroom"] == 2
