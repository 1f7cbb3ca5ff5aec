"""The ways in which MAAS says no."""

from __future__ import annotations


class ApiError(Exception):
    """A text is sent as plain text, and a dict as JSON."""

    def __init__(self, status: int, body: str | dict[str, list[str]] = "") -> None:
        super().__init__(status, body)
        self.status = status
        self.body = body


def invalid(field: str, message: str) -> ApiError:
    return ApiError(400, {field: [message]})


def missing(kind: str) -> ApiError:
    return ApiError(404, f"No {kind} matches the given query.")
