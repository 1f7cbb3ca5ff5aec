"""Whether an account's login may read all that Berth reads, and has what a launch needs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from ..base import Json
from ..checkup import Finding
from .api import Api, Refused

_FEWEST_RESULTS = 5  # that AWS lets a page have


def findings(api: Api, identity: Json) -> Iterator[Finding]:
    yield Finding("login", "ok", f"{identity['Arn']} in {api.region}")
    # Hosts, instances and records have been listed by now.
    reads: dict[str, Callable[[], Finding | Json]] = {
        "ec2:DescribeInstanceTypes": partial(api.ec2.read, "describe_instance_types", MaxResults=_FEWEST_RESULTS),
        "ec2:DescribeVolumes": partial(api.ec2.read, "describe_volumes", MaxResults=_FEWEST_RESULTS),
        "ec2:DescribeImages": partial(_of_images, api),
        "ec2:DescribeSubnets": partial(_of_subnets, api),
    }
    answers = {action: _unless_denied(read) for action, read in reads.items()}
    if denied := [action for action, answer in answers.items() if answer is None]:
        yield Finding("privileges", "warning", f"to provision, drain and resize, add {', '.join(denied)}")
    else:
        yield Finding("privileges", "ok", "read")
    yield Finding(
        "privileges", "unknown", "changes, since the host calls have no dry run; see the policy in docs/aws.md"
    )
    yield from (answer for answer in answers.values() if isinstance(answer, Finding))


def _unless_denied(read: Callable[[], Finding | Json]) -> Finding | Json | None:
    try:
        return read()
    except Refused as error:
        if error.code != "missing_privileges":
            raise
        return None


def _of_images(api: Api) -> Finding:
    own = sum(1 for _ in api.ec2.pages("describe_images", "Images", Owners=["self"]))
    return Finding("templates", "ok", f"any AMI of the region, by its id; the account owns {own}")


def _of_subnets(api: Api) -> Finding:
    if zones := sorted({subnet["AvailabilityZone"] for subnet in api.ec2.pages("describe_subnets", "Subnets")}):
        return Finding("networks", "ok", f"subnets in {', '.join(zones)}")
    return Finding("networks", "warning", "the region has no subnet, which provisioning needs")
