"""A short life of a site on each provider, as tasks by name."""

BOUNDS = {"min": {"cpu": 1, "memory": "2GiB"}, "max": {"cpu": 8, "memory": "32GiB"}}
SCALING = {"bounds": BOUNDS, "autoscale": {"shrink": True}, "move": "auto"}
RULES = {"control_plane": "Prod", "anti_affinity": ["db", "web"], "spread_groups": "shop", "tags": ["gold"]}
READING = {
    "describe": {"module": "fleet_info"},
    "look-up": {"module": "vm_info", "name": "db"},
    "check": {"module": "site_check"},
    "health": {"module": "site_health", "wait_timeout": 0},
}


def changing(module, **options):
    return {"module": module, "concurrency": 1, **options}


def maintenance(host, state, **options):
    return changing("host_maintenance", hosts=[host], state=state, **{"owner": "ops", **options})


def proxmox(cluster):
    cluster.add_vm(100, "app", "pve1", cores=8, vcpus=2, numa=1, hotplug="disk,network,usb,cpu,memory", tags="theirs")
    cluster.add_vm(101, "gpu", "pve1", hostpci0="0000:01:00.0")
    cluster.add_container(102, "dns", "pve1", cores=1)
    db = {"name": "db", "cpu": 2, "memory": "4GiB", "image": "debian-12", "not_hosts": ["pve1"], **RULES, **SCALING}
    app = {"name": "app", "memory_slot": "512MiB", **SCALING}
    busy = {"load": 3, "memory_used": "5GiB"}
    return {
        "select": {"module": "vm_host_select", "vms": [db], "explain": True},
        "provision": changing("vm", vms=[db]),
        "provision-again": changing("vm", vms=[db]),
        "adopt": changing("vm", vms=[app], state="adopted"),
        "tag": changing("cp_tag", cluster="edge", vms=["app"]),
        "resize-live": changing("vm_autoscale", vms=["app"], metrics={"app": busy}),
        "resize-pending": changing("vm_autoscale", vms=["db"], metrics={"db": busy}),
        **READING,
        "waves": {"module": "maintenance_waves", "allow": ["restart", "shutdown"]},
        "set-noout": {"module": "site_health", "noout": True, "owner": "ops", "wait_timeout": 0},
        "blocked-drain": maintenance("pve1", "drained"),
        "drain": maintenance("pve1", "drained", allow=["restart", "shutdown"], reason="new disks"),
        "restore": maintenance("pve1", "in_service"),
        "clear-noout": {"module": "site_health", "noout": False, "owner": "ops", "wait_timeout": 0},
        "resize-by-restart": changing(
            "vm_autoscale", vms=["db"], metrics={"db": busy}, allow=["restart", "lose_quorum"]
        ),
        "rebalance": changing("rebalance", must_move=["db"]),
        "delete": changing("vm", vms=["db"], state="absent"),
    }


def maas(region):
    region.add_vm("app", "lxd-host-1")
    db = {"name": "db", "cpu": 2, "memory": "4GiB", "image": "noble", **RULES}
    first = db | {"only_hosts": ["lxd-host-2", "lxd-host-3"]}
    return {
        "select": {"module": "vm_host_select", "vms": [first], "explain": True},
        "provision": changing("vm", vms=[first]),
        "provision-again": changing("vm", vms=[first]),
        "adopt": changing("vm", vms=[{"name": "app", "tags": ["web"]}], state="adopted"),
        "tag": changing("cp_tag", cluster="edge", vms=["app"]),
        "untag": changing("cp_tag", cluster="edge", vms=["app"], state="absent"),
        **READING,
        "waves": {"module": "maintenance_waves", "allow": ["shutdown", "lose_quorum"]},
        "blocked-drain": maintenance("lxd-host-1", "drained"),
        "drain": maintenance("lxd-host-1", "drained", allow=["shutdown"], reason="new disks"),
        "restore": maintenance("lxd-host-1", "in_service"),
        "replace": maintenance("lxd-host-2", "drained", allow=["replace"], vms=[first]),
        "restore-after-replace": maintenance("lxd-host-2", "in_service"),
        "delete": changing("vm", vms=["db"], state="absent"),
    }


def aws(account):
    first = "h-00000000000000001"
    offers = [{"name": "m5", "instance_family": "m5", "zones": ["us-east-1a"], "max": 3, "tags": {"team": "shop"}}]
    db = {"name": "db", "instance_type": "m5.large", "image": "debian-12", **RULES, **SCALING}
    db["tags"] = {"tier": "gold"}
    own = {"name": "own", "instance_type": "m5.large", "image": "debian-12", "own_host": True}
    web = {"name": "web", "instance_type": "m5.large", "image": "debian-12", "only_hosts": [first]}
    pool = {"name": "spare", "zone": "us-east-1b", "instance_type": "m5.large", "count": 1}
    return {
        "select": {"module": "vm_host_select", "vms": [db], "host_offers": offers, "explain": True},
        "provision": changing("vm", vms=[db], host_offers=offers),
        "provision-again": changing("vm", vms=[db], host_offers=offers),
        "tag": changing("cp_tag", cluster="Prod", vms=["db"], state="absent"),
        "resize-by-restart": changing("vm_autoscale", metrics={"db": {"load": 3}}, allow=["restart"]),
        **READING,
        "blocked-drain": maintenance(first, "drained"),
        "drain": maintenance(first, "drained", allow=["restart"], host_offers=offers, reason="retirement"),
        "restore": maintenance(first, "in_service"),
        "own-host": changing("vm", vms=[own]),
        "pool": changing("dedicated_host", **pool),
        "retag-pool": changing("dedicated_host", **pool, tags={"team": "shop"}),
        "join": changing("vm", vms=[web]),
        "delete": changing("vm", vms=["db", "own"], state="absent"),
        "delete-last": changing("vm", vms=["web"], state="absent"),
        "release-pool": changing("dedicated_host", name="spare", state="absent"),
    }


STORIES = {"proxmox": proxmox, "maas": maas, "aws": aws}
