"""Finding what a request names."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TypeVar

from lab.aws.account import Aws
from lab.aws.errors import ApiError
from lab.aws.model import Host, Instance, Resource

Found = TypeVar("Found", bound=Resource)


def hosts(aws: Aws, ids: list[str], describing: bool = False) -> list[Host]:
    return _find(aws.hosts, ids, describing, "Host", "h")


def instances(aws: Aws, ids: list[str], describing: bool = False) -> list[Instance]:
    ours = {key: instance for key, instance in aws.all_instances.items() if instance.owner == aws.account}
    return _find(ours, ids, describing, "Instance", "i")


def _find(known: Mapping[str, Found], ids: list[str], describing: bool, kind: str, prefix: str) -> list[Found]:
    """A description may be stale, and covers everything if it names nothing."""
    for key in ids:
        if not re.fullmatch(rf"{prefix}-([0-9a-f]{{8}}|[0-9a-f]{{17}})", key):
            raise ApiError(f"Invalid{kind}ID.Malformed", f'Invalid id: "{key}"')
    wanted = known if describing and not ids else dict.fromkeys(ids)
    found = {key: known[key] for key in wanted if key in known and (not describing or known[key].is_seen())}
    if absent := [key for key in ids if key not in found]:
        raise ApiError(f"Invalid{kind}ID.NotFound", f"The {kind.lower()} ID '{', '.join(absent)}' does not exist")
    return list(found.values())
