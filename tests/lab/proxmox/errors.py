"""The ways in which Proxmox says no."""

from __future__ import annotations

from collections.abc import Iterable


class ApiError(Exception):
    """A refusal. In a request it becomes the reply; in a task, the exit status."""

    def __init__(
        self,
        text: str,
        status: int = 500,
        errors: dict[str, str] | None = None,
        bare: bool = False,
        output: Iterable[str] = (),
    ) -> None:
        super().__init__(text)
        self.text = text
        self.status = status
        self.errors = errors
        # The web server sends some errors before the API is reached, and those have no JSON body.
        self.bare = bare
        # What a task logs before it fails. No mark sets these lines apart, though they hold the cause.
        self.output = list(output)


def bad_parameters(errors: dict[str, str]) -> ApiError:
    return ApiError("Parameter verification failed.", 400, errors)


def forbidden(detail: str) -> ApiError:
    return ApiError(f"Permission check failed ({detail})", 403)
