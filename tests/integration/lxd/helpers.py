import pytest

FLAVOURS = ("5.0.2", "5.21", "6.9", "incus")
RESTART = {"allow": ["restart"]}
VM = "virtual-machine"

every_flavour = pytest.mark.parametrize("flavour", FLAVOURS)
copying = pytest.mark.parametrize("flavour", ["5.0.2"])


def entry(name, **keys):
    return {"name": name, "cpu": 1, "memory": "256MiB", "image": "tiny", **keys}


def exported(site, **options):
    """The hosts and the VMs of an export, each by name."""
    fleet = site.call("fleet_info", **options)["fleet"]
    return tuple({one["name"]: one for one in fleet[key]} for key in ("hosts", "vms"))


def records(lxd):
    return sorted(name for name in lxd.profiles("berth") if name.startswith(("cordon-", "intent-")))


def own_keys(instance):
    return sorted(key.removeprefix("user.berth.") for key in instance.config if key.startswith("user.berth."))
