"""Allocating, changing and releasing hosts."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from lab.aws import capacity, lifecycle, placement
from lab.aws.account import Aws
from lab.aws.api import lookup, tags
from lab.aws.errors import ApiError, bad_combination, bad_value, missing
from lab.aws.hardware import FAMILIES, MAINTAINED, TYPES, family_of, is_metal
from lab.aws.model import Host, Json

MAC_MINIMUM = timedelta(hours=24)
SWITCHES = {"AutoPlacement": "auto_placement", "HostRecovery": "host_recovery", "HostMaintenance": "host_maintenance"}


def allocate(aws: Aws, params: Json) -> Json:
    zone, offer = _zone(aws, params), _offer(params)
    if offer is None:
        raise missing("InstanceType or InstanceFamily")
    if params.get("Quantity", 0) < 1:
        raise bad_value("Quantity must be at least 1.") if "Quantity" in params else missing("Quantity")
    switches, labels = _switches(params), tags.at_creation(params, {"dedicated-host"}).get("dedicated-host")
    _check_maintenance(family_of(offer), switches)
    made = aws.host_tokens.replay(params, zone)
    if made is None:
        _check_quota(aws, family_of(offer), params["Quantity"])
        if aws.faults.is_short_of(zone, offer):
            raise ApiError("InsufficientHostCapacity", "Insufficient capacity.", 500)
        shape = (zone, params.get("InstanceType"), params.get("InstanceFamily"))
        made = [aws.add_host(*shape, labels, **switches) for _ in range(params["Quantity"])]
        for host in made:
            _commission(aws, host, params.get("ClientToken"))
        aws.host_tokens.spend(params, zone, made)
    return {"HostIds": [host.id for host in made]}


def _zone(aws: Aws, params: Json) -> str:
    name, zone_id = params.get("AvailabilityZone"), params.get("AvailabilityZoneId")
    if name and zone_id:
        raise bad_combination("Specify AvailabilityZone or AvailabilityZoneId, not both.")
    if not name and not zone_id:
        raise missing("AvailabilityZone")
    for zone, its_id in aws.zone_ids.items():
        if name == zone or zone_id == its_id:
            return zone
    raise bad_value(f"Invalid availability zone: [{name or zone_id}]")


def _offer(params: Json) -> str | None:
    instance_type, family = params.get("InstanceType"), params.get("InstanceFamily")
    if instance_type and family:
        raise bad_combination("InstanceType and InstanceFamily cannot be specified in the same request.")
    if (instance_type and instance_type not in TYPES) or (family and family not in FAMILIES):
        raise ApiError(
            "UnsupportedHostConfiguration", f"The requested configuration is not supported: {instance_type or family}."
        )
    return instance_type or family or None


def _switches(params: Json) -> dict[str, str]:
    for name in SWITCHES:
        if params.get(name, "on") not in {"on", "off"}:
            raise bad_value(f"Value ({params[name]}) for parameter {name} is invalid.")
    return {attribute: params[name] for name, attribute in SWITCHES.items() if name in params}


def _check_maintenance(family: str, switches: dict[str, str]) -> None:
    if switches.get("host_maintenance") == "on" and family not in MAINTAINED:
        raise ApiError("UnsupportedHostConfiguration", f"Host maintenance is not supported for {family}.")


def _check_quota(aws: Aws, family: str, quantity: int) -> None:
    since = datetime.now(UTC) - timedelta(seconds=aws.quota_release_seconds)
    leaving = [host for host in aws.hosts.values() if host.released_at and host.released_at > since]
    total = quantity + sum(host.family == family for host in aws.billed + leaving)
    if total > aws.quotas.get(family, total):
        raise ApiError(
            "HostLimitExceeded",
            f"The number of Dedicated hosts you've requested ({quantity}) would bring your total up to {total} for the "
            f"specified group of instance types ({family}). This exceeds your current limit of {aws.quotas[family]}.",
        )


def _commission(aws: Aws, host: Host, token: str | None) -> None:
    host.client_token, host.gate = token, aws.faults.take_gate()
    lifecycle.prepare(aws, host, aws.host_pending_seconds)
    if host.gate:
        host.gate.reached.set()


def modify(aws: Aws, params: Json) -> Json:
    offer, switches = _offer(params), _switches(params)

    def change(host: Host) -> None:
        _check_maintenance(host.family, switches)
        if offer and offer != (host.instance_type or host.instance_family):
            _reshape(aws, host, params.get("InstanceType"), params.get("InstanceFamily"))
        for attribute, value in switches.items():
            setattr(host, attribute, value)

    return _each(aws, params, change)


def _reshape(aws: Aws, host: Host, instance_type: str | None, family: str | None) -> None:
    if host.state != "available":
        raise placement.wrong_state(host)
    offer = instance_type or family or ""
    if family_of(offer) != host.family or is_metal(offer) != is_metal(host.instance_type):
        raise ApiError("InvalidHostConfiguration", f"Dedicated host {host.id} cannot take {offer}.")
    if any(name != instance_type for name in capacity.taken(host, host.occupants)):
        raise _occupied(host, "modified")
    host.instance_type, host.instance_family, host.slots = instance_type, family, None
    if family:
        lifecycle.prepare(aws, host, aws.state_seconds)


def release(aws: Aws, params: Json) -> Json:
    return _each(aws, params, _release)


def _release(host: Host) -> None:
    if host.occupants or host.lingering:
        raise _occupied(host, "released")
    earliest = host.allocated_at + MAC_MINIMUM
    if host.is_mac and datetime.now(UTC) < earliest:
        raise ApiError(
            "HostMinAllocationPeriodUnexpired",
            f"Unable to release Dedicated Host {host.id}. {host.family}.metal hosts must be allocated to your AWS "
            "account for at least 24 hour(s). You can release this host any time after "
            f"{earliest.isoformat(timespec='milliseconds').replace('+00:00', 'Z')}.",
        )
    if host.scrubbing:
        raise placement.wrong_state(host)
    lifecycle.release(host)


def _occupied(host: Host, verb: str) -> ApiError:
    return ApiError("InvalidHost.Occupied", f"Dedicated host '{host.id}' cannot be {verb} as it is occupied.")


def _each(aws: Aws, params: Json, change: Callable[[Host], None]) -> Json:
    """These calls succeed as a whole, and report each host's failure inside the reply."""
    if not params.get("HostIds"):
        raise missing("HostId")
    successful, unsuccessful = [], []
    for host_id in params["HostIds"]:
        try:
            change(_own_live_host(aws, host_id))
            successful.append(host_id)
        except ApiError as error:
            reason = {"Code": f"Client.{error.code}", "Message": error.message}
            unsuccessful.append({"ResourceId": host_id, "Error": reason})
    return {"Successful": successful, "Unsuccessful": unsuccessful}


def _own_live_host(aws: Aws, host_id: str) -> Host:
    [host] = lookup.hosts(aws, [host_id])
    if host.released or host.owner != aws.account:
        raise ApiError("InvalidHostID.NotFound", f"The host ID '{host_id}' does not exist")
    return host
