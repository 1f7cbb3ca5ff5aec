"""Intents: a record made before each creation, move, restart or allocation, since those can outlive their run."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._engine.errors import BerthError, InputError
from .._engine.formats import fields, verbatim
from .._engine.formats.shared_keys import read_rules
from .._engine.model import NO_RULES, Fleet, Host, Marks, Mobility, Rules, Unfinished, Vm
from .._engine.steps import MODES, AddHost
from .._providers.interface import STAND_IN, Claim, Provider

_PREFIX = "intent-"


@dataclass(frozen=True)
class Intent:
    action: str
    name: str
    vm_id: str
    host: str
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    vm_uid: str | None = None
    mode: str | None = None
    cpu: int = 0
    memory: int = 0
    instance_type: str | None = None
    boot_disk: int | None = None
    disks: Mapping[str, int] = field(default_factory=dict)
    rules: Rules = NO_RULES
    replaces: str | None = None
    awaits: str | None = None

    @classmethod
    def to_create(cls, vm: Vm, vm_id: str, host: str) -> Intent:
        sizes: dict[str, Any] = {"cpu": vm.cpu, "memory": vm.memory, "boot_disk": vm.boot_disk, "disks": vm.disks}
        sizes["instance_type"] = vm.instance_type
        rules = vm.marks.rules.plus(vm.implied)
        return cls(
            "create", vm.name, vm_id, host, rules=rules, replaces=vm.marks.replaces, awaits=vm.marks.awaits, **sizes
        )

    @classmethod
    def to_move(cls, vm: Vm, host: str, mode: str) -> Intent:
        return cls("move", vm.name, vm.id, host, vm_uid=vm.uid, mode=mode)

    @classmethod
    def to_resize(cls, vm: Vm, host: str, mode: str) -> Intent:
        return replace(cls.to_move(vm, host, mode), action="resize")

    @classmethod
    def to_add(cls, step: AddHost, host: Host) -> Intent:
        """It names the offer, the kind of host and the zone."""
        return cls("add_host", step.offer, host.hardware.kind if host.hardware else "", host.zone or "")

    def orders_the_same(self, other: Intent) -> bool:
        return replace(self, token="") == replace(other, token="")

    def overtaken_in(self, fleet: Fleet) -> bool:
        """Whether another run has made this VM, which it does if a stalled run's intent lands too late to be seen."""
        return not self.replaces and any(vm.owned for vm in fleet.named(self.name))

    @property
    def record_name(self) -> str:
        return _PREFIX + self.token

    @property
    def content(self) -> dict[str, Any]:
        values = {**vars(self), "disks": dict(self.disks), "rules": self.rules.stated()}
        return {key: value for key, value in values.items() if value}

    @property
    def claim(self) -> Claim:
        return Claim(self.name, self.vm_id, self.token, self.host, self.cpu, self.memory)


def _disks(value: object, path: str) -> dict[str, int]:
    """Unlike a name that a user writes, a storage's may be empty here: that stands for any."""
    if not isinstance(value, Mapping):
        raise fields.refuse(value, path, "a dictionary")
    return {str(name): fields.integer()(size, f"{path}.{name}") for name, size in value.items()}


_KEYS: Mapping[str, fields.Reader[Any]] = {
    "action": fields.choice(("create", "move", "resize", "add_host")),
    "mode": fields.choice(MODES),
    **dict.fromkeys(("name", "vm_id", "vm_uid", "host", "token", "instance_type", "replaces", "awaits"), fields.name),
    **dict.fromkeys(("cpu", "memory", "boot_disk"), fields.integer()),
    "disks": _disks,
    "rules": read_rules,
}


@verbatim.stored
def _read(value: object, path: str) -> Intent:
    return Intent(**fields.record(value, path, _KEYS, required=("action", "name", "vm_id", "host", "token")))


def intents_in(records: Mapping[str, Mapping[str, Any]]) -> list[Intent]:
    try:
        named = sorted(name for name in records if name.startswith(_PREFIX))
        return [_read(records[name], name) for name in named]
    except InputError as error:
        raise BerthError("bad_marks", f"a record on the provider cannot be read: {error}") from None


def has_id(vm: Vm) -> bool:
    """Whether the provider knows the VM under its `id`."""
    return not vm.id.startswith((STAND_IN, "new:"))


@dataclass(frozen=True)
class Pending:
    """The intents on a site, matched with its VMs."""

    by_vm: dict[str, Intent]
    void: list[Intent]  # nothing is left to do for them, once it is certain that their run is over
    orders: list[Intent]  # for hosts, whether or not they have come
    unanswered: list[Intent]  # those for which no host is listed

    @classmethod
    def match(cls, intents: Sequence[Intent], fleet: Fleet, provider: Provider) -> Pending:
        orders = [intent for intent in intents if intent.action == "add_host"]
        bought = {host.purchase.token for host in fleet.hosts.values() if host.purchase}
        by_vm, void = {}, [order for order in orders if order.token in bought]
        for intent in (intent for intent in intents if intent not in orders):
            vm = fleet.vms.get(intent.vm_id)
            if intent.host not in fleet.hosts and intent.mode == "restart" and vm and vm.uid in (None, intent.vm_uid):
                by_vm[vm.id] = replace(intent, host=vm.host)  # its target is gone, and it may still be owed a start
            elif intent.host not in fleet.hosts:
                void.append(intent)
            elif intent.action == "create":
                held = provider.locate(intent.claim)
                if held not in fleet.vms and intent.overtaken_in(fleet):
                    void.append(intent)
                    continue
                by_vm[held or intent.claim.stand_in] = intent
                vm = fleet.vms.get(held or "")
                finished = vm is not None and vm.owned and vm.running  # starting it is the last thing done
                void += [intent] if finished or not held else []
            elif vm and vm.uid in (None, intent.vm_uid):
                by_vm[vm.id] = intent
            else:
                void.append(intent)
        return cls(by_vm, void, orders, [order for order in orders if order.token not in bought])

    @property
    def strays(self) -> list[Intent]:
        """The void intents that no VM stands for, so that no plan has a step for them."""
        return [intent for intent in self.void if intent not in self.by_vm.values()]

    @property
    def unseen(self) -> bool:
        """Whether something was asked for that the provider does not list."""
        stand_ins = (intent for id, intent in self.by_vm.items() if id.startswith(STAND_IN))
        return bool(self.unanswered) or any(intent not in self.void for intent in stand_ins)

    def laid_over(self, fleet: Fleet) -> Fleet:
        """The fleet with the room that unfinished work holds."""
        return fleet.with_vms(_unfinished(fleet, id, intent) for id, intent in self.by_vm.items())


def _unfinished(fleet: Fleet, vm_id: str, intent: Intent) -> Vm:
    unfinished = Unfinished(intent.action, intent.host, intent.mode)
    if intent.action != "create":
        return replace(fleet.vms[vm_id], unfinished=unfinished)
    listed = fleet.vms.get(vm_id)
    if listed and listed.owned:
        return replace(listed, disks={}, boot_disk=intent.boot_disk, unfinished=replace(unfinished, host=listed.host))
    # Whatever the provider lists so far has the template's size, and may still be on the template's host.
    running = listed is not None and listed.running
    host = listed.host if listed and running else intent.host
    return Vm(
        id=vm_id,
        name=intent.name,
        host=host,
        cpu=intent.cpu,
        memory=intent.memory,
        instance_type=intent.instance_type,
        disks={} if listed and listed.disks else intent.disks,
        boot_disk=intent.boot_disk,
        running=running,
        marks=Marks(name=intent.name, rules=intent.rules, replaces=intent.replaces, awaits=intent.awaits),
        mobility=Mobility("none"),
        unfinished=replace(unfinished, host=host),
    )
