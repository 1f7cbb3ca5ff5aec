"""Makes a VM from a template. Each stage looks at what is there first, so any run can finish another's VM."""

from __future__ import annotations

from urllib.parse import quote

from ...._engine.errors import BerthError
from ...._engine.model import Fleet, Image, Marks, Staging, Vm
from ...._engine.model.request import Request, copies_of
from ...._engine.model.units import CORE
from ...common.failures import IdTaken, NoEffect
from ...common.waiting import ticks
from ...interface import Claim, Json
from .. import config, tags
from ..client import path
from ..marks import stamp, stored_in, with_marks
from ..read import templates
from ..read.listing import Guest
from ..replies import Refused
from .guests import Guests
from .tasks import TaskFailed


def proves(claim: Claim, settings: Json) -> bool:
    """A clone takes a description but no tags, so the claim's token stands there until the marks are in force."""
    return _has_token(claim, settings) or _is_marked(claim, settings)


def _has_token(claim: Claim, settings: Json) -> bool:
    return claim.token in str(settings.get("description", ""))


def _is_marked(claim: Claim, settings: Json) -> bool:
    stored = stored_in(tags.split(settings.get("tags")), claim.vm_id)
    return stored.marks.name == claim.name and stored.stamp == stamp(config.uid(settings))


def claimed(guests: Guests, claim: Claim) -> tuple[Guest, Json] | None:
    """The claimed VM and its configuration, or None if there is none. Raises IdTaken for somebody else's."""
    guest = guests.at_rest(claim.vm_id)
    if guest is None:
        return None
    settings = guests.settings(guest)
    if not proves(claim, settings):
        raise IdTaken(claim.vm_id)
    guests.recognise(guest, settings)
    return guest, settings


class Creation:
    def __init__(self, guests: Guests, claim: Claim, request: Request, vm: Vm, host: str, fleet: Fleet) -> None:
        self.guests = guests
        self.claim = claim
        self.request = request
        self.block = request.blocks.get("proxmox", {})
        self.vm = vm
        self.host = host
        self.fleet = fleet

    def run(self) -> None:
        guest, settings = claimed(self.guests, self.claim) or self._clone()
        if _has_token(self.claim, settings):
            if guest.node != self.host:
                self._bring_over(guest, settings)
                guest, settings = self._look()
            self._configure(guest, settings)
        boot = config.boot_disk(settings)
        if boot and self.vm.boot_disk and self.vm.boot_disk > boot.size:
            self.guests.run("PUT", guest.path("resize"), disk=boot.key, size=f"{self.vm.boot_disk}M")
        self.guests.start(guest)

    def _configure(self, guest: Guest, settings: Json) -> None:
        """A write can stop at any key. So the token goes last and by itself, and until then a rerun writes it all."""
        changes = {"digest": settings["digest"], **self._settings(settings)}
        changes = templates.with_spare_cores(changes, settings, self.vm, self.fleet.hosts[self.host])
        self.guests.write("PUT", guest.path("config"), lambda: _is_marked(self.claim, self._look()[1]), **changes)
        settings = self._look()[1]
        if not _is_marked(self.claim, settings):
            raise TaskFailed(f"Proxmox has not put the settings of guest {guest.vmid} in force")
        if _has_token(self.claim, settings):
            self.guests.write(
                "PUT",
                guest.path("config"),
                lambda: not _has_token(self.claim, self._look()[1]),
                digest=settings["digest"],
                delete="description",
            )

    def _look(self) -> tuple[Guest, Json]:
        if found := claimed(self.guests, self.claim):
            return found
        raise NoEffect("vm_changed", f"guest {self.claim.vm_id} vanished while it was being made")

    def _image(self) -> Image:
        copies = copies_of(self.request, self.fleet)
        return next((copy for copy in copies if copy.host == self.host), copies[0])

    def _clone(self) -> tuple[Guest, Json]:
        image = self._image()
        staging = self.vm.staging if image.host != self.host else None
        try:
            self.guests.run(
                "POST",
                path("nodes", image.host, "qemu", image.id, "clone"),
                # Its task is filed under the template, among those of other clones, so look for the VM itself.
                lambda: any(claimed(self.guests, self.claim) for _ in ticks(self.guests.patience)),
                newid=self.claim.vm_id,
                name=self.vm.name,
                description=f"Berth is making this VM ({self.claim.token}).",
                full=True,  # a linked clone on local storage could never be drained
                storage=min(staging.disks) if staging and self.request.storage else self.request.storage,
                format="raw" if staging and self._is_on_lvm(staging) else None,
                target=None if staging or image.host == self.host else self.host,
                pool=self.block.get("pool"),
            )
        except (Refused, TaskFailed) as error:
            # Losing a race for the id has several wordings, so look at who has it.
            if claimed(self.guests, self.claim) is None:
                raise NoEffect(error.code, str(error)) from error
            raise
        return self._look()

    def _is_on_lvm(self, staging: Staging) -> bool:
        """LVM may hold qcow2, but cannot send it while the VM is stopped."""
        rows = self.guests.api.get(path("nodes", staging.host, "storage"))
        return any(row["storage"] in staging.disks and row.get("type") == "lvm" for row in rows)

    def _bring_over(self, guest: Guest, settings: Json) -> None:
        boot = config.boot_disk(settings)
        elsewhere = boot is not None and self.request.storage not in (None, boot.storage)
        storage = self.request.storage if elsewhere else None
        self.guests.run("POST", guest.path("migrate"), target=self.host, targetstorage=storage)
        if (node := self._look()[0].node) != self.host:
            raise BerthError("task_failed", f"the new VM is on {node} after its move to {self.host}")

    def _settings(self, settings: Json) -> Json:
        # The template's own marks came along with the clone, and mean nothing here.
        inherited = tags.split(settings.get("tags"))
        obsolete = ("vcpus", "protection")
        return {
            "sockets": 1,
            "cores": self.vm.cpu // CORE,
            "memory": self.vm.memory,
            "balloon": self.vm.memory if int(settings.get("balloon", 0)) > self.vm.memory else None,
            "tags": with_marks(inherited, Marks(), self.vm.marks, self.claim.vm_id, config.uid(settings)),
            "onboot": self.block.get("onboot"),
            "net0": self._interface(settings),
            "delete": ",".join(key for key in obsolete if key in settings) or None,
            **(self._cloud_init() if any(disk.cloud_init for disk in config.disks(settings)) else {}),
        }

    def _interface(self, settings: Json) -> str | None:
        changes = {key: v for key, v in (("bridge", self.request.network), ("tag", self.block.get("vlan"))) if v}
        options = config.properties(settings.get("net0", "virtio")) | changes
        return ",".join(f"{key}={value}" if key else value for key, value in options.items()) if changes else None

    def _cloud_init(self) -> Json:
        request = self.request
        six = "6" if ":" in (request.address or "") else ""
        gateway = f",gw{six}={request.gateway}" if request.gateway else ""
        return {
            # Never the template's own static address, which every clone would share.
            "ipconfig0": f"ip{six}={request.address}{gateway}" if request.address else "ip=dhcp",
            "sshkeys": quote("\n".join(request.ssh_keys), safe="") or None,  # encoded once more by the form
            "ciuser": self.block.get("user"),
            "nameserver": " ".join(self.block.get("nameservers", ())) or None,
            "searchdomain": self.block.get("search_domain"),
            "cicustom": self.block.get("cicustom"),
        }
