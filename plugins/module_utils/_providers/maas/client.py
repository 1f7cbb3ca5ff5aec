"""The HTTP client: signing, and when a request is sent again."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from ..._engine.errors import BerthError
from ..common.failures import Unclear, Unreachable
from ..common.json_client import JsonClient, NoAnswer
from ..common.libraries import require
from ..common.retries import retrying
from ..interface import Guard, Json
from .login import Login
from .replies import CHECK_THE_SERVER, Refused, content, lost, passing, quoted

with suppress(ImportError):  # `require` names it
    from requests_oauthlib import OAuth1


# The seconds for which a request is tried again. A lease would not outlast much more.
_PATIENCE = 30.0
# Until the first answer, a wrong address is likelier than a restart.
_PATIENCE_AT_FIRST = 3.0


class Api:
    def __init__(self, login: Login) -> None:
        require("provider `maas`", "requests", "requests-oauthlib")
        self._login = login
        self._patience = _PATIENCE_AT_FIRST
        consumer, token, secret = login.key
        # It signs each request as it is sent, so a retry has a nonce of its own.
        self._client = JsonClient(login.verify, OAuth1(consumer, "", token, secret, signature_method="PLAINTEXT"))

    @cached_property
    def version(self) -> tuple[int, ...]:
        """Empty for a MAAS that runs from source."""
        return tuple(int(part) for part in re.findall(r"\d{1,9}", str(self.get("version/").get("version", "")))[:2])

    @property
    def server(self) -> str:
        return urlsplit(self._login.url).netloc

    @property
    def allocates_safely(self) -> bool:
        """Asked for a machine that is no longer free, 3.2 composes another. There, deploy does the allocating."""
        return self.version != (3, 2)

    @cached_property
    def user(self) -> Json:
        found: Json = self.get("users/", op="whoami")
        return found

    def get(self, path: str, /, **params: object) -> Any:
        return self._patiently(lambda: self._send("GET", path, params, {}))

    def get_once(self, path: str, /, **params: object) -> Any:
        """For a read that a job can do without, and so does not wait for."""
        return self._send("GET", path, params, {})

    def find(self, path: str) -> Json | None:
        try:
            found: Json = self.get(path)
        except Refused as error:
            if error.status != 404:
                raise
            return None
        return found

    def write(
        self,
        method: str,
        path: str,
        guard: Guard,
        op: str | None = None,
        took_effect: Callable[[], bool] | None = None,
        **form: object,
    ) -> Any:
        """After an unclear reply the write is sent again only if `took_effect` has read that it did not.

        Give that only for a write that does no harm twice, since the first may merely be slow.
        """

        def attempt() -> Any:
            if guard:
                guard()
            try:
                return self._send(method, path, {"op": op}, form)
            except Unclear as error:
                if took_effect is None:
                    raise
                return _settle(error, took_effect)

        return self._patiently(attempt)

    def delete(self, path: str, guard: Guard) -> None:
        """What is not there is no error."""
        try:
            self.write("DELETE", path, guard, took_effect=lambda: self.find(path) is None)
        except Refused as error:
            if error.status != 404:
                raise

    def quoted(self, text: str, secrets: Sequence[str] = ()) -> str:
        """Text from outside, fit to be shown."""
        return quoted(text, [*self._login.key, *secrets])

    def _patiently(self, attempt: Callable[[], Any]) -> Any:
        """Once one request has waited in vain, the others get one try each, until MAAS answers again."""
        try:
            return retrying(attempt, lambda error: self._patience > 0 and passing(error), self._patience)
        except BerthError as error:
            if passing(error):
                self._patience = 0
            raise

    def _send(self, method: str, path: str, query: Mapping[str, Any], form: Mapping[str, Any]) -> Any:
        request = f"{method} {path}" + (f"?op={query['op']}" if query.get("op") else "")
        try:
            reply = self._client.send(method, self._login.url + path, self._login.timeout, query, form)
        except NoAnswer as error:
            raise self._no_answer(request, error) from None
        answer = content(reply, request, self._login.key)
        self._patience = _PATIENCE
        return answer

    def _no_answer(self, request: str, error: NoAnswer) -> BerthError:
        server = self.quoted(self._login.url.removesuffix("/api/2.0/"))
        if reason := error.certificate_fault:
            advice = "Set `ca_path` to the certificate of its CA, or set `validate_certs: false`"
            return BerthError("tls_error", f"the certificate of {server} cannot be verified ({reason}). {advice}")
        if request.startswith("GET") and re.search("WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE", str(error)):
            advice = "MAAS has TLS on port 5443. To send the key in clear, start `api_url` with http://"
            return BerthError("tls_error", f"{server} does not speak TLS. {advice}")
        if reason := error.cannot_connect:
            ports = "MAAS listens on port 5240 for http, and 5443 for https"
            reason = self.quoted(reason)
            return Unreachable(f"{request}: cannot connect to {server} ({reason}); {CHECK_THE_SERVER}. {ports}")
        return lost(request, f"no answer from {server} ({error.kind})")


def _settle(error: Unclear, took_effect: Callable[[], bool]) -> None:
    try:
        done = took_effect()
    except BerthError as second:
        raise Unclear(f"{error.problem}, and then {second}") from None
    if not done:
        raise Unreachable(f"{error.problem}, and it had no effect; {CHECK_THE_SERVER}") from None
