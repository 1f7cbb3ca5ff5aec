"""The kinds of host that a region sells, and their terms."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property

from ...._engine.errors import InputError
from ...._engine.model.offer import Hardware
from ..client import Api, unless_denied
from .listing import MAC, InstanceTypes

# In hours, by the start of a kind's name.
MINIMUM_TERMS = {MAC: 24}


class Kinds:
    """AllocateHosts has no dry run, and its refusal of a misspelt zone or kind would send the run on to another."""

    def __init__(self, api: Api, types: InstanceTypes) -> None:
        self._api = api
        self._types = types

    def faults(self, hardware: Hardware | None, prefix: str) -> Iterator[str]:
        region = self._api.region
        if hardware and (name := hardware.instance_type):
            try:
                if self._types.require(name, f"{prefix}instance_type").get("DedicatedHostsSupported") is False:
                    yield f"{prefix}instance_type: Dedicated Hosts do not run {name}"
            except InputError as error:
                yield from error.faults
        elif hardware and not self._types.on_hosts(hardware.kind):
            yield f"{prefix}instance_family: {region} has no Dedicated Hosts of a family '{hardware.kind}'"

    def zone_faults(self, zones: Collection[str], path: str) -> Iterator[str]:
        if zones and self._zones:
            for zone in sorted(set(zones) - self._zones.keys()):
                by_id = [name for name, id in self._zones.items() if id == zone]
                hint = f"did you mean '{by_id[0]}'?" if by_id else f"expected one of: {', '.join(sorted(self._zones))}"
                yield f"{path}: {self._api.region} has no zone '{zone}'; {hint}"

    @cached_property
    def _zones(self) -> dict[str, str | None] | None:
        """Their ids, by name."""
        found = unless_denied(lambda: list(self._api.ec2.pages("describe_availability_zones", "AvailabilityZones")))
        return None if found is None else {one["ZoneName"]: one.get("ZoneId") for one in found}
