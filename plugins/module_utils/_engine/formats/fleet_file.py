"""Reads a fleet file. `export.py` writes one."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..errors import InputError, suggest
from ..model import (
    ANY_STORAGE,
    NO_NAMES,
    NO_RULES,
    Cordon,
    Fleet,
    Host,
    Image,
    Load,
    Marks,
    Mobility,
    Obstacle,
    Rules,
    Sizing,
    Storage,
    Unfinished,
    Vm,
    Witness,
)
from ..model.offer import Hardware, Purchase
from ..plan.draft import MODES
from ..speed import without_collection
from . import fields, limits, sizing, verbatim
from .fields import Reader
from .shared_keys import HOST_KEYS, RULE_KEYS, consents, read_rules, record_with_rules, require_size, tags, take_rules

FLEET_VERSION = 1

# The name of the storage that a host's plain `disk` key stands for.
HOST_DISK = "disk"

_MOBILITY_KINDS = ("live", "restart", "rebuild", "none", "unknown")


@without_collection()
def read_fleet(value: object, path: str = "fleet") -> Fleet:
    value = verbatim.as_listed(fields.unwrapped(value, "fleet"), path)
    fields.require_version(value, path, FLEET_VERSION)
    keys = {
        "version": fields.integer(),
        "site": fields.name,
        "site_name": fields.name,
        "minimum_terms": fields.by_name(fields.integer(1)),
        "hosts": fields.items(_host, most=limits.HOSTS),
        "vms": fields.items(_vm, most=limits.VMS),
        "storages": fields.items(_storage),
        "images": fields.items(_image),
        "elastic": fields.boolean,
        "released": fields.names,
        "witness": _simple(Witness, {"votes": fields.integer(), "online": fields.boolean}, "votes"),
    }
    values = fields.record(value, path, keys, required=["hosts"])
    hosts: list[Host] = [host for host, _ in values["hosts"]]
    vms: Sequence[Vm] = values.get("vms", ())
    fields.refuse_repeats(((host.name, f"{path}.hosts[{i}]") for i, host in enumerate(hosts)), "name")
    fields.refuse_repeats(((vm.id, f"{path}.vms[{i}]") for i, vm in enumerate(vms)), "name or id")
    _check_host_names(values, {host.name for host in hosts}, path)
    return Fleet(
        site=values.get("site") or fingerprint(*sorted(host.name for host in hosts)),
        hosts={host.name: host for host in hosts},
        vms={vm.id: vm for vm in vms},
        storages=_storages(values, path),
        images=values.get("images", ()),
        witness=values.get("witness"),
        elastic=values.get("elastic", False),
        released=values.get("released", NO_NAMES),
        minimum_terms=values.get("minimum_terms", {}),
        site_name=values.get("site_name", ""),
    )


def fingerprint(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def _simple(kind: Any, keys: Mapping[str, Reader[Any]], *required: str) -> Reader[Any]:
    """Reads a record whose keys are the fields of a dataclass."""
    return lambda value, path: kind(**fields.record(value, path, keys, required))


_obstacle = _simple(Obstacle, {"reason": fields.name, "message": fields.text}, "reason", "message")
_cordon = _simple(
    Cordon, {"owner": fields.name, "reason": fields.text, "drained": fields.boolean, "native": fields.boolean}
)
_marks = _simple(
    Marks,
    {
        **dict.fromkeys(("name", "image", "home", "stopped_for", "replaces"), fields.name),
        "rules": read_rules,
        "tags": fields.names,
        "own_host": fields.boolean,
        "home_allow": consents,
        "awaits": fields.choice(("boot", "check")),
        "resizing_to": sizing.size,
    },
)
_purchase = _simple(
    Purchase,
    {
        **dict.fromkeys(("pool", "offer", "kept_for", "planned_as", "token"), fields.name),
        **dict.fromkeys(("bought_for", "tags"), fields.names),
    },
)
read_marks = verbatim.stored(_marks)
read_purchase = verbatim.stored(_purchase)
_hardware = _simple(
    Hardware,
    {
        **dict.fromkeys(("instance_type", "instance_family"), fields.name),
        **dict.fromkeys(("sockets", "cores", "minimum_hours"), fields.integer()),
        "slots": fields.by_name(fields.integer()),
        "all_slots": fields.boolean,
    },
)
_load = _simple(Load, {"vms": fields.integer(), "cpu": fields.cpu, "memory": fields.memory})
_sizing = _simple(
    Sizing,
    {
        "fixed": _obstacle,
        **dict.fromkeys(("whole_cores", "live_memory", "defers"), fields.boolean),
        "live_cpu": fields.cpu,
        "memory_steps": lambda value, path: tuple(sorted(fields.items(fields.memory)(value, path))),
        "types": fields.items(sizing.size),
        "pending": sizing.size,
    },
)
_image = _simple(
    Image,
    {
        **dict.fromkeys(("name", "id", "host", "boot_storage"), fields.name),
        "disks": fields.by_name(fields.disk),
        "boot_disk": fields.disk,
        "networks": fields.items(fields.name),
        "implied": read_rules,
        "pinned": _obstacle,
        "unreachable": fields.by_name(_obstacle),
    },
    *("name", "id", "host", "disks", "boot_storage", "boot_disk"),
)


def _host(value: object, path: str) -> tuple[Host, int | None]:
    """A host, and the size of its own disk."""
    keys = {
        "name": fields.name,
        "cpu": fields.cpu,
        "memory": fields.memory,
        "memory_used": fields.memory,
        "slots": fields.by_name(fields.integer()),
        "disk": fields.disk,
        **HOST_KEYS,
        "networks": fields.names,
        "unlisted": _load,
        **dict.fromkeys(("online", "cordoned", "cordon_incomplete", "overcommit_enforced"), fields.boolean),
        **dict.fromkeys(("pending", "failed", "off_limits", "slots_unknown"), fields.boolean),
        **dict.fromkeys(("closed", "hidden", "refilled"), _obstacle),
        "boundaries": fields.names,
        "own_memory": fields.memory,
        "label": fields.name,
        "hardware": _hardware,
        "purchase": _purchase,
        "former_vms": fields.names,
        "settings": fields.by_name(fields.boolean),
        "cordons": fields.items(_cordon),
        "votes": fields.integer(),
    }
    values = fields.record(value, path, keys, required=["name"])
    require_size(values, "slots", path)
    if "cordoned" in values and "cordons" in values and values["cordoned"] != bool(values["cordons"]):
        raise InputError(f"{path}.cordoned: contradicts `cordons`; remove one of the two")
    if values.pop("cordoned", False):
        values.setdefault("cordons", (Cordon(),))
    if values.get("reserved_memory") == 0:  # or `auto` would take the 0 for no figure at all
        values.pop("own_memory", None)
    disk = values.pop("disk", None)
    if (host := Host(**values)).planned:
        raise InputError(f"{path}.purchase.planned_as: a host that exists has another name than it had in its plan")
    return host, disk


def _vm(value: object, path: str) -> Vm:
    keys = {
        **dict.fromkeys(("name", "hostname", "id", "uid", "host", "instance_type", "storage"), fields.name),
        "cpu": fields.cpu,
        "memory": fields.memory,
        "memory_used": fields.memory,
        "disk": fields.disk,
        "disks": fields.by_name(fields.disk),
        "networks": fields.names,
        "kept_disks": fields.items(fields.name),
        "zones": fields.names,
        "addresses": fields.items(fields.ip_address),
        **dict.fromkeys(("running", "in_doubt", "ha", "protected", "nameless"), fields.boolean),
        "tags": tags,
        **RULE_KEYS,
        "mobility": _mobility,
        "sizing": _sizing,
        "marks": _marks,
        "unfinished": _unfinished,
    }
    values = record_with_rules(value, path, keys, required=("name", "host"))
    require_size(values, "instance_type", path)
    rules, disk, storage = take_rules(values), values.pop("disk", None), values.pop("storage", None)
    if storage and "disks" in values:
        raise InputError(f"{path}.storage: `disks` names the storages already; remove one of the two")
    # Without `marks`, the VM counts as Berth's own, and its rules as stored on it.
    marks = values.pop("marks", Marks(name=values["name"], rules=rules))
    defaults = {
        "id": values["name"],
        "disks": {storage or ANY_STORAGE: disk or 0} if disk or storage else {},
        "mobility": Mobility(),
    }
    return Vm(**defaults | values, boot_disk=disk, marks=marks, implied=_beyond(rules, marks.rules))


def _beyond(rules: Rules, stored: Rules) -> Rules:
    """The rules in force that the marks do not account for."""
    if rules is stored:
        return NO_RULES
    extra: dict[str, Any] = {}
    for key, value in rules.given().items():
        if value != (known := getattr(stored, key)):
            extra[key] = value - known if isinstance(value, frozenset) and key != "only_hosts" else value
    return Rules(**extra)


def _unfinished(value: object, path: str) -> Unfinished:
    keys = {"action": fields.choice(("create", "move", "resize")), "host": fields.name, "mode": fields.choice(MODES)}
    begun = Unfinished(**fields.record(value, path, keys, required=("action", "host")))
    if begun.action != "create" and begun.mode is None:
        raise InputError(f"{path}.mode: missing; a {begun.action} needs one of: {', '.join(MODES)}")
    return begun


def _mobility(value: object, path: str) -> Mobility:
    if not isinstance(value, Mapping):
        return Mobility(fields.choice(_MOBILITY_KINDS)(value, path))
    keys = {
        "kind": fields.choice(_MOBILITY_KINDS),
        "obstacle": _obstacle,
        "unreachable": fields.by_name(_obstacle),
        "restart_only": fields.by_name(_obstacle),
        "ha_tiers": fields.items(fields.names),
        "moves_with": fields.names,
        "replicas": fields.names,
        **dict.fromkeys(("unstoppable", "own_consent"), _obstacle),
        **dict.fromkeys(("erases", "powers_off"), fields.boolean),
        "caveats": fields.items(fields.text, separator=r"\n"),
    }
    return Mobility(**fields.record(value, path, keys))


def _storage(value: object, path: str) -> Storage:
    keys = {
        "name": fields.name,
        "hosts": fields.names,
        "free": fields.disk,
        **dict.fromkeys(("shared", "takes_new_vms", "default"), fields.boolean),
    }
    storage = Storage(**fields.record(value, path, keys, required=("name", "hosts", "free")))
    if not storage.hosts:
        raise InputError(f"{path}.hosts: is empty; name the hosts that have this storage")
    return storage


def _storages(values: Mapping[str, Any], path: str) -> tuple[Storage, ...]:
    """One storage for each body of space: a local one is listed once, but each of its hosts has its own."""
    found: list[tuple[Storage, str]] = []
    for index, storage in enumerate(values.get("storages", ())):
        parts = [storage] if storage.shared else [replace(storage, hosts=frozenset({h})) for h in sorted(storage.hosts)]
        found += [(part, f"{path}.storages[{index}]") for part in parts]
    used: Counter[str] = Counter()
    for vm in values.get("vms", ()):
        used[vm.host] += vm.disks.get(ANY_STORAGE, 0) + vm.disks.get(HOST_DISK, 0)
    for index, (host, size) in enumerate(values["hosts"]):
        if size is not None:
            own = Storage(HOST_DISK, frozenset({host.name}), max(size - used[host.name], 0))
            found.append((own, f"{path}.hosts[{index}].disk"))
    places = ((f"{storage.name} on {host}", where) for storage, where in found for host in sorted(storage.hosts))
    fields.refuse_repeats(places, "storage")
    return tuple(storage for storage, _ in found)


def _check_host_names(values: Mapping[str, Any], known: set[str], path: str) -> None:
    mentions = [(f"vms[{i}].host", host) for i, vm in enumerate(values.get("vms", ())) for host in vm.hosts]
    mentions += [(f"images[{i}].host", image.host) for i, image in enumerate(values.get("images", ()))]
    for index, storage in enumerate(values.get("storages", ())):
        mentions += [(f"storages[{index}].hosts", host) for host in sorted(storage.hosts)]
    faults = fields.Faults()
    for count, (at, host) in enumerate((at, host) for at, host in mentions if host not in known):
        hint = f"; {suggest(host, known)}" if count < InputError.SHOWN else ""  # each one searches all the hosts
        faults.add(f"{path}.{at}: no host is named '{host}'{hint}")
    faults.report()
