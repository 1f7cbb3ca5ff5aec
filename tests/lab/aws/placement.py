"""Whether an instance may run on a host, and which host it gets when it names none."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lab.aws import capacity
from lab.aws.errors import ApiError
from lab.aws.model import Host, Instance

if TYPE_CHECKING:
    from lab.aws.account import Aws


def named_host(aws: Aws, host_id: str) -> Host:
    if host_id not in aws.hosts:
        # The host calls spell this code with "ID". AWS lists both.
        raise ApiError("InvalidHostId.NotFound", f"The specified Dedicated host ID '{host_id}' does not exist.")
    return aws.hosts[host_id]


def wrong_state(host: Host) -> ApiError:
    return ApiError("InvalidHostState", f"Dedicated host {host.id} is in an invalid state: {host.state}.")


def check_suits(host: Host, zone: str, instance_type: str) -> None:
    if zone != host.zone:
        raise ApiError("ZonesMismatched", f"The instance is in {zone}, but Dedicated host {host.id} is in {host.zone}.")
    if instance_type not in host.hardware.limits:
        raise ApiError("UnsupportedInstanceTypeOnHost", f"Dedicated host {host.id} does not support {instance_type}.")


def check_admits(host: Host, zone: str, instance_type: str, count: int = 1) -> None:
    if host.state != "available":
        raise wrong_state(host)
    check_suits(host, zone, instance_type)
    if capacity.free(host, instance_type) < count:
        raise ApiError(
            "InsufficientCapacityOnHost",
            f"Dedicated host {host.id} has insufficient capacity to launch the instances in this request.",
        )


def any_host(aws: Aws, zone: str | None, instance_type: str, count: int = 1) -> Host:
    for host in aws.hosts.values():
        if host.auto_placement == "on" and zone in {None, host.zone} and _has_room(host, instance_type, count):
            return host
    raise ApiError(
        "InsufficientHostCapacity", "You do not have a host with a matching configuration and sufficient capacity.", 500
    )


def host_for_start(aws: Aws, instance: Instance) -> Host | None:
    if instance.tenancy != "host":
        return None
    last = aws.hosts.get(instance.host)
    if last and (instance.affinity == "host" or _has_room(last, instance.instance_type, 1)):
        check_admits(last, instance.zone, instance.instance_type)
        return last
    return any_host(aws, instance.zone, instance.instance_type)


def _has_room(host: Host, instance_type: str, count: int) -> bool:
    return host.state == "available" and capacity.free(host, instance_type) >= count
