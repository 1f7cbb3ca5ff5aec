"""The room on a host, and how DescribeHosts reports it."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from lab.aws.hardware import vcpus_of
from lab.aws.model import Host, Instance, Json

# AWS's own sample of a mixed host has no row for a size that does not fit. A client has to read both forms.
ROW_VANISHES_FROM_VCPUS = 8


def limits(host: Host) -> Mapping[str, int]:
    return host.hardware.limits if host.slots is None else host.slots


def free(host: Host, instance_type: str) -> int:
    return _fitting(host, instance_type, taken(host, host.occupants))


def report(host: Host, counted: list[Instance]) -> Json:
    used = taken(host, counted)
    rows = [
        {"InstanceType": name, "TotalCapacity": most, "AvailableCapacity": _fitting(host, name, used)}
        for name, most in limits(host).items()
    ]
    if host.instance_family and host.slots is None:
        rows = [
            row for row in rows if row["AvailableCapacity"] or vcpus_of(row["InstanceType"]) < ROW_VANISHES_FROM_VCPUS
        ]
    idle = 1 - sum(host.hardware.share(name) for name in used)
    return {"AvailableInstanceCapacity": rows, "AvailableVCpus": max(int(idle * host.hardware.vcpus), 0)}


def taken(host: Host, instances: list[Instance]) -> list[str]:
    """The type in each slot that is not free."""
    return [instance.instance_type for instance in instances] + host.lingering


def _fitting(host: Host, instance_type: str, used: list[str]) -> int:
    most = limits(host).get(instance_type, 0)
    if not most:
        return 0
    room = 1 - sum(_share(host, name) for name in used)
    return max(min(room // _share(host, instance_type), most - used.count(instance_type)), 0)


def _share(host: Host, instance_type: str) -> Fraction:
    if host.slots and host.slots.get(instance_type):
        return Fraction(1, host.slots[instance_type])
    return host.hardware.share(instance_type)
