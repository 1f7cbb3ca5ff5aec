"""The ways in which a request can fail, told apart by what they say about the provider's state."""

from __future__ import annotations

from ..._engine.errors import BerthError


class NoEffect(BerthError):
    """A write failed, and the provider was seen to be as it was before. Any other failure may have left a trace."""


class IdTaken(NoEffect):
    """Somebody else got the id first. Another one will do."""

    def __init__(self, vm_id: str) -> None:
        super().__init__("api_error", f"id {vm_id} was taken by somebody else")


class SoldOut(NoEffect):
    """The provider said in so many words that it will not allocate this host. Another kind or zone may do."""

    def __init__(self, message: str) -> None:
        super().__init__("no_capacity", message)


class ReadOnly(BerthError):
    """The login may change nothing at all, which is no fault in one that is meant for previews."""

    def __init__(self, message: str) -> None:
        super().__init__("missing_privileges", message)


class HostNotReady(BerthError):
    """A VM is stopped on a host that will be able to start it, but not for a long while."""

    def __init__(self, message: str, host: str) -> None:
        super().__init__("task_failed", message)
        self.host = host


class Unreachable(BerthError):
    """The request did not get to the server that would have acted on it."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__("unreachable", message)
        self.retry_after = retry_after


class Unclear(BerthError):
    """A write got no usable answer, so it may or may not have happened."""

    def __init__(self, message: str) -> None:
        super().__init__("unclear_reply", f"{message}; it may or may not have taken effect")
        self.problem = message
