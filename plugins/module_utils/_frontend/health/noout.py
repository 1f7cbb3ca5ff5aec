"""Sets and clears Ceph's noout flag on behalf of an owner.

The flag does not say who set it, so each owner that wants it has a record (docs/marks.md). A record is made before the
flag is set and deleted after it is cleared, so a run that dies leaves no flag that Berth cannot account for. Both
happen under the lease, or two owners could each leave the flag to the other.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..._providers.common import records
from ..._providers.health import Ceph
from ..._providers.interface import Records


def holders(site: Records) -> frozenset[str]:
    """The owners for whom Berth has set the flag."""
    found = ((name, content) for name, content in site.list().items() if name.startswith(records.NOOUT))
    return frozenset(records.read_noout(content, f"record {name}") for name, content in found)


@dataclass(frozen=True)
class Noout:
    on: bool
    owners: frozenset[str]

    @classmethod
    def read(cls, ceph: Ceph, site: Records) -> Noout:
        return cls(ceph.noout(), holders(site))

    def after(self, owner: str, wanted: bool) -> Noout:
        if self.on and not self.owners:  # somebody else's
            return self
        # Whoever cleared the flag by hand ended every hold on it.
        owners = self.owners if self.on else frozenset()
        owners = owners | {owner} if wanted else owners - {owner}
        return Noout(bool(owners), owners)

    def describe(self) -> str:
        if not self.on:
            return "noout is not set"
        return f"noout is set for {', '.join(sorted(self.owners))}" if self.owners else "noout is set, but not by Berth"


def switch(ceph: Ceph, site: Records, before: Noout, after: Noout, guard: Callable[[], None]) -> None:
    for owner in sorted(after.owners - before.owners):
        site.create(records.noout_name(owner), {"owner": owner})
    if after.on != before.on:
        ceph.set_noout(after.on, guard)
    for owner in sorted(before.owners - after.owners):
        site.delete(records.noout_name(owner))
