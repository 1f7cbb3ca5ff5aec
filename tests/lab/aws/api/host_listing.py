"""Describing hosts."""

from __future__ import annotations

from operator import attrgetter

from lab.aws import capacity, filters
from lab.aws.account import Aws
from lab.aws.api import lookup, tags
from lab.aws.model import Host, Instance, Json

FILTERS: dict[str, filters.Reader] = {
    "auto-placement": attrgetter("auto_placement"),
    "availability-zone": attrgetter("zone"),
    "client-token": attrgetter("client_token"),
    "host-reservation-id": lambda _: None,
    "instance-type": attrgetter("instance_type"),
    "state": attrgetter("state"),
    "tag-key": filters.tag_keys,
}


def describe(aws: Aws, params: Json) -> Json:
    return {"Hosts": [_description(aws, host) for host in _selected(aws, params)]}


def describe_macs(aws: Aws, params: Json) -> Json:
    macs = [host for host in _selected(aws, params) if host.is_mac and not host.released]
    return {"MacHosts": [{"HostId": host.id, "MacOSLatestSupportedVersions": ["14.7", "13.7"]} for host in macs]}


def _selected(aws: Aws, params: Json) -> list[Host]:
    hosts = lookup.hosts(aws, params.get("HostIds", []), describing=True)
    return filters.select(hosts, params.get("Filter") or params.get("Filters", []), FILTERS)


def _description(aws: Aws, host: Host) -> Json:
    counted = _counted(host)
    return {
        "HostId": host.id,
        "State": host.state,
        "OwnerId": host.owner,
        "AvailabilityZone": host.zone,
        "AvailabilityZoneId": aws.zone_ids[host.zone],
        "AllocationTime": host.allocated_at,
        "ReleaseTime": host.released_at,
        "ClientToken": host.client_token,
        "AutoPlacement": host.auto_placement,
        "HostRecovery": host.host_recovery,
        "HostMaintenance": host.host_maintenance,
        "AllowsMultipleInstanceTypes": "on" if host.instance_family else "off",
        "MemberOfServiceLinkedResourceGroup": host.license_group,
        "HostProperties": {
            "Sockets": host.hardware.sockets,
            "Cores": host.hardware.cores,
            "TotalVCpus": host.hardware.vcpus,
            "InstanceType": host.instance_type,
            "InstanceFamily": host.family,
        },
        "AvailableCapacity": None if host.state == "pending" or host.released else capacity.report(host, counted),
        "Instances": [
            {"InstanceId": instance.id, "InstanceType": instance.instance_type, "OwnerId": instance.owner}
            for instance in counted
            if aws.account in {host.owner, instance.owner}
        ],
        "Tags": tags.as_list(host.tags),
    }


def _counted(host: Host) -> list[Instance]:
    """The occupants that this description knows of yet."""
    counted = [instance for instance in host.occupants if not instance.uncounted]
    for instance in host.occupants:
        instance.uncounted = max(instance.uncounted - 1, 0)
    return counted
