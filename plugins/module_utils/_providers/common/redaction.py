"""Keeps secrets out of messages that quote a server, which may echo what it was sent, in part or encoded."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable, Iterator
from email import message_from_string
from itertools import groupby
from urllib.parse import quote, quote_plus

from ..._engine.text import STARS

# This many characters in a row give a secret away. Fewer would also match the ordinary words of a message.
_TELLING = 12
_LONGEST_TEXT = 1000


class Redactor:
    """For a client that learns of secrets as it goes."""

    def __init__(self, telling: int = _TELLING) -> None:
        self._telling = telling
        self._secrets: frozenset[str] = frozenset()

    def add(self, *secrets: str | None) -> None:
        self._secrets |= set(filter(None, secrets))

    def cleaned(self, text: str) -> str:
        return hidden(text[:_LONGEST_TEXT], self._secrets, self._telling)


def hidden(text: str, secrets: Iterable[str], telling: int = _TELLING) -> str:
    forms = {form for secret in secrets for form in _forms(secret) if form}
    known, covered = "\0".join(forms), set[int]()
    for start in range(len(text) - telling + 1):
        if text[start : start + telling] in known:
            covered.update(range(start, start + telling))
    for form in (form for form in forms if len(form) < telling):
        for found in re.finditer(rf"(?:(?<![A-Za-z])|(?<=%[0-9A-F]{{2}})){re.escape(form)}(?![A-Za-z0-9])", text):
            covered.update(range(*found.span()))
    runs = groupby(range(len(text)), covered.__contains__)
    return "".join(STARS if secret else "".join(text[index] for index in run) for secret, run in runs)


def in_user_data(document: str | None) -> list[str]:
    """The document, and each part of it as cloud-init would quote it."""
    if not document:
        return []
    message = message_from_string(document)
    parts = (part.get_payload(decode=True) for part in message.walk() if message.is_multipart())
    return [document, *(part.decode(errors="replace") for part in parts if isinstance(part, bytes))]


def _forms(secret: str) -> Iterator[str]:
    sent = base64.b64encode(secret.encode()).decode()
    yield from (secret, " ".join(secret.split()), ascii(secret)[1:-1], quote(secret, safe=""), quote_plus(secret))
    yield from (sent, quote_plus(sent))
