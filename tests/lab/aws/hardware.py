"""What a Dedicated Host of each family is made of, and how many instances of each size it holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

MAC_VCPUS = {"mac1.metal": 12, "mac2.metal": 8, "mac2-m2.metal": 8}

# The families for which AWS's guide lists host maintenance.
MAINTAINED = {"m5", "r5", "c5", "t3"}


@dataclass(frozen=True)
class Hardware:
    sockets: int
    cores: int
    vcpus: int
    # Instance type -> the most that an empty host takes. Some are fewer than the vCPUs would allow.
    limits: Mapping[str, int]

    def share(self, instance_type: str) -> Fraction:
        """The part of the host that one instance uses up."""
        if family_of(instance_type) == "t3":
            return Fraction(1, self.limits[instance_type])
        return Fraction(vcpus_of(instance_type), self.vcpus)


def family_of(instance_type: str) -> str:
    return instance_type.partition(".")[0]


def is_metal(instance_type: str | None) -> bool:
    return (instance_type or "").endswith(".metal")


def vcpus_of(instance_type: str) -> int:
    if is_metal(instance_type):
        return MAC_VCPUS.get(instance_type, 96)
    size = instance_type.partition(".")[2]
    return 4 * int(size.removesuffix("xlarge") or 1) if size.endswith("xlarge") else 2


def _two_sockets(family: str, cores: int, sizes: Mapping[str, int]) -> Hardware:
    return Hardware(2, cores, 2 * cores, {f"{family}.{size}": most for size, most in sizes.items()})


_SMALL = {"large": 48, "xlarge": 24, "2xlarge": 12, "4xlarge": 6}
_GENERAL = _SMALL | {"8xlarge": 2, "12xlarge": 2, "16xlarge": 1, "24xlarge": 1}
_COMPUTE = {"large": 36, "xlarge": 18, "2xlarge": 8, "4xlarge": 4, "9xlarge": 2, "18xlarge": 1}
_BURSTABLE = {"nano": 192, "micro": 192, "small": 192, "medium": 192, "large": 96, "xlarge": 48, "2xlarge": 24}

FAMILIES = {
    **{family: _two_sockets(family, 48, _GENERAL) for family in ("m5", "m5d", "r5", "r5d")},
    "c5": _two_sockets("c5", 36, _COMPUTE),
    "t3": _two_sockets("t3", 48, _BURSTABLE),
    "mac1": Hardware(1, 6, 12, {"mac1.metal": 1}),
    "mac2": Hardware(1, 8, 8, {"mac2.metal": 1}),
    "mac2-m2": Hardware(1, 8, 8, {"mac2-m2.metal": 1}),
}
# These never share a host with another size. The largest C5 sizes need a bigger machine than the rest.
_ALONE = {
    **{f"{family}.metal": 1 for family in ("m5", "m5d", "r5", "r5d", "c5")},
    "c5.12xlarge": 2,
    "c5.24xlarge": 1,
}
TYPES = {
    **{
        name: Hardware(host.sockets, host.cores, host.vcpus, {name: most})
        for host in FAMILIES.values()
        for name, most in host.limits.items()
    },
    **{name: Hardware(2, 48, 96, {name: most}) for name, most in _ALONE.items()},
}
