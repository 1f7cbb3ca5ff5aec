"""Allocates, changes and releases Dedicated Hosts. Each is billed from the second that it is allocated."""

from __future__ import annotations

from dataclasses import replace
from datetime import UTC, timedelta

from ..._engine.errors import BerthError
from ..._engine.market import Purchase
from ..._engine.model import Host
from ..failures import IdTaken, NoEffect, SoldOut, Unclear, Unreachable
from ..waiting import ticks
from . import hosts, room, tags
from .api import Api, Guard, Json, Refused
from .listing import RELEASED, await_reading, read_host, read_hosts
from .tagging import Tagger

_SECONDS_TO_APPEAR = 120
_SECONDS_AFTER_UNCLEAR = 10
_LEAST_MAC_TENURE = timedelta(hours=24)


class AwsMarket:
    """`bought` gets the id of each new host, so that no later read of this run can pass over it."""

    def __init__(self, api: Api, bought: set[str], guard: Guard, timeout: float) -> None:
        self._api = api
        self._bought = bought
        self._guard = guard
        self._timeout = timeout
        self._tagger = Tagger(api, guard, timeout)

    def allocate(self, host: Host, token: str) -> str:
        try:
            host_id = self._api.ec2.write("allocate_hosts", self._guard, **_order(host, token))["HostIds"][0]
        except Refused as error:
            if error.after_unclear or error.reason == "IdempotentParameterMismatch":
                host_id = self._found_after(token, Unclear(str(error)))
            else:
                raise (SoldOut(str(error)) if error.code == "api_error" else NoEffect(error.code, str(error))) from None
        except Unreachable as error:
            raise NoEffect(error.code, str(error)) from None
        except Unclear as error:
            host_id = self._found_after(token, error)
        self._bought.add(host_id)
        if self._await(host_id, (), _SECONDS_TO_APPEAR)["State"] in RELEASED:
            raise IdTaken(host_id)
        return str(host_id)

    def await_ready(self, host: str) -> None:
        state = self._await(host, hosts.COMING, self._timeout)["State"]
        if state != "available":
            raise BerthError("task_failed", f"AWS says that {host} is {state}")

    def update(self, host: Host, wanted: Host) -> None:
        if changed := {name: on for name, on in wanted.settings.items() if host.settings.get(name) != on}:
            reply = self._api.ec2.write("modify_hosts", self._guard, HostIds=[host.name], **_switches(changed))
            if refusal := _unsuccessful("ec2:ModifyHosts", reply):
                raise refusal
        if (host.tags, host.purchase) != (wanted.tags, wanted.purchase):
            record = hosts.purchase_record(wanted.purchase) if wanted.purchase else {}
            # The fleet's tags include the policy's, so only the difference is known to be real.
            keys = wanted.purchase.tags if wanted.purchase else tags.pairs(wanted.tags - host.tags).keys()
            given = {key: value for key, value in tags.pairs(wanted.tags).items() if key in keys}
            self._tagger.change(host.name, given | record, host.purchase.tags if host.purchase else (), tags.PURCHASE)

    def release(self, host: Host) -> None:
        """An instance that has just left is counted for a while yet, so that refusal alone is waited out."""
        for listed, last in room.looks(self._api, host.name, self._timeout):
            if listed and listed["State"] in RELEASED:
                return
            refusal = self._try_release(host.name)
            if refusal is None:
                self._await(host.name, ("available", *hosts.COMING), _SECONDS_TO_APPEAR, or_gone=True)
                return
            if last or refusal.reason != "InvalidHost.Occupied":
                raise BerthError("release_refused", f"{refusal}{_earliest(listed, refusal)}. It is still billed")

    def _try_release(self, host_id: str) -> Refused | None:
        try:
            refusal = _unsuccessful(
                "ec2:ReleaseHosts", self._api.ec2.write("release_hosts", self._guard, HostIds=[host_id])
            )
        except Refused as error:
            refusal = error
        # A repeat of a call that had worked is refused too.
        if refusal and ((now := read_host(self._api, host_id)) is None or now["State"] in RELEASED):
            return None if now or refusal.not_found else refusal
        return refusal

    def _found_after(self, token: str, error: Unclear) -> str:
        for _ in ticks(min(self._timeout, _SECONDS_AFTER_UNCLEAR)):
            for host_id, host in read_hosts(self._api).items():
                if (purchase := hosts.purchase_of(host)) and purchase.token == token:
                    return host_id
        raise BerthError(error.code, f"{error}. No other host was tried. A rerun finds this one, if it was allocated")

    def _await(self, host_id: str, while_in: tuple[str, ...], seconds: float, or_gone: bool = False) -> Json:
        def read() -> Json | None:
            return read_host(self._api, host_id) or ({"State": "released"} if or_gone else None)

        what = f"{host_id} to be listed" + (f" as other than {' or '.join(while_in)}" if while_in else "")
        return await_reading(read, lambda host: host["State"] not in while_in, min(seconds, self._timeout), what)


def _order(host: Host, token: str) -> Json:
    """The tags go in the same call, so that there is never a host of Berth's that does not say so."""
    assert host.hardware
    purchase = replace(host.purchase or Purchase(), token=token)
    given = {key: value for key, value in tags.pairs(host.tags).items() if key in purchase.tags}
    labels = {
        "Name": purchase.pool or purchase.kept_for or purchase.offer or "",
        **given,
        **hosts.purchase_record(purchase),
    }
    return {
        "AvailabilityZone": host.zone,
        "InstanceType": host.hardware.instance_type,
        "InstanceFamily": host.hardware.instance_family,
        "Quantity": 1,
        "ClientToken": token,  # botocore makes none up for this call
        **_switches(dict.fromkeys(hosts.SETTINGS, False) | dict(host.settings)),
        "TagSpecifications": [{"ResourceType": "dedicated-host", "Tags": tags.listed(labels)}],
    }


def _switches(settings: dict[str, bool]) -> Json:
    return {hosts.SETTINGS[name]: "on" if on else "off" for name, on in settings.items()}


def _unsuccessful(action: str, reply: Json) -> Refused | None:
    """These calls report a failure inside an HTTP 200."""
    errors = [item.get("Error", {}) for item in reply.get("Unsuccessful") or ()]
    return (
        Refused(action, errors[0].get("Code", "Unknown"), errors[0].get("Message", "").rstrip(".")) if errors else None
    )


def _earliest(host: Json | None, refusal: Refused) -> str:
    if refusal.reason != "HostMinAllocationPeriodUnexpired" or not host or "AllocationTime" not in host:
        return ""
    when = (host["AllocationTime"] + _LEAST_MAC_TENURE).astimezone(UTC)
    return f". A Mac host is kept for 24 hours, so release it after {when:%Y-%m-%d %H:%M:%S} UTC"
