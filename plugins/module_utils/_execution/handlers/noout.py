"""Sets and clears Ceph's noout flag on behalf of an owner.

The flag does not say who set it, so each owner that wants it has a record (docs/marks.md). A record is made before the
flag is set and deleted after it is cleared, so a run that dies leaves no flag that Berth cannot account for.
"""

from __future__ import annotations

from ..._engine.errors import certain
from ..._engine.steps import SwitchNoout
from ..._providers.common.records import noout_name
from .work import Work


def switch(work: Work, step: SwitchNoout) -> None:
    before, after = step.before, step.outcome
    for owner in sorted(after.owners - before.owners):
        work.records.create(noout_name(owner), {"owner": owner})
    if after.on != before.on:
        certain(work.set_noout)(after.on)
    for owner in sorted(before.owners - after.owners):
        work.records.delete(noout_name(owner))
