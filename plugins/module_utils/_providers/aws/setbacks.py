"""What a try that AWS did not answer means: whether another may cure it, and whether it may have taken effect."""

from __future__ import annotations

from ..._engine.errors import BerthError, InputError
from ..common.json_client import certificate_fault
from ..common.redaction import Redactor
from .replies import Foreign

RENEW = "Renew the credentials, and run it again"


class Setback(Exception):
    """A try that failed in a way that may pass."""

    def __init__(self, problem: str, throttled: bool = False, sent: bool = True) -> None:
        super().__init__(problem)
        self.throttled = throttled
        self.unclear = sent and not throttled


def setback_for(action: str, error: Exception, redactor: Redactor) -> Exception:
    """What to raise for a try that AWS did not answer: a `BerthError` if no retry cures it."""
    from botocore import exceptions

    text = redactor.cleaned(" ".join(str(error).split()))
    if isinstance(error, Foreign):
        moved = f"{action}: the answer is a redirect, which credentials never follow. Correct `endpoint_url`"
        return BerthError("api_error", moved) if 300 <= error.status < 400 else Setback(text, error.status == 429)
    if reason := certificate_fault(error):
        return BerthError("tls_error", f"AWS's certificate cannot be verified ({reason}). Set `ca_path`")
    if isinstance(error, exceptions.ParamValidationError):
        return InputError(text)
    if isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError | exceptions.IncompleteReadError):
        unsent = exceptions.EndpointConnectionError | exceptions.ConnectTimeoutError
        return Setback(text, sent=not isinstance(error, unsent))
    if isinstance(error, exceptions.BotoCoreError):
        return BerthError("login_failed", f"{text}. Give `profile`, or `access_key` and `secret_key`")
    if isinstance(error, RuntimeError) and "expired" in text:  # a profile's source has no fresh ones
        return BerthError("login_failed", f"{text} {RENEW}")
    # botocore's parsers raise whatever they run into, and quote the reply.
    return Setback("the answer does not end" if isinstance(error, TimeoutError) else "the answer cannot be read")
