"""Takes composed VMs through commissioning and deployment, side by side, with one request a round for all of them.

Each round acts on the status that it has just read, so any run can take a VM on from wherever another left it.
"""

from __future__ import annotations

import base64
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ...._engine.errors import BerthError
from ...._engine.model.request import Request
from ...common.failures import Unclear, Unreachable
from ...common.redaction import hidden, in_user_data
from ...common.waiting import ticks, timed_out
from ...interface import Booted, Json
from ..client import Api
from ..read import machines
from ..read.listing import Listing, machines_by
from ..replies import Refused, passing

_LONGEST_PAUSE = 10.0
_TRIES = 5  # for one write
_LONGEST_OUTAGE = 300.0  # a deployment outlasts a restart of MAAS

# What gives a VM a new start, if an earlier run left it in this status.
_NEW_START = {
    "Failed commissioning": "commission",
    "Failed deployment": "release",
    "Releasing failed": "release",
    "Failed disk erasing": "release",
}
# An administrator's key could deploy or release these over their owner's head.
_IN_ITS_OWNERS_HANDS = ("Allocated", "Failed deployment")


def boot(
    api: Api, requests: Mapping[str, Request], listing: Listing, timeout: float, warnings: list[str]
) -> Iterator[Booted]:
    """Only a failure that was there when the plan was made gets a new start."""
    failed = {id for id, machine in listing.machines.items() if machine["status_name"] in _NEW_START}
    waiting = {id: _Boot(api, id, request, id in failed, warnings) for id, request in requests.items()}
    for found in _polls(api, waiting, timeout):
        for id, one in list(waiting.items()):
            try:
                if one.advance(listing.same(id, found.get(id))):
                    yield waiting.pop(id).id, None
            except BerthError as error:
                yield waiting.pop(id).id, error
        if not waiting:
            return
    for id, one in waiting.items():
        yield id, timed_out(timeout, f"its deployment (MAAS says {one.status})")


def _polls(api: Api, ids: Collection[str], timeout: float) -> Iterator[dict[str, Json]]:
    answered = 0.0
    for spent in ticks(timeout, _LONGEST_PAUSE):
        try:
            found, answered = machines_by(api, "id", ids), spent
        except BerthError as error:
            if not passing(error) or spent >= min(answered + _LONGEST_OUTAGE, timeout):
                raise
        else:
            yield found


class _Boot:
    def __init__(self, api: Api, id: str, request: Request, owed_a_start: bool, warnings: list[str]) -> None:
        self.id = id
        self._status = "nothing"
        self._api = api
        self._request = request
        self._warnings = warnings
        self._owed_a_start = owed_a_start
        self._sent: Counter[str] = Counter()

    @property
    def status(self) -> str:
        return self._api.quoted(self._status, in_user_data(self._request.user_data))

    def advance(self, machine: Json) -> bool:
        """Does what the machine's status calls for. True once it is deployed."""
        status, self._status = machine["status_name"], machines.status_of(machine)
        if machines.is_deployed(machine):
            return True
        if machine["owner"] not in (None, self._api.user["username"]) and status in _IN_ITS_OWNERS_HANDS:
            raise BerthError("vm_changed", f"{machine['owner']} has allocated machine {self.id}; release it in MAAS")
        if status in _NEW_START and self._owed_a_start:
            self._warnings.append(f"{self._request.name} was left as {self.status}, and got a new start")
            self._owed_a_start = not self._send(_NEW_START[status])
            return False
        self._owed_a_start = False
        if status == "New":
            self._send("commission")
        elif status == "Ready" and self._api.allocates_safely:
            self._send("allocate", system_id=self.id)  # without `system_id`, MAAS composes a VM of its own choice
        elif status in ("Ready", "Allocated"):
            self._deploy()
        elif status not in machines.PASSING:
            advice = "" if status in _NEW_START else ", and make it Ready or delete it"
            raise BerthError("task_failed", f"MAAS says {self.status}. See the logs of machine {self.id}{advice}")
        return False

    def _deploy(self) -> None:
        text = self._request.user_data
        self._send(
            "deploy",
            distro_series=self._request.image,
            hwe_kernel=self._request.blocks.get("maas", {}).get("hwe_kernel"),
            user_data=text and base64.b64encode(text.encode()).decode(),
        )

    def _send(self, op: str, **form: Any) -> bool:
        """False if it is not known to have worked. The next round reads the status before it tries again."""
        self._sent[op] += 1
        try:
            self._api.write("POST", "machines/" if op == "allocate" else f"machines/{self.id}/", None, op, **form)
        except (Refused, Unclear, Unreachable) as error:
            # Another run may have got there first. That is a 409, but for commission, which says it with a 400.
            final = isinstance(error, Refused) and error.status != (400 if op == "commission" else 409)
            if final or self._sent[op] >= _TRIES:
                raise BerthError(error.code, hidden(str(error), in_user_data(self._request.user_data))) from None
            return False
        return True
