"""EC2's tags and their limits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter

from lab.aws import filters
from lab.aws.account import Aws
from lab.aws.api import lookup
from lab.aws.errors import ApiError, bad_value, missing
from lab.aws.model import Json

MOST_TAGS = 50
KEY_LENGTH = 128
VALUE_LENGTH = 256
FILTERS = {name: attrgetter(name.replace("-", "_")) for name in ("key", "value", "resource-id", "resource-type")}


@dataclass
class Row:
    resource_id: str
    resource_type: str
    key: str
    value: str

    @property
    def tags(self) -> dict[str, str]:
        return {self.key: self.value}


def as_list(tags: Mapping[str, str]) -> list[Json] | None:
    """AWS leaves the list out when it would be empty."""
    return [{"Key": key, "Value": value} for key, value in tags.items()] or None


def at_creation(params: Json, resource_types: set[str]) -> dict[str, dict[str, str]]:
    found = {}
    for specification in params.get("TagSpecifications", []):
        kind = specification.get("ResourceType")
        if kind not in resource_types:
            raise bad_value(f"'{kind}' is not a valid taggable resource type for this operation.")
        if kind in found or not specification.get("Tags"):
            raise bad_value("Each resource type needs one tag specification, with at least one tag.")
        found[kind] = _checked(specification["Tags"])
        _check_count(found[kind])
    return found


def create(aws: Aws, params: Json) -> Json:
    if not params.get("Tags"):
        raise missing("tagSet")
    new, targets = _checked(params["Tags"]), _targets(aws, params)
    for tags in targets:
        _check_count(tags | new)
    for tags in targets:
        tags.update(new)
    return {}


def delete(aws: Aws, params: Json) -> Json:
    targets = _targets(aws, params)
    for tag in params.get("Tags", []):
        _check_key(tag.get("Key", ""))
    for tags in targets:
        for tag in params.get("Tags") or [{"Key": key} for key in tags if not _is_reserved(key)]:
            if tag["Key"] in tags and tag.get("Value") in {None, tags[tag["Key"]]}:
                del tags[tag["Key"]]
    return {}


def describe(aws: Aws, params: Json) -> Json:
    rows = [Row(**row) for row in aws.moto.ec2.describe_tags()]
    for row in rows:
        if row.resource_id.startswith("h-"):
            row.resource_type = "dedicated-host"
    return {"Tags": filters.select(rows, params.get("Filters", []), FILTERS)}


def _targets(aws: Aws, params: Json) -> list[dict[str, str]]:
    ids = params.get("Resources")
    if not ids:
        raise missing("resourceIdSet")
    lookup.hosts(aws, [key for key in ids if key.startswith("h-")])
    lookup.instances(aws, [key for key in ids if key.startswith("i-")])
    if others := [key for key in ids if not key.startswith(("h-", "i-"))]:
        # With no tags, moto only checks that the resources exist.
        aws.moto.invoke("CreateTags", {"Resources": others})
    return [aws.moto.ec2.tags[key] for key in ids]


def _checked(tags: list[Json]) -> dict[str, str]:
    found = {tag.get("Key", ""): tag.get("Value", "") for tag in tags}
    if len(found) < len(tags):
        raise bad_value("Duplicate tag keys are not allowed.")
    for key, value in found.items():
        _check_key(key)
        if len(value) > VALUE_LENGTH:
            raise bad_value(f"Tag value exceeds the maximum length of {VALUE_LENGTH} characters")
    return found


def _check_key(key: str) -> None:
    if not 1 <= len(key) <= KEY_LENGTH:
        raise bad_value(f"Tag key must be between 1 and {KEY_LENGTH} characters long")
    if _is_reserved(key):
        raise bad_value("Tag keys starting with 'aws:' are reserved for internal use")


def _check_count(tags: Mapping[str, str]) -> None:
    if sum(not _is_reserved(key) for key in tags) > MOST_TAGS:
        raise ApiError("TagLimitExceeded", "The maximum number of Tags for a resource has been reached.")


def _is_reserved(key: str) -> bool:
    return key.lower().startswith("aws:")
