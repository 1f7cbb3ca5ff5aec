"""Refusals. Raised in a handler, one is the reply; raised in an operation, it is the operation's failure."""

from __future__ import annotations


class ApiError(Exception):
    def __init__(self, text: str, status: int = 500) -> None:
        super().__init__(text)
        self.text = text
        self.status = status


def missing(kind: str) -> ApiError:
    return ApiError(f"{kind} not found", 404)


def bad_request(text: str) -> ApiError:
    return ApiError(text, 400)


def forbidden(text: str = "not authorized") -> ApiError:
    return ApiError(text, 403)


def unreachable() -> ApiError:
    return ApiError("Missing event connection with target cluster member")
