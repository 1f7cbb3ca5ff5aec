"""The records that say that a VM is owed the hook after its move, and what became of each such move."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._engine.errors import InputError
from .._engine.formats import fields
from .._engine.goals.scope import Scope
from .._engine.model import Fleet, Vm
from .._engine.model.policy import Policy
from .._providers.common import clock, records
from .._providers.interface import Provider, Records
from .survey import survey

_KEYS: Mapping[str, fields.Reader[Any]] = {
    **dict.fromkeys(("name", "id", "uid", "host", "to", "mode", "for_host", "owner", "controller"), fields.text),
    "action": fields.choice(("move", "stop", "start", "replace")),
    "outcome": fields.choice(("failed", "cancelled")),
    "since": fields.integer(),
}
_REQUIRED = ("name", "id", "host", "action")


@dataclass(frozen=True)
class Debt:
    """A step on a VM, from before its first hook until its second has passed."""

    name: str
    id: str
    host: str
    action: str
    uid: str | None = None
    to: str | None = None
    mode: str | None = None
    for_host: str | None = None  # the host that the hooks are told of
    owner: str | None = None
    controller: str | None = None
    outcome: str | None = None  # only if its run lived to see that the step did not succeed
    since: int = 0


def read_debt(value: object, path: str) -> Debt:
    return Debt(**fields.record(value, path, _KEYS, required=_REQUIRED))


def owe(site: Records, debt: Debt) -> str:
    """Returns the record's token. A name is never used twice, which a provider may refuse for a while."""
    token = secrets.token_hex(8)
    content = {key: value for key, value in vars(debt).items() if value is not None}
    site.create(records.OWED + token, content | {"since": debt.since or int(clock.wall())})
    return token


def settle(site: Records, token: str) -> None:
    site.delete(records.OWED + token)


def debts_in(listed: Mapping[str, Mapping[str, Any]]) -> dict[str, Debt]:
    """By token."""
    found = {}
    for name in (name for name in listed if name.startswith(records.OWED)):
        try:
            found[name.removeprefix(records.OWED)] = read_debt(listed[name], name)
        except InputError:
            raise records.unreadable(f"record {name}") from None
    return found


def owed_hooks(provider: Provider, policy: Policy) -> list[dict[str, Any]]:
    """Each debt with how its step ended, the oldest first. The site is read only if there is one."""
    if not (debts := debts_in(provider.records().list())):
        return []
    ids = frozenset(debt.id for debt in debts.values())
    scope = Scope(references=ids.union(debt.name for debt in debts.values()), gentle=True, untied=True)
    fleet = survey(provider, policy, scope, lambda fleet: [fleet.vms[id] for id in ids & fleet.vms.keys()]).fleet
    ordered = sorted(debts.items(), key=lambda pair: (pair[1].since, pair[1].name, pair[0]))
    return [{**vars(debt), "token": token, "site": fleet.site, **_state(fleet, debt)} for token, debt in ordered]


def _state(fleet: Fleet, debt: Debt) -> dict[str, Any]:
    vm = fleet.vms.get(debt.id)
    if vm is None or (debt.uid and vm.uid not in (None, debt.uid)):
        return {"outcome": "deleted", "now_on": None, "running": False, "moving": False, "settled": True}
    # A VM that a run left stopped in the middle of its restart is started by the next run on its hosts.
    halfway = vm.unfinished is not None and vm.unfinished.mode == "restart" and not vm.running
    return {
        "outcome": "done" if _is_done(debt, vm) and not halfway else debt.outcome or "cancelled",
        "now_on": vm.host,
        "running": vm.running,
        "moving": fleet.hosts[vm.host].online and vm.mobility.migrating,
        "settled": fleet.hosts[vm.host].online and not (halfway or vm.mobility.migrating),
    }


def _is_done(debt: Debt, vm: Vm) -> bool:
    """A replacement is done only once the old VM is gone, and its hook has passed before that."""
    if debt.action == "move":
        return vm.host == debt.to if debt.to else vm.host != debt.host
    return debt.action != "replace" and vm.running == (debt.action == "start")
