"""Whether the tags that a plan writes fit within AWS's limits, checked before any of them is written."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ...._engine.model import Fleet, Host, Marks
from ...._engine.plan.draft import Draft
from ...._engine.steps import AddHost, CordonHost, Step, UpdateHost, VmStep
from ...common.records import cordon_record
from ...interface import Json
from .. import tags
from ..marks import PAUSED, cordon_key, marks_record, write_record
from ..read.listing import Listing


def faults(draft: Draft, steps: Sequence[Step], listing: Listing) -> Iterator[str]:
    for step in steps:
        host, vm = draft.fleet.hosts.get(step.host or ""), draft.fleet.vms.get(step.vm_id or "")
        if host and isinstance(step, AddHost | UpdateHost):
            yield from _of_new_tags(draft.new_hosts.get(host.name, host), draft.fleet)
        elif host and isinstance(step, CordonHost) and host.name in listing.hosts:
            if cordon := step.host_after(draft, host).cordon_of(draft.cordon.owner):
                record = write_record(cordon_key(cordon.owner), cordon_record(host.name, cordon))
                record |= {PAUSED: ""} if host.settings.get("auto_placement") else {}
                yield from _overflow(host.name, listing.hosts[host.name], record)
        elif (
            isinstance(step, VmStep)
            and vm
            and vm.id in listing.instances
            and (marks := step.marks_after(draft, vm)) not in (vm.marks, Marks())
        ):
            wanted = tags.pairs(marks.tags) | marks_record(marks, vm.id)
            dropped = tags.pairs(vm.marks.tags).keys() - wanted.keys()
            yield from _overflow(vm.name, listing.instances[vm.id], wanted, len(dropped))


def _of_new_tags(host: Host, fleet: Fleet) -> Iterator[str]:
    had = frozenset() if host.planned else fleet.hosts[host.name].tags
    return (f"tags of {host.label or host.name}: {fault}" for fault in tags.faults(host.tags - had))


def _overflow(name: str, resource: Json, wanted: Mapping[str, str], dropped: int = 0) -> Iterator[str]:
    """AWS does not count its own tags."""
    needed = sum(not key.startswith("aws:") for key in tags.of(resource).keys() | wanted.keys()) - dropped
    if needed > tags.MOST_TAGS:
        problem = f"with Berth's they would come to {needed}, and AWS allows {tags.MOST_TAGS}"
        yield f"tags of {name}: {problem}; remove {needed - tags.MOST_TAGS}"
