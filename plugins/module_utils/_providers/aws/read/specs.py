"""Checks requests against AWS, before any host is bought for them, and turns them into launch parameters."""

from __future__ import annotations

import ipaddress
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from ...._engine.errors import BerthError, InputError, suggest
from ...._engine.formats import fields
from ...._engine.model import Vm
from ...._engine.model.request import Request
from ...._engine.model.units import GIB
from ...common import cloud_init
from ...interface import Json
from .. import tags
from ..client import Api, Refused
from . import instances, suitability
from .listing import InstanceTypes, literal

# The `aws` block of an entry of `vms`.
BLOCK_KEYS: Mapping[str, fields.Reader[Any]] = {
    **dict.fromkeys(("subnets", "security_groups", "license_configurations"), fields.items(fields.name)),
    **dict.fromkeys(("key_name", "iam_instance_profile", "volume_type"), fields.name),
}
_LONGEST_USER_DATA = 16 * 1024
_LONGEST_NAME = 128


class Specs:
    def __init__(self, api: Api, types: InstanceTypes) -> None:
        self._api = api
        self._types = types
        self._references = suitability.References(api)
        self._images: dict[str, Json] = {}

    def prepare(self, request: Request) -> Request:
        request = replace(request, user_data=cloud_init.user_data(request))
        if faults := [f"{request.path}.{fault}" for fault in _faults(request)]:
            raise InputError(*faults)
        if not request.instance_type:  # it names a VM that is to be adopted or deleted
            return request
        cpu, memory = instances.size_of(self._types.require(request.instance_type, f"{request.path}.instance_type"))
        subnets = self._subnets_for(request)
        return replace(
            request,
            cpu=cpu,
            memory=memory,
            disk=request.disk and math.ceil(request.disk / GIB) * GIB,
            zones=frozenset(subnets),
            network=next(iter(subnets.values())) if len(subnets) == 1 else None,
            blocks={**request.blocks, "aws": {**request.blocks.get("aws", {}), "subnets": subnets}},
        )

    def check(self, request: Request, vm: Vm, zone: str, launches: int, others: Collection[Json]) -> None:
        """What only a VM that is to be launched must pass. `launches` counts the plan's launches into its subnet."""
        instance_type = self._types.require(vm.instance_type or "", f"{request.path}.instance_type")
        faults = list(suitability.of_image(request, self._image(request), instance_type))
        for subnet in (one for one in self._subnets if one["SubnetId"] == request.blocks["aws"]["subnets"].get(zone)):
            faults += self._references.faults(request.blocks["aws"], subnet)
            faults += suitability.of_subnet(request, subnet, launches, others)
        if faults:
            raise InputError(*(f"{request.path}.{fault}" for fault in faults))

    def launch_parameters(self, request: Request, instance_type: str, zone: str) -> Json:
        block, image = request.blocks["aws"], self._image(request)
        if zone not in block["subnets"]:
            raise InputError(f"{request.path}.network: it has no subnet in {zone}, where the VM was begun")
        profile = block.get("iam_instance_profile")
        volume = {"VolumeSize": request.disk and request.disk // GIB, "VolumeType": block.get("volume_type")}
        volume = {key: value for key, value in volume.items() if value}
        root = {"DeviceName": image.get("RootDeviceName"), "Ebs": {**volume, "DeleteOnTermination": True}}
        licences = [{"LicenseConfigurationArn": arn} for arn in block.get("license_configurations", ())]
        return {
            "ImageId": image["ImageId"],
            "InstanceType": instance_type,
            "SubnetId": block["subnets"][zone],
            "PrivateIpAddress": request.ip,
            "SecurityGroupIds": list(block.get("security_groups", ())) or None,
            "KeyName": block.get("key_name"),
            "IamInstanceProfile": profile and {"Arn" if profile.startswith("arn:") else "Name": profile},
            "UserData": request.user_data,
            "BlockDeviceMappings": [root] if volume else None,
            "LicenseSpecifications": licences or None,
            # T3 defaults to unlimited credits, which a Dedicated Host does not offer.
            "CreditSpecification": {"CpuCredits": "standard"} if instance_type.startswith("t3.") else None,
        }

    @cached_property
    def _subnets(self) -> list[Json]:
        return list(self._api.ec2.pages("describe_subnets", "Subnets"))

    def _subnets_for(self, request: Request) -> dict[str, str]:
        """One subnet for each zone in which the VM may be launched."""
        wanted = request.blocks.get("aws", {}).get("subnets") or list(filter(None, [request.network]))
        path = f"{request.path}.{'aws.subnets' if wanted and not request.network else 'network'}"
        found = [subnet for name in wanted for subnet in self._named(name, path)]
        found = found or [subnet for subnet in self._subnets if subnet.get("DefaultForAz")]
        if not found:
            raise InputError(f"{path}: missing; the region has no default VPC, so name a subnet or a VPC")
        if request.ip and not (found := [one for one in found if _holds(one, request.ip)]):
            raise InputError(f"{request.path}.addresses: {request.ip} is in none of the VM's subnets")
        by_zone: dict[str, str] = {}
        for subnet in found:
            zone, id = subnet["AvailabilityZone"], subnet["SubnetId"]
            if by_zone.setdefault(zone, id) != id:
                raise InputError(
                    f"{path}: {by_zone[zone]} and {id} are both in {zone}; list one a zone in `aws.subnets`"
                )
        return dict(sorted(by_zone.items()))

    def _named(self, name: str, path: str) -> list[Json]:
        def names(subnet: Json) -> set[str]:
            return {subnet["SubnetId"], subnet["VpcId"], tags.of(subnet).get("Name", "")} - {""}

        if found := [subnet for subnet in self._subnets if name in names(subnet)]:
            return found
        known = (one for subnet in self._subnets for one in names(subnet))
        raise InputError(f"{path}: no subnet or VPC is named '{name}'; {suggest(name, known)}")

    def _image(self, request: Request) -> Json:
        if not request.image:
            raise InputError(
                f"{request.path}.image: missing; give an AMI's id, or the name of one of the account's own"
            )
        if request.image not in self._images:
            self._images[request.image] = self._find_image(request.image, f"{request.path}.image")
        return self._images[request.image]

    def _find_image(self, name: str, path: str) -> Json:
        # Anybody can publish an image under any name, so a name is looked for in this account alone.
        by_name = {"Owners": ["self"], "Filters": [{"Name": "name", "Values": [literal(name)]}]}
        try:
            query = {"ImageIds": [name]} if name.startswith("ami-") else by_name
            found = list(self._api.ec2.pages("describe_images", "Images", **query))
        except Refused as error:
            if not error.reason.startswith("InvalidAMIID"):
                raise
            found = []
        if len(found) > 1:
            raise BerthError("ambiguous_name", f"{path}: {len(found)} images match '{name}'; give an id")
        if not found:
            raise InputError(f"{path}: there is no AMI '{name}'; give an id, or the name of one of the account's own")
        return found[0]


def _faults(request: Request) -> Iterator[str]:
    if request.cpu or request.memory:
        yield "instance_type: takes the place of `cpu` and `memory` on AWS; give it alone, as in m5.large"
    if request.storage:
        yield "storage: AWS has none to choose from; `aws.volume_type` sets the kind of volume"
    if request.gateway:
        yield "gateway: AWS takes it from the subnet"
    if request.network and "subnets" in request.blocks.get("aws", {}):
        yield "aws.subnets: takes the place of `network`; give one or the other"
    if len((request.user_data or "").encode()) > _LONGEST_USER_DATA:
        yield "user_data: is longer than the 16 KiB that AWS allows"
    if len(request.name) > _LONGEST_NAME:
        yield f"name: is longer than {_LONGEST_NAME} characters"
    yield from (f"tags: {fault}" for fault in tags.faults(request.tags))
    yield from (f"own_host.tags: {fault}" for fault in tags.faults((request.own_host or frozenset()) - request.tags))


def _holds(subnet: Json, address: str) -> bool:
    return "CidrBlock" in subnet and ipaddress.ip_address(address) in ipaddress.ip_network(subnet["CidrBlock"])
