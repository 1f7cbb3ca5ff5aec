"""Client tokens, which make a repeated request harmless."""

from __future__ import annotations

from copy import deepcopy
from typing import Generic, TypeVar

from lab.aws.errors import ApiError, bad_value
from lab.aws.model import Json

Made = TypeVar("Made")


class Tokens(Generic[Made]):
    """The tokens of one action. Each zone has its own, and None stands for the Region."""

    def __init__(self) -> None:
        self._spent: dict[tuple[str, str | None], tuple[Json, list[Made]]] = {}

    def replay(self, params: Json, zone: str | None) -> list[Made] | None:
        token = params.get("ClientToken", "")
        if len(token) > 64 or not token.isascii():
            raise bad_value("The client token must be at most 64 ASCII characters.")
        if (token, zone) not in self._spent:
            return None
        first, made = self._spent[token, zone]
        if params != first:
            raise ApiError(
                "IdempotentParameterMismatch",
                "Arguments on this idempotent request are inconsistent with arguments used in previous request(s).",
            )
        return made

    def spend(self, params: Json, zone: str | None, made: list[Made]) -> None:
        if params.get("ClientToken"):
            self._spent[params["ClientToken"], zone] = (deepcopy(params), made)
