"""The work of the module owed_hooks."""

from __future__ import annotations

from collections.abc import Sequence

from ..._engine.formats import fields
from ..._execution.owed import Debt, owe, owed_hooks, read_debt, settle
from ..._providers.interface import HasLocks
from ..call import Call
from ..results import shortened


def keep_accounts(call: Call) -> None:
    policy = call.policy
    debts = fields.items(read_debt)(call.options["owe"] or [], "owe")
    paid = fields.names(call.listed("paid"), "paid")
    if call.options["owe"] is None and call.options["paid"] is None:
        owed = owed_hooks(call.provider, policy)
        lines = [f"{one['name']} is owed its hook: its {one['action']} is {one['outcome']}" for one in owed]
        call.result |= {"owed": owed, "summary": "\n".join(shortened(lines)) or "No hook is owed."}
        return
    locked = _locks(call, debts) if call.options["unless_locked"] else {}
    debts = () if locked else debts
    site = call.provider.records()
    call.result |= {"changed": bool(debts or paid), "locked": locked, "tokens": []}
    call.result["summary"] = f"Owed: {len(debts)}, paid: {len(paid)}"
    if not call.check_mode:
        # The new records come first, since one of them may take an old one's place.
        call.result["tokens"] = [owe(site, debt) for debt in debts]
        for token in sorted(paid):
            settle(site, token)


def _locks(call: Call, debts: Sequence[Debt]) -> dict[str, str]:
    if not isinstance(provider := call.provider, HasLocks):
        return {}
    return {debt.name: lock for debt in debts if (lock := provider.lock_on(debt.id, debt.host))}
