"""Cutting listings into pages."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from lab.aws.errors import ApiError, bad_combination, bad_value, invalid
from lab.aws.model import Json


@dataclass(frozen=True)
class Rule:
    least: int = 5
    most: int = 1000
    default: int | None = None
    # The parameter that cannot accompany MaxResults. A call that has it is never paged.
    ids: str | None = None


RULES = {
    "DescribeHosts": Rule(most=500, ids="HostIds"),
    "DescribeMacHosts": Rule(most=500, ids="HostIds"),
    "DescribeInstances": Rule(ids="InstanceIds"),
    "DescribeInstanceStatus": Rule(ids="InstanceIds"),
    "DescribeInstanceTypes": Rule(most=100, default=100),
    "GetParametersByPath": Rule(1, 10, default=10),
    "DescribeParameters": Rule(1, 50, default=10),
}
SSM_LISTINGS = {"GetParametersByPath": "Parameters", "DescribeParameters": "Parameters"}


class Pages:
    """A token stands for the rest of the listing as it was, so a change between pages neither skips nor repeats."""

    def __init__(self) -> None:
        self._rests: dict[tuple[str, str], list[Any]] = {}

    def serve(self, action: str, params: Json, key: str, produce: Callable[[], Json], forced: int | None) -> Json:
        rule = RULES.get(action, Rule())
        _check_size(action, params, rule)
        items = self._rest(action, params["NextToken"]) if params.get("NextToken") else list(produce()[key])
        sizes = [size for size in (params.get("MaxResults", rule.default), forced) if size]
        if not sizes or params.get(rule.ids):
            return {key: items}
        size = min(sizes)
        # Parameter Store may follow a full page with an empty one.
        if len(items) < size or (len(items) == size and action not in SSM_LISTINGS):
            return {key: items}
        token = uuid4().hex
        self._rests[action, token] = items[size:]
        return {key: items[:size], "NextToken": token}

    def _rest(self, action: str, token: str) -> list[Any]:
        if (action, token) not in self._rests:
            code = "InvalidNextToken" if action in SSM_LISTINGS else "InvalidPaginationToken"
            raise ApiError(code, "The specified token is not valid.")
        return self._rests[action, token]


def _check_size(action: str, params: Json, rule: Rule) -> None:
    if "MaxResults" not in params:
        return
    if params.get(rule.ids):
        raise bad_combination(f"The parameter {rule.ids} cannot be used with the parameter maxResults")
    if not rule.least <= params["MaxResults"] <= rule.most:
        refuse = invalid if action in SSM_LISTINGS else bad_value
        raise refuse(f"Value {params['MaxResults']} for maxResults must be between {rule.least} and {rule.most}.")
