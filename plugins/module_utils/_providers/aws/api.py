"""Calls to AWS: paging, retries, and the difference between a refusal and an unclear reply.

boto3's own retries are off. They would hide an unclear reply, and spend minutes on InsufficientHostCapacity, which
is an HTTP 500. Every write that Berth makes has a client token or does no harm twice, so it is repeated here.
"""

from __future__ import annotations

import random
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from ..._engine.errors import BerthError, InputError
from ..failures import Unclear, Unreachable
from ..transport import certificate_fault
from .login import Login

Json = dict[str, Any]
Guard = Callable[[], None] | None

_PAUSES = (0.2, 0.6, 2.0)
_THROTTLED_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.6, 3.0, 5.0, 5.0, 10.0, 10.0, 10.0)
_THROTTLED = ("RequestLimitExceeded", "Throttling", "ThrottlingException", "TooManyUpdates", "RequestThrottled")
_BAD_LOGIN = (
    "AuthFailure",
    "InvalidClientTokenId",
    "SignatureDoesNotMatch",
    "ExpiredToken",
    "RequestExpired",
    "UnrecognizedClientException",
    "ExpiredTokenException",
    "InvalidSignatureException",
)
_DENIED = ("UnauthorizedOperation", "AccessDenied", "AccessDeniedException")
# What follows these is of no use to a reader, and the canonical string holds the session token.
_DETAILS = re.compile(r"\s*(Encoded authorization|The Canonical String)")


class Refused(BerthError):
    """AWS answered, and the answer was no."""

    def __init__(self, action: str, reason: str, text: str, after_unclear: bool = False) -> None:
        self.reason = reason.removeprefix("Client.")
        code = "login_failed" if reason in _BAD_LOGIN else "missing_privileges" if reason in _DENIED else "api_error"
        super().__init__(code, f"{action}: {self.reason}: {_DETAILS.split(text)[0]}")
        self.after_unclear = after_unclear  # an earlier try of the same call may have taken effect

    @property
    def not_found(self) -> bool:
        return self.reason.endswith("NotFound")


class Service:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._name = client.meta.service_model.service_name

    def read(self, operation: str, **params: Any) -> Json:
        return self._call(operation, params, None, Unreachable)

    def write(self, operation: str, guard: Guard, **params: Any) -> Json:
        return self._call(operation, params, guard, Unclear)

    def pages(self, operation: str, key: str, **params: Any) -> Iterator[Json]:
        """The items of every page. A page may be empty and still have a successor."""
        while True:
            page = self.read(operation, **params)
            yield from page.get(key, ())
            if not page.get("NextToken"):
                return
            params["NextToken"] = page["NextToken"]

    def _call(self, operation: str, params: Json, guard: Guard, lost: Callable[[str], BerthError]) -> Json:
        from botocore.exceptions import BotoCoreError, ClientError

        action = f"{self._name}:{self._client.meta.method_to_api_mapping[operation]}"
        pauses, throttled_pauses, unclear = iter(_PAUSES), iter(_THROTTLED_PAUSES), False
        while True:
            if guard:
                guard()
            try:
                reply: Json = getattr(self._client, operation)(**{k: v for k, v in params.items() if v is not None})
                return reply
            except ClientError as error:
                reason, text = (str(error.response.get("Error", {}).get(key, "")) for key in ("Code", "Message"))
                status = error.response["ResponseMetadata"]["HTTPStatusCode"]
                throttled = reason in _THROTTLED or status == 429
                if not throttled and _is_definite(reason, status):
                    raise Refused(action, reason, text, unclear) from None
                problem, unclear = f"{reason}: {text[:200]}", unclear or not throttled
            except BotoCoreError as error:
                throttled, problem, unclear = False, str(error), _may_have_arrived(error) or unclear
            except Exception as error:
                if type(error).__name__ != "ResponseParserError":  # botocore does not count it among its errors
                    raise
                throttled, problem, unclear = False, "the answer is not from AWS's API", True
            if (pause := next(throttled_pauses if throttled else pauses, None)) is None:
                raise (lost if unclear else Unreachable)(f"{action}: {problem}")
            time.sleep(pause * random.uniform(0.7, 1.3))  # or the threads that were throttled together return together


def _is_definite(reason: str, status: int) -> bool:
    timed_out = status == 408 or reason.startswith("RequestTimeout")
    return (status < 500 and not timed_out) or reason.startswith("Insufficient")


def _may_have_arrived(error: Exception) -> bool:
    """Raises for the faults that no retry cures."""
    from botocore import exceptions

    if reason := certificate_fault(error):
        raise BerthError("tls_error", f"AWS's certificate cannot be verified ({reason}). Set `ca_path`")
    if isinstance(error, exceptions.ParamValidationError):
        raise InputError(" ".join(str(error).split()))
    if isinstance(error, exceptions.EndpointConnectionError | exceptions.ConnectTimeoutError):
        return False
    if not isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError | exceptions.IncompleteReadError):
        raise BerthError("login_failed", f"{error}. Give `profile`, or `access_key` and `secret_key`")
    return True


class Api:
    def __init__(self, login: Login) -> None:
        # Imported here, since it takes half a second that the other providers should not pay.
        try:
            import boto3
            from botocore.config import Config
            from botocore.exceptions import BotoCoreError
        except ImportError:
            raise BerthError(
                "missing_library", "provider `aws` needs the Python library boto3: pip install boto3"
            ) from None
        config = Config(
            retries={"total_max_attempts": 1, "mode": "standard"},
            connect_timeout=login.timeout,
            read_timeout=login.timeout,
            max_pool_connections=64,
        )
        try:
            session = boto3.Session(
                login.access_key, login.secret_key, login.session_token, login.region, profile_name=login.profile
            )
            if not session.region_name:
                raise InputError("region: missing; give one such as us-east-1, or set AWS_REGION")
            self.region: str = session.region_name
            self.ec2, self.ssm, self.sts = (
                Service(session.client(name, endpoint_url=login.endpoint_url, verify=login.verify, config=config))
                for name in ("ec2", "ssm", "sts")
            )
        except (BotoCoreError, ValueError) as error:
            raise InputError(f"the connection to AWS cannot be set up: {error}") from None
