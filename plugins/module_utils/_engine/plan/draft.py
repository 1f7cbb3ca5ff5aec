"""Plans: the steps that change a site, and the blockers that stand in the way."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..formats import verbatim
from ..model import NO_NAMES, Cordon, Fleet, Host, Marks, Names, Obstacle, Size, Vm
from ..model.offer import Hardware
from ..model.policy import Policy

PLAN_VERSION = 1
HOST_ACTIONS = ("cordon", "uncordon", "add_host", "await_host", "update_host", "release_host")
ACTIONS = (*HOST_ACTIONS, "create", "delete", "move", "resize", "stop", "start", "tag")
MODES = ("live", "offline", "restart")
RESIZE_MODES = (*MODES, "pending")
POWER_OFF = "power_off"  # the mode of a stop that the guest is not told of
# Why a plan may move a VM that the task does not name. Another plan may do without any such move.
OPTIONAL_MOVES = ("make_room", "rebalance", "resize")

_NOTED = ("resume", "replace")
_PUBLIC_KEYS = {"source": "from", "target": "to"}


@dataclass(frozen=True, kw_only=True)
class Step:
    id: int = 0
    action: str
    vm: str | None = None
    vm_id: str | None = None
    vm_uid: str | None = None
    host: str | None = None
    source: str | None = None
    target: str | None = None
    mode: str | None = None
    size: Size | None = None
    offer: str | None = None
    zone: str | None = None
    minimum_hours: int | None = field(default=None, compare=False)  # for which the host that it adds is billed
    reason: str | None = None
    after: tuple[int, ...] = ()

    @classmethod
    def on(cls, vm: Vm, action: str, reason: str | None = None) -> Step:
        return cls(action=action, vm=vm.name, vm_id=vm.id, vm_uid=vm.uid, host=vm.host, reason=reason)

    @classmethod
    def stop(cls, vm: Vm, reason: str) -> Step:
        return replace(cls.on(vm, "stop", reason), mode=POWER_OFF if vm.mobility.powers_off else None)

    @classmethod
    def move(cls, vm: Vm, target: str, reason: str, mode: str | None = None) -> Step:
        """A move, in the gentlest mode that reaches the target unless one is given."""
        if mode is None:
            mode = "offline" if not vm.running else "restart" if vm.mobility.restart_reason(target) else "live"
        return cls(
            action="move",
            vm=vm.name,
            vm_id=vm.id,
            vm_uid=vm.uid,
            source=vm.host,
            target=target,
            mode=mode,
            reason=reason,
        )

    @classmethod
    def resize(cls, vm: Vm, size: Size, mode: str, target: str | None = None) -> Step:
        """A VM that is stopped for it can start on another host, as one whose new type its own host lacks must."""
        step = replace(cls.on(vm, "resize"), size=size, mode=mode)
        return replace(step, host=None, source=vm.host, target=target) if target else step

    @classmethod
    def to_get(cls, host: Host) -> Step:
        """What makes a host that is not ready ready."""
        if host.planned and host.purchase:
            offer, hours = host.purchase.offer or host.purchase.pool, (host.hardware or Hardware()).minimum_hours
            return cls(action="add_host", host=host.name, offer=offer, zone=host.zone, minimum_hours=hours)
        return cls(action="await_host", host=host.name)

    @property
    def arrives_on(self) -> str | None:
        return self.host if self.action == "create" else self.target

    @property
    def subject(self) -> tuple[str | None, ...]:
        return _subject(self.vm_id, self.vm, self.host)

    @property
    def finishes_a_move(self) -> bool:
        return self.reason == "resume" and self.action != "create"

    @property
    def is_optional_move(self) -> bool:
        return self.action == "move" and self.reason in OPTIONAL_MOVES

    def as_dict(self) -> dict[str, Any]:
        values = {**vars(self), "size": self.size and self.size.stated(), "after": list(self.after)}
        return {_PUBLIC_KEYS.get(key, key): value for key, value in values.items() if value is not None}

    def describe(self) -> str:
        if self.action == "move":
            return f"{self.vm}: {self.source} -> {self.target} ({self.mode})"
        if self.action == "resize":
            where = f"{self.source} -> {self.target}" if self.target else f"on {self.host}"
            return f"{self.vm}: resize to {self.size}, {where} ({self.mode})"
        if self.action == "add_host":
            term = f", billed for at least {self.minimum_hours} hours" if self.minimum_hours else ""
            return f"{self.host}: add_host ({self.offer}{f' in {self.zone}' if self.zone else ''}){term}"
        if self.mode == POWER_OFF:
            return f"{self.vm}: power off on {self.host}"
        if self.action == "tag" and self.finishes_a_move:
            return f"{self.vm}: close an earlier run's work, which left it on {self.host}"
        note = f" ({self.reason})" if self.reason and (self.action == "tag" or self.reason in _NOTED) else ""
        return f"{self.vm}: {self.action} on {self.host}{note}" if self.vm else f"{self.host}: {self.action}"


@dataclass(frozen=True, kw_only=True)
class Blocker:
    vm: str | None = None
    vm_id: str | None = None
    host: str | None = None
    reason: str
    message: str
    impossible: bool | None = None  # set where it is proved that no moves could make room

    @classmethod
    def on(cls, vm: Vm, obstacle: Obstacle) -> Blocker:
        return cls(
            vm=vm.name,
            vm_id=vm.id if vm.host else None,
            host=vm.host or None,
            reason=obstacle.reason,
            message=f"{vm.name}: {obstacle.message}",
        )

    @property
    def subject(self) -> tuple[str | None, ...]:
        return _subject(self.vm_id, self.vm, self.host)

    def as_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


def _subject(vm_id: str | None, vm: str | None, host: str | None) -> tuple[str | None, ...]:
    """What a step or a blocker is about, so that those of two plans can be matched."""
    return ("vm", vm_id) if vm_id else ("new", vm) if vm else ("host", host)


@dataclass(frozen=True)
class Plan:
    site: str
    steps: tuple[Step, ...] = ()
    blockers: tuple[Blocker, ...] = ()
    site_name: str = ""

    def as_dict(self) -> dict[str, Any]:
        document = {
            "version": PLAN_VERSION,
            "site": self.site,
            **({"site_name": self.site_name} if self.site_name else {}),
            "steps": [step.as_dict() for step in self.steps],
            "blockers": [blocker.as_dict() for blocker in self.blockers],
        }
        return verbatim.with_list(document)


@dataclass(frozen=True)
class Draft:
    """A planner's answer: its steps, and what they mean beyond the little that a plan spells out.

    A saved plan holds no sizes, rules or consents. Those come from the task's own options by way of this
    object, so an edited plan cannot smuggle any in.
    """

    fleet: Fleet
    policy: Policy
    steps: tuple[Step, ...] = ()
    blockers: tuple[Blocker, ...] = ()
    warnings: tuple[str, ...] = ()
    allow: Names = NO_NAMES
    draining: Names = NO_NAMES
    cordon: Cordon = field(default_factory=Cordon)  # what `cordon` steps set; `uncordon` lifts its owner's
    new_vms: Mapping[str, Vm] = field(default_factory=dict)  # by name, for `create` steps
    new_marks: Mapping[str, Marks] = field(default_factory=dict)  # by VM id, for `tag` steps
    new_hosts: Mapping[str, Host] = field(default_factory=dict)  # by name, for `update_host` steps
    serving: Names = NO_NAMES  # the names of the VMs that hosts may have been added for
    new_sizes: Mapping[str, Size] = field(default_factory=dict)  # by VM id, the goals that `resize` steps go towards
    optional_moves: str | None = None  # the one of OPTIONAL_MOVES that the task permits
    max_moves: int | None = None
    to_inspect: Names = NO_NAMES  # the ids of VMs that a better plan may move, once it is known that they can
    left_to_ha: tuple[Vm, ...] = ()
    explanation: Mapping[str, str] = field(default_factory=dict)
    verdicts: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def vm_of(self, step: Step) -> Vm | None:
        return self.fleet.vms.get(step.vm_id) if step.vm_id else self.new_vms.get(step.vm or "")

    def replaced_by(self, step: Step) -> Vm | None:
        """The VM whose replacement this step of a drain creates."""
        new = self.vm_of(step) if step.action == "create" and self.draining else None
        return self.fleet.vms.get(new.marks.replaces or "") if new else None
