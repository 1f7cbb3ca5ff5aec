"""Composes a VM, and knows it again by its claim until it carries marks."""

from __future__ import annotations

import re
import time

from ..._engine.errors import BerthError, InputError, suggest
from ..._engine.model import ANY_STORAGE, Fleet, Vm
from ..._engine.request import Request
from ..._engine.sizes import CORE
from ..base import Claim, Guard, Json
from ..failures import NoEffect, Unclear, Unreachable
from ..waiting import ticks
from . import machines
from .answers import Refused, passing
from .api import Api
from .listing import Listing, machines_by, node_id

# What a 503 says when the request was turned down before any VM was made.
_TURNED_DOWN = ("overcommit ratio", "Not enough s", "Unable to connect to any rack controller")
# What it says when MAAS has given up. After any other unclear reply, it may still be at work.
_GIVEN_UP = "Unable to compose"
# MAAS waits 120 s for a hypervisor.
_SECONDS_TO_APPEAR = 130


def proves(claim: Claim, machine: Json, listing: Listing) -> bool:
    """Compose takes no tags and no note, so all else about the machine must be as the claim says."""
    if stored := listing.record_of(machine):
        return stored.composed and stored.marks.name == claim.name
    there = (machine.get("pod") or {}).get("name") == claim.host
    alike = machines.size_of(machine, listing) == (claim.cpu, claim.memory)
    return there and alike and machine["status_name"] in machines.UNUSED


def name_taken(machine: Json) -> NoEffect:
    where = f" on {machine['pod']['name']}" if machine.get("pod") else ""
    return NoEffect(
        "name_taken",
        f"MAAS already has a machine named {machine['hostname']} (id {machine['system_id']}{where}), "
        "which Berth did not make for this entry. Use another name",
    )


def unrecorded(claim: Claim) -> str:
    return f"MAAS has no record of {claim.vm_id}; if {claim.host} has the VM, delete it there"


def domain_id(api: Api, request: Request) -> int | None:
    name = request.blocks.get("maas", {}).get("domain")
    known = {domain["name"]: domain["id"] for domain in api.get("domains/")} if name else {}
    if name and name not in known:
        raise InputError(f"{request.path}.maas.domain: no domain is named '{name}'; {suggest(name, known)}")
    return known.get(name)


class Composer:
    def __init__(self, api: Api, guard: Guard, listing: Listing, timeout: float) -> None:
        self._api = api
        self._seconds_to_appear = min(timeout, _SECONDS_TO_APPEAR)
        self._guard = guard
        self._listing = listing

    def find(self, claim: Claim) -> str | None:
        """The claimed machine's id. Somebody else's machine of that name is an error."""
        for machine in machines_by(self._api, "hostname", [claim.vm_id]).values():
            if not proves(claim, machine, self._listing):
                raise name_taken(machine)
            return str(machine["system_id"])
        return None

    def left_earlier(self, claim: Claim) -> str | None:
        """The machine that another run's request has made. For a claim of this run, any of that name is a stranger."""
        if claim in self._listing.claims:
            return self.find(claim)
        for machine in machines_by(self._api, "hostname", [claim.vm_id]).values():
            raise name_taken(machine)
        return None

    def compose(self, claim: Claim, request: Request, vm: Vm, fleet: Fleet) -> str:
        host = self._listing.hosts_by_name[claim.host]
        form = self._form(claim, request, vm, fleet)
        deadline = time.monotonic() + self._seconds_to_appear
        try:
            return str(self._api.write("POST", f"vm-hosts/{host['id']}/", self._guard, "compose", **form)["system_id"])
        except Unclear as error:
            return self._after_unclear(claim, error.problem, deadline)
        except (Refused, Unreachable) as error:
            if isinstance(error, Refused) and error.collided:  # the hypervisor has no part in the rollback
                return self._after_unclear(claim, str(error), time.monotonic())
            return self._after_refusal(claim, error)

    def _after_refusal(self, claim: Claim, error: Refused | Unreachable) -> str:
        if found := self.left_earlier(claim):  # its request has just got through
            return found
        inherited = claim in self._listing.claims  # so the host may have a VM, whatever became of this request
        if inherited and passing(error):
            raise error
        taken = isinstance(error, Refused) and "already exists" in error.text
        # MAAS looks at a wanted address only after the hypervisor has made the VM, and answers 404 if it is taken.
        late = isinstance(error, Refused) and error.status == 404
        note = f". {unrecorded(claim)}" if (late or inherited) and not taken else ""
        raise NoEffect("name_taken" if taken else error.code, f"{error}{note}") from None

    def _after_unclear(self, claim: Claim, problem: str, deadline: float) -> str:
        """The request is not sent again: the hypervisor may have made the VM, whatever MAAS has recorded."""
        if any(text in problem for text in _TURNED_DOWN):
            raise NoEffect("api_error", problem)
        try:
            for _ in ticks(0 if _GIVEN_UP in problem else deadline - time.monotonic()):
                if found := self.find(claim):
                    return found
        except (Refused, Unreachable) as error:
            raise Unclear(f"{problem}, and then {error}") from None
        raise BerthError(
            "unclear_reply",
            f"{problem}. MAAS has no record of {claim.vm_id}, but {claim.host} may have the VM. "
            "If it does, delete it there. A rerun tries that host again, if it is in service",
        )

    def _form(self, claim: Claim, request: Request, vm: Vm, fleet: Fleet) -> Json:
        host = self._listing.hosts_by_name[claim.host]
        pool = fleet.storage(request.storage or ANY_STORAGE, claim.host)
        if pool is None:
            raise NoEffect("api_error", f"{claim.host} has no storage pool '{request.storage}'")
        if re.search(r"[,()]", pool.name):  # it would be read as several pools, or as further disks
            raise NoEffect("api_error", f"compose cannot name the storage pool '{pool.name}'; give another `storage`")
        return {
            "hostname": claim.vm_id,
            "cores": vm.cpu // CORE,
            "memory": vm.memory,
            "storage": f"root:{_gigabytes(vm.boot_disk or 0)}({pool.name})",
            "zone": host["zone"]["id"],  # without it the VM lands in the default zone
            "pool": (host.get("pool") or {}).get("id"),
            "domain": domain_id(self._api, request),
            "interfaces": request.blocks.get("maas", {}).get("interfaces") or self._interface(request, host),
        }

    def _interface(self, request: Request, host: Json) -> str | None:
        subnets = machines.subnets_of(self._listing.nodes.get(node_id(host) or "", {}))
        cidr = next((subnet["cidr"] for subnet in subnets if subnet["name"] == request.network), request.network)
        wanted = [f"{key}={value}" for key, value in (("subnet_cidr", cidr), ("ip", request.ip)) if value]
        return f"eth0:{','.join(wanted)}" if wanted else None


def _gigabytes(mib: int) -> str:
    """MAAS multiplies a float by 10^9 and rounds down. The extra half byte makes that come out exact."""
    whole, part = divmod(mib * machines.MIB, 10**9)
    return f"{whole}.{part:09d}5"
