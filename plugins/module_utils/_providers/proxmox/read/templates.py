"""Finds the templates that requests name, and checks the requests against Proxmox's limits."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...._engine.errors import BerthError, InputError, suggest
from ...._engine.formats import fields
from ...._engine.model import Host, Image, Obstacle, Rules, Vm
from ...._engine.model.request import Request
from ...._engine.model.rule_tags import rules_in
from ...._engine.model.units import CORE, cores
from ...interface import Json
from .. import config, tags
from ..client import in_parallel
from ..marks import typed
from .facts import Facts
from .hosting import Hosting
from .layouts import Layout
from .listing import Guest
from .mobility import raw_devices


def _cicustom(value: object, path: str) -> str:
    written = fields.name(value, path)
    if not all(re.fullmatch(r"(user|network|meta|vendor)=[\w.-]+:snippets/\S+", part) for part in written.split(",")):
        raise fields.refuse(value, path, "snippets, such as user=cephfs:snippets/web.yml")
    return written


# The `proxmox` block of an entry of `vms`.
BLOCK_KEYS: Mapping[str, fields.Reader[Any]] = {
    "pool": fields.name,
    "user": fields.name,
    "nameservers": fields.items(fields.ip_address),
    "search_domain": fields.name,
    "cicustom": _cicustom,
    "vlan": fields.integer(1, 4094),
    "onboot": fields.boolean,
}
_CLOUD_INIT_KEYS = ("user", "nameservers", "search_domain", "cicustom")

_TAG = re.compile(r"[a-z0-9_][a-z0-9_+.-]*")
_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_DNS_NAME = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")


def prepare(request: Request) -> Request:
    faults = fields.Faults()
    if request.user_data is not None:
        faults.add(
            f"{request.path}.user_data: Proxmox's API cannot take it. Put it in a snippet, "
            "and name that in `proxmox.cicustom`, as in user=cephfs:snippets/web.yml"
        )
    if request.instance_type:
        faults.add(f"{request.path}.instance_type: Proxmox has none; give `cpu` and `memory`")
    if request.cpu % CORE:
        faults.add(f"{request.path}.cpu: {cores(request.cpu)} is not accepted; Proxmox gives VMs whole cores")
    wanted = frozenset(tag.lower().replace("=", ".") for tag in request.tags)
    for tag in sorted(tag for tag in wanted if not _TAG.fullmatch(tag) or tag.startswith(tags.PREFIX)):
        expected = "letters, digits and _ - + . (a letter, a digit or _ first), and not 'berth.' at the start"
        faults.add(f"{request.path}.tags: '{tag}' is not accepted; expected {expected}")
    faults.report()
    return replace(request, tags=wanted, resource_pool=request.blocks.get("proxmox", {}).get("pool"))


class Templates:
    def __init__(self, facts: Facts, warnings: list[str]) -> None:
        self._facts = facts
        self._warnings = warnings
        self._listing = facts.listing
        self._all = [guest for guest in self._listing.guests.values() if guest.is_template and guest.kind == "qemu"]

    def every(self) -> tuple[Image, ...]:
        return tuple(filter(None, (self.image(*pair) for pair in self.readable())))

    def readable(self) -> list[tuple[Guest, Json]]:
        """The templates on nodes that are online, with their settings."""
        guests = [guest for guest in self._all if self._listing.nodes[guest.node].online]
        return list(zip(guests, self._configs(guests), strict=True))

    def named_by(self, requests: Sequence[Request], creating: bool) -> tuple[Image, ...]:
        for request in requests if creating else ():
            self._check_creatable(request)
        entries = list({request.path: request for request in requests if request.image}.values())
        copies = {request.path: self._copies(request) for request in entries}
        guests = list({guest.vmid: guest for found in copies.values() for guest in found}.values())
        configs = dict(zip((guest.vmid for guest in guests), self._configs(guests), strict=True))
        snippets = defaultdict(list)
        for request in entries:
            for guest in copies[request.path]:
                _check_template(request, configs[guest.vmid])
                snippets[guest.vmid].append(self._snippets_of(request, guest))
        images = (self.image(guest, configs[guest.vmid], snippets[guest.vmid]) for guest in guests)
        return tuple(filter(None, images))

    def _snippets_of(self, request: Request, template: Guest) -> str:
        """The `cicustom` that an entry's VMs get. The template's node is trusted to have what cannot be seen."""
        settings = {**self._facts.settings(template), **request.blocks.get("proxmox", {})}
        shared = self._listing.nodes[template.node].shared_storages
        local = {volume: name for volume, name in config.snippets(settings).items() if name not in shared}
        if unseen := [volume for volume, name in local.items() if self._facts.snippets(template.node, name) is None]:
            self._warnings.append(f"{request.path} can run only on nodes that have their own {', '.join(unseen)}")
        return str(settings.get("cicustom", ""))

    def _configs(self, guests: Sequence[Guest]) -> list[Json]:
        return in_parallel(self._facts.settings, guests)

    def _check_creatable(self, request: Request) -> None:
        if not request.image:
            raise InputError(f"{request.path}.image: missing; name the template that {request.name} is cloned from")
        if not _DNS_NAME.fullmatch(request.name):
            raise fields.refuse(request.name, f"{request.path}.name", "a DNS name: letters, digits, - and .")

    def _copies(self, request: Request) -> list[Guest]:
        named = [guest for guest in self._all if guest.vmid == request.image]
        named = named or [guest for guest in self._all if guest.figures.get("name") == request.image]
        if reachable := [guest for guest in named if self._listing.nodes[guest.node].online]:
            return reachable
        if named:
            raise BerthError(
                "unreachable",
                f"{request.path}.image: template '{request.image}' is on {named[0].node}, which is offline",
            )
        hint = suggest(request.image or "", (str(guest.figures.get("name")) for guest in self._all))
        offline = sorted({guest.node for guest in self._listing.guests.values() if "name" not in guest.figures})
        unseen = f" (it may be on {', '.join(offline)}, which is offline)" if offline else ""
        raise InputError(f"{request.path}.image: no VM template is named '{request.image}'{unseen}; {hint}")

    def image(self, guest: Guest, settings: Json, cicustom: Sequence[str] = ()) -> Image | None:
        """`cicustom` has what the entries that use it put in place of its own."""
        boot = config.boot_disk(settings)
        if boot is None or boot.storage is None:
            return None
        shared = self._listing.nodes[guest.node].shared_storages
        sizes: Counter[str] = Counter()
        ties = raw_devices(settings)
        for disk in (disk for disk in config.disks(settings) if not disk.key.startswith("unused")):
            if disk.storage and not disk.medium:
                sizes[disk.storage] += disk.size
            elif disk.storage not in shared:
                ties.append(disk.key)
        hosting = Hosting(self._facts, guest, settings)
        unreachable: dict[str, Obstacle] = {}
        for snippets in dict.fromkeys(cicustom or [settings.get("cicustom", "")]):
            unreachable |= replace(hosting, settings={**settings, "cicustom": snippets}).obstacles()
        return Image(
            name=str(settings.get("name") or guest.figures.get("name")),
            id=guest.vmid,
            host=guest.node,
            disks=dict(sizes),
            boot_storage=boot.storage,
            boot_disk=boot.size,
            networks=config.bridges(settings),
            implied=self._inherited(guest).plus(self._apart(hosting)),
            unreachable=unreachable,
            pinned=Obstacle("no_image", f"the template's {', '.join(ties)} ties it to {guest.node}") if ties else None,
        )

    def _inherited(self, guest: Guest) -> Rules:
        """A clone has its template's tags, and so their rules."""
        plain = tags.plain(guest.tags) | typed(guest.tags)
        return tags.proxlb_rules(plain, self._listing.nodes).plus(rules_in(plain))

    def _apart(self, hosting: Hosting) -> Rules:
        """Copies that each need a mapped device go to different nodes, where no node has two to spare."""
        names = {name for kind, name in config.mappings(hosting.settings).values() if kind == "pci"}
        free = {name: [hosting.free_devices(name, node) for node in self._facts.online] for name in names}
        scarce = (name for name, counts in free.items() if all(count is not None and count < 2 for count in counts))
        return Rules(anti_affinity=frozenset(f"mapping:{name}" for name in scarce))


def _check_template(request: Request, settings: Json) -> None:
    boot, block = config.boot_disk(settings), request.blocks.get("proxmox", {})
    where = f"{request.path}.image: template '{request.image}'"
    if boot is None or boot.storage is None:
        raise InputError(f"{where} has no disk to clone")
    if paths := [disk.volume for disk in config.disks(settings) if disk.volume.startswith("/")]:
        raise InputError(f"{where} uses {paths[0]} of its node, which Proxmox cannot clone")
    needs_cloud_init = request.ssh_keys or request.address or any(key in block for key in _CLOUD_INIT_KEYS)
    if needs_cloud_init and not any(disk.cloud_init for disk in config.disks(settings)):
        raise InputError(f"{where} has no cloud-init drive, so keys, addresses and users would not reach the VM")
    if (request.address or "vlan" in block) and not request.network and "net0" not in settings:
        raise InputError(f"{where} has no network interface; name a bridge in `network`")
    if fault := Layout({**settings, "sockets": 1, "memory": request.memory}).memory_fault:
        raise InputError(f"{request.path}.memory: a clone of template '{request.image}' would not start: {fault}")


def with_spare_cores(change: Json, template: Json, vm: Vm, host: Host) -> Json:
    """A new VM's settings, with the cores that it may come to need. Only so can they be plugged in while it runs."""
    bounds = vm.rules.bounds
    most = min(math.ceil(bounds.max.cpu / CORE), host.cpu // CORE) if bounds else 0
    if most <= change["cores"] or not Layout(template).plugs("cpu"):
        return change
    deleted = [key for key in (change["delete"] or "").split(",") if key != "vcpus"]
    return change | {"cores": most, "vcpus": change["cores"], "delete": ",".join(deleted) or None}
