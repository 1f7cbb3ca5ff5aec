"""The lab against replies recorded from MAAS's own handlers."""

import json

import pytest
from integration.maas.recordings import recorded, recordings

from lab.maas import composing


def differences(ours, theirs, where=""):
    # Most fields can be null, and a recording shows only one case. For no parameters, MAAS sends "" or {}.
    if ours is None or theirs is None or (where.endswith(".params") and not (ours or theirs)):
        return
    if type(ours) is not type(theirs):
        yield f"{where}: {ours!r} against {theirs!r}"
    elif isinstance(ours, dict):
        yield from (f"{where}.{key} is on one side only" for key in ours.keys() ^ theirs.keys())
        for key in ours.keys() & theirs.keys():
            yield from differences(ours[key], theirs[key], f"{where}.{key}")
    elif isinstance(ours, list) and ours and theirs:
        yield from differences(ours[0], theirs[0], f"{where}[0]")


def node(api, hostname):
    (found,) = api.get("nodes/", hostname=hostname).body
    return found


def cluster(maas, api):
    maas.add_cluster("c1", ["lxd-host-1", "lxd-host-2"])
    return api.get("vm-clusters/").body


def moved_and_refreshed(maas):
    maas.add_cluster("c1", ["lxd-host-1", "lxd-host-2"])
    maas.machine("legacy-2").moved_to = "lxd-host-1"
    composing.refresh(maas, maas.hosts["lxd-host-1"], "admin")


def moved_vm(maas, api):
    moved_and_refreshed(maas)
    return node(api, "legacy-2")


def moved_guests(maas, api):
    moved_and_refreshed(maas)
    return sorted(api.get("virtual-machines/").body, key=lambda guest: guest["machine_id"] is None)


def failed_power_off(maas, api):
    maas.faults.cut_off("lxd-host-1")
    api.post(f"machines/{maas.machine('legacy-1').system_id}/?op=power_off")
    maas.settle()
    return node(api, "legacy-1")


def without_dhcp(maas, api):
    return node(api, maas.add_host("odd", subnets=[maas.add_subnet("198.51.100.0/24", dhcp=False)]).name)


def listing(path):
    return lambda maas, api: api.get(path).body


def values(*keys):
    return lambda reply: [reply[key] for key in keys]


def dhcp(reply):
    return {(one["vlan"]["dhcp_on"], one["vlan"]["relay_vlan"]) for one in reply["interface_set"]}


def shape_alone(reply):
    return None


# For each recording, how to get the lab's own reply, and what must be equal beyond its shape.
SCENES = {
    **{
        name: (listing(f"{name.replace('_', '-')}/"), shape_alone)
        for name in ("vm_hosts", "virtual_machines", "tags", "version")
    },
    "machine_vm": (lambda maas, api: node(api, "spare-1"), values("power_type")),
    "machine_host": (lambda maas, api: node(api, "lxd-host-1"), values("status_name", "pod")),
    "recorded/vm_clusters": (cluster, lambda reply: values("name", "project", "vmhost_count")(reply[0])),
    "recorded/machine_vm_after_lxd_move_and_refresh": (
        moved_vm,
        values("virtualmachine_id", "status_name", "power_state"),
    ),
    "recorded/virtual_machines_after_lxd_move_and_refresh": (
        moved_guests,
        lambda reply: values("machine_id", "project")(reply[-1]),
    ),
    "recorded/machine_vm_after_failed_power_off": (
        failed_power_off,
        values("status_name", "status_message", "power_state"),
    ),
    "recorded/machine_host_without_dhcp": (without_dhcp, dhcp),
    "recorded/machine_host_external_lxd": (
        lambda maas, api: node(api, maas.add_host("odd", node="external").name),
        values("status_name", "power_state", "power_type", "node_type_name"),
    ),
    "recorded/nodes_rack": (
        lambda maas, api: [node(api, maas.add_host("odd", node="controller").name)],
        lambda reply: values("power_state", "power_type")(reply[0]),
    ),
}


@pytest.mark.parametrize("name", SCENES)
def test_a_reply_is_like_the_recorded_one(maas, api, name):
    theirs, (scene, essentials) = recorded(name), SCENES[name]
    ours = scene(maas, api)

    assert list(differences(ours, theirs)) == []
    assert essentials(ours) == essentials(theirs)


def test_errors_are_the_recorded_ones(maas, api, compose, act):
    maas.add_metal("b-1", ip_addresses=["10.10.0.2"])
    maas.add_subnet("10.10.0.0/24")
    maas.add_host("odd", subnets=[maas.add_subnet("198.51.100.0/24", dhcp=False)])
    act("spare-1", "deploy")
    maas.faults.conflict("replayed")
    ours = [
        api.post("tags/", name="pod-console-logging"),
        compose(hostname="b-1"),
        api.get("tags/berth-vm-eka37p/"),
        compose(hostname="web", interfaces="eth0:ip=10.10.0.2"),
        act("spare-1", "deploy"),
        compose(hostname="replayed"),
        compose("odd", hostname="web"),
    ]

    assert [
        (
            one.status,
            one.headers.get_content_type(),
            one.headers["Retry-After"],
            one.body if isinstance(one.body, str) else json.dumps(one.body),
        )
        for one in ours
    ] == [
        (one["status"], one["content_type"].partition(";")[0], one["retry_after"], one["reply"])
        for one in recorded("recorded/errors")
    ]


def routes(description):
    handlers = [resource["auth"] or resource["anon"] for resource in description["resources"]]
    return {
        (handler["name"], handler["path"], *handler["params"], action["method"], action["op"], action["name"])
        for handler in handlers
        for action in handler["actions"]
    }


def test_every_route_exists_in_maas(api):
    extra = routes(api.get("describe/").body) - routes(recorded("describe"))
    # The recording was cut down, and lacks these handlers altogether.
    lacking = ("Domains", "Subnets", "Subnet", "IPRanges", "BootResources", "Events", "VmClusters")
    assert {route[0] for route in extra} == {f"{name}Handler" for name in lacking}


def test_no_recording_is_left_out():
    """Those of gomaasclient are older than any version that the lab has."""
    assert {name for name in recordings() if "gomaasclient" not in name} == {*SCENES, "recorded/errors", "describe"}
