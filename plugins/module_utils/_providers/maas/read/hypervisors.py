"""Live power queries, which are the one harmless way to make MAAS talk to a hypervisor.

The power state in a listing is the last that MAAS recorded, and can be minutes old.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

from ...._engine.errors import BerthError
from ...._engine.model import Names
from ...common.waiting import ticks
from ...interface import Json
from .. import capi
from ..client import Api
from ..marks import Stored
from ..replies import QueryFailed, Refused, passing
from . import machines
from .listing import Listing, machines_by

# The seconds for which a hypervisor is waited for. LXD takes a while to come up after its host has.
_LONGEST_SILENCE = 60.0
_AT_ONCE = 8
_TRIES = 2  # for a query that only informs a plan
_WITNESSES = 3  # the VMs that are asked about before their host counts as silent
_QUERY_FAILED = "Failed to query node's BMC"
# The drivers' words for a VM that the hypervisor was asked for, and does not have.
_NO_SUCH_VM = re.compile(r"LXD VM \S+ not found|Failed to get domain")


@dataclass(frozen=True)
class Answer:
    state: str  # on, off, error, or unknown where MAAS will not ask
    cause: str = ""  # of an error

    @property
    def vm_is_missing(self) -> bool:
        return bool(_NO_SUCH_VM.search(self.cause))

    @property
    def from_hypervisor(self) -> bool:
        return self.state in ("on", "off") or self.vm_is_missing


def ask(api: Api, system_id: str, patiently: bool = True) -> Answer:
    """MAAS also puts the answer on record."""
    try:
        state = (api.get if patiently else api.get_once)(f"machines/{system_id}/", op="query_power_state")["state"]
    except QueryFailed as error:  # from 3.5 on
        return Answer("error", error.cause)
    except Refused as error:
        if error.status not in (400, 403, 404):
            raise
        return Answer("unknown")
    return Answer(state, _logged_cause(api, system_id) if state == "error" else "")


def _logged_cause(api: Api, system_id: str) -> str:
    """Until 3.4 the reply only says `error`, and the driver's words go to the machine's events."""
    try:
        events = api.get("events/", op="query", id=system_id, level="WARNING", limit=5)["events"]
    except Refused:
        events = []
    causes = (api.quoted(event["description"]) for event in events if event["type"] == _QUERY_FAILED)
    return next(causes, "its power query failed")


def await_answer(api: Api, system_id: str, timeout: float, consequence: str) -> Answer:
    """Asks until the hypervisor can be reached. `consequence` ends the error if it never can."""
    answer = Answer("error")
    for _ in ticks(min(timeout, _LONGEST_SILENCE)):
        answer = ask(api, system_id)
        if answer.state != "error" or answer.vm_is_missing:
            return answer
    raise BerthError("unreachable", f"MAAS cannot reach its hypervisor ({answer.cause}), so {consequence}")


class Probes:
    """The queries behind one read of a site."""

    def __init__(self, api: Api, listing: Listing) -> None:
        self._api = api
        self._listing = listing

    def correct_power_states(self, hosts: Names, online: Names) -> None:
        """Replaces the recorded states on which a drain of these hosts would go wrong, if they were old.

        Those are of their VMs that are not on record as running, and of the members that their control planes have
        elsewhere. A VM that a hook has just shut down keeps its record, so that the drain marks it for a restore.
        """
        vms = [one for one in self._listing.vms if one["pod"]["name"] in online]
        planes = {_plane_of(one) for one in vms if one["pod"]["name"] in hosts} - {None}
        asked = {
            one["system_id"]: one
            for one in vms
            if (one["power_state"] != "on" if one["pod"]["name"] in hosts else _plane_of(one) in planes)
        }
        for id, answer in _side_by_side(self._ask, asked).items():
            if answer.from_hypervisor:
                asked[id]["power_state"] = "off" if answer.vm_is_missing else answer.state
            elif answer.state == "error" and not self._was_seen_to_stop(asked[id]):
                asked[id]["power_state"] = "error"

    def _was_seen_to_stop(self, machine: Json) -> bool:
        """Its drained host may be rebooting. The mark alone proves nothing, since it is written before the stop."""
        marks = (self._listing.record_of(machine) or Stored()).marks
        return bool(machine["power_state"] == "off" and marks.stopped_for == machine["pod"]["name"])

    def of_hosts(self, names: Iterable[str]) -> dict[str, Answer]:
        """Whether each VM host answers about a VM of its own. For one that has none, that is unknown."""
        return _side_by_side(self._of_host, names)

    def _of_host(self, name: str) -> Answer:
        answer = Answer("unknown")
        for machine in self._witnesses(self._listing.hosts_by_name[name]):
            if (answer := self._ask(machine["system_id"])).from_hypervisor:
                break
        return answer

    def _witnesses(self, host: Json) -> list[Json]:
        def on_it(found: Iterable[Json]) -> list[Json]:
            return list(islice((one for one in found if (one.get("pod") or {}).get("id") == host["id"]), _WITNESSES))

        names = [guest["identifier"] for guest in self._listing.guests_on(host) if guest["machine_id"] is not None]
        if (listed := on_it(self._listing.vms)) or not names:
            return listed
        # Most machines keep the name of their VM, which spares a listing of the whole host.
        named = on_it(machines_by(self._api, "hostname", names[:_WITNESSES]).values())
        return named or on_it(self._api.get("machines/", pod=host["name"]))

    def _ask(self, system_id: str) -> Answer:
        """Where MAAS itself gives no answer, its records are all that there is to go by."""
        answer = Answer("unknown")
        for _ in range(_TRIES):
            try:
                answer = ask(self._api, system_id, patiently=False)
            except BerthError as error:
                if not passing(error):
                    raise
            if answer.from_hypervisor:
                break
        return answer


def _plane_of(machine: Json) -> str | None:
    return capi.cluster_of(machines.tags_of(machine), ())


def _side_by_side(question: Callable[[str], Answer], subjects: Iterable[str]) -> dict[str, Answer]:
    """A hypervisor that is down keeps each query waiting."""
    ordered = sorted(subjects)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return dict(zip(ordered, pool.map(question, ordered), strict=True))
