"""The work of the module site_status."""

from __future__ import annotations

from ..._engine.analysis.unmatched import Stakes
from ..._engine.goals.scope import Scope
from ..._execution.survey import survey
from ..call import Call
from ..name_checks import check_names
from ..results import shortened
from ..status.items import Site
from ..status.sections import SECTIONS

_NOTHING = "Every host is in service, every VM is at home, and nothing is owed or left over."


def describe_status(call: Call) -> None:
    policy = call.policy
    fleet = survey(call.provider, policy, Scope(everything=True)).fleet
    check_names(call, fleet, stakes=Stakes.NONE)  # a policy that names a host which has left must not hide that
    site = Site(fleet, policy, call.provider)
    status, lines = {}, []
    for section in SECTIONS:
        items = [{**one.facts, "message": call.voice.presentable(one.message)} for one in section.items(site)]
        status[section.key] = items
        if items:
            lines += [f"{section.title}:", *(f"  {line}" for line in shortened([one["message"] for one in items]))]
    call.result |= {"status": status, "summary": "\n".join([fleet.site_name or fleet.site, *(lines or [_NOTHING])])}
