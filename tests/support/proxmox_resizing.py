"""Guests of the Proxmox lab that have opted in to resizing, and what is left of a resize."""

from lab.proxmox.sites import empty_site

HOTPLUG = {"hotplug": "disk,network,usb,cpu,memory", "numa": 1}
OPTED_IN = "berth.bounds.cpu-1-16_memory-1g-100g;berth.autoscale.on_load-0.5_memory-0.5_shrink"


def quick_site(version=9):
    """Its samples never catch up, so no result can lean on them."""
    return empty_site(version, task_seconds=0.005, ha_seconds=0.01, sample_seconds=3600)


def mark(guest, tags=OPTED_IN):
    identity = guest.config["smbios1"][5:] if guest.is_vm else guest.config["net0"].partition("hwaddr=")[2]
    stamp = identity.replace("-", "").replace(":", "").lower()[:12]
    guest.tags = {f"berth.v1.{guest.vmid}.{stamp}", *tags.split(";")}
    return guest


def add_web(cluster, tags=OPTED_IN, **config):
    """Unless told otherwise it has 2 cores and 4 GiB, and no hotplug."""
    return mark(cluster.add_vm(100, "web", "pve1", **config), tags)


def wanting(cpu, gib, name="web"):
    """The metrics that call for this size, under the targets of OPTED_IN."""
    return {name: {"load": cpu / 2, "memory_used": gib * 512}}


def size_of(guest):
    return guest.vcpus, guest.memory_mib / 1024


def steps(result):
    return [(step["action"], step["vm"], step.get("mode")) for step in result["plan"]["steps"]]


def leftovers(cluster):
    marks = [tag for guest in cluster.guests.values() for tag in guest.tags if "resizing_to" in tag]
    return marks + [name for name in cluster.pools if "intent" in name]
