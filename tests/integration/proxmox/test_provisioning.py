from urllib.parse import unquote

import pytest

from support.modules import blockers, entry

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5+/example ops@example.org"


def test_a_vm_gets_its_size_disk_tags_and_cloud_init(cluster, site):
    cluster.add_pool("prod")
    cluster.guests[9000].config |= {
        "tags": "debian",
        "sockets": 2,
        "vcpus": 1,
        "balloon": 2048,
        "memory": 4096,
        "protection": 1,
    }
    block = {"pool": "prod", "user": "ops", "nameservers": "192.0.2.53", "vlan": "20", "onboot": "yes"}
    block |= {"search_domain": "example.org", "cicustom": "vendor=local:snippets/base.yml"}
    addresses = "192.0.2.11/24, 192.0.2.12/24"
    keys = {"cpu": "3", "memory": "1 GB", "disk": "32G", "tags": {"Env": "prod"}, "ssh_keys": KEY, "proxmox": block}

    result = site.provision(entry("web", count=2, addresses=addresses, gateway="192.0.2.1", **keys))

    assert [(vm["name"], vm["addresses"], vm["groups"], vm["created"]) for vm in result["vms"]] == [
        ("web-1", ["192.0.2.11"], ["web"], True),
        ("web-2", ["192.0.2.12"], ["web"], True),
    ]
    web = cluster.guest("web-2")
    expected = {
        "sockets": 1,
        "cores": 3,
        "memory": 1024,
        "balloon": 1024,
        "ipconfig0": "ip=192.0.2.12/24,gw=192.0.2.1",
        "ciuser": "ops",
    }
    expected |= {"nameserver": "192.0.2.53", "searchdomain": "example.org", "onboot": 1, "cicustom": block["cicustom"]}
    assert {key: web.config[key] for key in expected} == expected
    assert not {"vcpus", "protection", "description"} & web.config.keys()
    assert (unquote(web.config["sshkeys"]), web.running) == (KEY, True)
    assert web.config["scsi0"].endswith("size=32G")
    assert web.config["net0"].endswith("bridge=vmbr0,tag=20")
    assert {"debian", "env.prod"} <= web.tags
    assert web.vmid in cluster.pools["prod"].guests
    assert "vms[0] can run only on nodes that have their own local:snippets/base.yml" in result["warnings"]


def test_a_clone_never_keeps_the_templates_static_address(cluster, site):
    cluster.guests[9000].config["ipconfig0"] = "ip=192.0.2.9/24"

    site.provision(entry("a"), entry("b", addresses="2001:db8::5/64", gateway="2001:db8::1"))

    assert cluster.guest("a").config["ipconfig0"] == "ip=dhcp"
    assert cluster.guest("b").config["ipconfig0"] == "ip6=2001:db8::5/64,gw6=2001:db8::1"


@pytest.mark.parametrize(
    ("template_storage", "storage", "ends_on", "migrations"),
    [
        ("ceph", None, "ceph", 0),
        ("ceph", "local-lvm", "local-lvm", 1),
        ("ceph", "only-there", "only-there", 1),
        ("local-lvm", None, "local-lvm", 1),
        ("local-lvm", "ceph", "ceph", 1),
        ("local-lvm", "only-there", "only-there", 1),
    ],
)
def test_every_way_from_a_template_to_another_node(cluster, site, template_storage, storage, ends_on, migrations):
    cluster.add_storage("only-there", size_gib=100, shared=False, nodes=["pve3"])
    cluster.add_template(9001, "base", "pve1", storage=template_storage)

    site.provision(entry("vm", image="base", storage=storage, only_hosts="pve3"))

    vm = cluster.guest("vm")
    assert (vm.node, vm.config["scsi0"].partition(":")[0], len(cluster.migrations)) == ("pve3", ends_on, migrations)


def test_copies_are_staged_one_at_a_time_when_the_templates_storage_is_tight(cluster, site):
    cluster.add_storage("small", size_gib=25, shared=False)
    cluster.add_template(9001, "base", "pve1", storage="small", disk_gib=10)

    result = site.provision(entry("vm", count=4, image="base", not_hosts="pve1"))

    assert [step["after"] for step in result["plan"]["steps"]] == [[], [1], [2], [3]]


def test_each_node_clones_its_own_copy_of_a_local_template(cluster, site):
    cluster.add_template(9001, "base", "pve2", storage="local-lvm")
    cluster.add_template(9002, "base", "pve3", storage="local-lvm")

    result = site.provision(entry("vm", count=2, image="base"))

    assert (result["placements"], cluster.migrations) == ({"vm-1": "pve2", "vm-2": "pve3"}, [])


def test_two_shared_templates_of_one_name_are_ambiguous(cluster, site):
    cluster.add_template(9001, "debian-12", "pve2")

    assert "id 9000 on pve1, id 9001 on pve2" in site.provision(entry("vm"), fails="ambiguous_name")["msg"]
    assert site.provision(entry("vm", image=9001))["changed"]


def test_shared_storage_is_counted_once(cluster, site):
    cluster.add_storage("nfs", size_gib=100, shared=True, kind="nfs")

    result = site.select(entry("vm", count=3, storage="nfs", disk=40), fails="no_fit")

    assert blockers(result) == {"vm-3": "no_room"}


def test_an_exact_fit_fits_and_then_the_host_is_full_although_the_listing_lags(cluster, site):
    cluster.sample_seconds = 600
    site.provision(entry("all", memory="126GiB", only_hosts="pve2"))

    result = site.provision(entry("more", memory="64MiB", only_hosts="pve2"), fails="no_fit")

    assert "pve2: 0 GiB free, 64 MiB wanted" in result["msg"]


def test_a_container_without_a_cpu_limit_counts_as_one_core(cluster, site):
    cluster.add_container(200, "unlimited", "pve1")
    cluster.add_container(201, "limited", "pve1", cores=4)
    cluster.add_container(202, "whole-node", "pve1", cores=16)

    for inspect in (False, True):
        vms = site.call("fleet_info", inspect=inspect)["fleet"]["vms"]
        assert {vm["name"]: vm["cpu"] for vm in vms} == {"limited": 4, "unlimited": 1, "whole-node": 1}


def test_only_nodes_with_the_bridge_are_used(cluster, site):
    cluster.add_node("pve4", cpus=4, memory_gib=16, bridges=("vmbr0", "vmbr1"))

    site.provision(entry("dmz", network="vmbr1"))

    assert cluster.guest("dmz").node == "pve4"
    assert cluster.guest("dmz").config["net0"].endswith("bridge=vmbr1")


def test_an_existing_vm_gets_its_rules_and_tags_updated_and_the_rest_reported(cluster, site):
    site.provision(entry("web", count=3, tags="old, kept", anti_affinity="a"))
    web = cluster.guest("web-1")
    web.config["tags"] += ";theirs"
    node = web.node

    result = site.provision(
        entry("web", count=1, memory="8GiB", disk=10, image="debian-13", tags="kept,new", move="never")
    )

    assert (web.node, web.config["memory"], web.stops) == (node, 4096, 0)
    assert {tag for tag in web.tags if not tag.startswith("berth.v1.")} == {
        *("kept", "new", "theirs"),
        *("berth.name.web-1", "berth.image.debian-12", "berth.move.never", "berth.tags.kept.new"),
    }
    assert [(one["key"], one["wanted"], one["actual"]) for one in result["drift"]] == [
        ("memory", 8192, 4096),
        ("disk", 10, 4),
        ("image", "debian-13", "debian-12"),
    ]
    assert result["surplus"] == ["web-2", "web-3"]


def test_a_tag_that_somebody_adds_meanwhile_survives(cluster, site):
    vm = cluster.add_vm(100, "etcd", "pve1")
    cluster.faults.call("PUT", "/qemu/100/config", lambda: vm.config.update(tags="theirs"))

    site.call("cp_tag", cluster="prod", vms="etcd")

    assert {"theirs", "berth.control_plane.prod"} <= vm.tags


@pytest.mark.parametrize("node", ["pve1", "pve2"])
def test_losing_the_race_for_an_id_takes_the_next_and_leaves_the_winner_alone(cluster, site, node):
    cluster.faults.call("POST", "/clone", lambda: cluster.add_vm(100, "theirs", node))

    result = site.provision(entry("ours"))

    assert (result["vms"][0]["id"], cluster.guests[100].name, cluster.guests[100].tags) == ("101", "theirs", set())


def test_a_strangers_vm_is_neither_taken_over_nor_deleted_by_name(cluster, site):
    cluster.add_vm(100, "web", "pve2")

    assert "state: adopted" in site.provision(entry("web"), fails="name_taken")["msg"]
    assert site.select(entry("web"))["host"] == "pve2"
    assert "give its `id`" in site.delete("web")["warnings"][0]
    assert cluster.writes == []

    site.delete({"id": 100})
    assert 100 not in cluster.guests


def test_an_adopted_vm_keeps_its_rules_and_can_be_deleted_by_name(cluster, site):
    cluster.add_container(200, "Dns", "pve1")

    assert site.provision({"name": "Dns", "move": "never"}, state="adopted")["changed"]
    assert not site.provision({"name": "Dns", "move": "never"}, state="adopted")["changed"]
    assert blockers(site.drain("pve1", allow="restart", fails="blocked")) == {"Dns": "pinned"}

    site.delete("Dns")
    assert 200 not in cluster.guests


def test_deleting_takes_an_ha_guest_and_spares_a_protected_one(cluster, site):
    site.provision(entry("a"), entry("b"))
    cluster.add_ha(cluster.guest("a").vmid)
    cluster.guest("b").config["protection"] = 1

    assert blockers(site.delete("a", "b", fails="blocked")) == {"b": "protected"}
    assert cluster.guest("a").running

    site.delete("a", "b", all_or_nothing=False)
    assert sorted(guest.name for guest in cluster.guests.values()) == ["b", "debian-12"]


def test_check_mode_previews_without_ids(cluster, site):
    result = site.provision(entry("cp", control_plane="prod", addresses="192.0.2.5/24"), check=True)

    assert (result["changed"], result["control_planes"], cluster.writes) == (True, {}, [])
    assert (result["vms"][0]["id"], result["vms"][0]["addresses"]) == (None, ["192.0.2.5"])
    assert (result["diff"]["before"], result["diff"]["after"]["vms"]["cp"]["host"]) == ({}, "pve1")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"user_data": "#cloud-config\npassword: hunter2"}, "name that in `proxmox.cicustom`"),
        ({"instance_type": "m5.large"}, "Proxmox has none; give `cpu` and `memory`"),
        ({"cpu": 0.5}, "vms[0].cpu: 0.5 is not accepted; Proxmox gives VMs whole cores"),
        ({"tags": ["a b"]}, "vms[0].tags: 'a b' is not accepted"),
        ({"tags": ["berth.name.x"]}, "not 'berth.' at the start"),
        ({"name": "under_score"}, "expected a DNS name"),
        ({"image": None}, "vms[0].image: missing"),
        ({"image": "debian12"}, "did you mean 'debian-12'?"),
        ({"image": "bare", "ssh_keys": KEY}, "has no cloud-init drive"),
        ({"disk": 2}, "a disk can only grow"),
        ({"storage": "local"}, "no storage for VM disks is named 'local'"),
        ({"only_hosts": "pve9"}, "vms[0].only_hosts: no host is named 'pve9'"),
        ({"proxmox": {"cicustom": "web.yml"}}, "expected snippets, such as user="),
        ({"proxmox": {"pool": "nope"}}, "no pool is named 'nope'"),
        ({"proxmox": {"vlna": 3}}, "vms[0].proxmox.vlna: unknown key; did you mean 'vlan'?"),
    ],
)
def test_what_proxmox_cannot_honour_is_refused_before_any_write(cluster, site, keys, message):
    cluster.add_template(9001, "bare", "pve1", cloudinit=False)

    result = site.provision({**entry("vm"), **keys}, fails="invalid_input")

    assert message in result["msg"]
    assert "hunter2" not in str(result)
    assert cluster.writes == []
