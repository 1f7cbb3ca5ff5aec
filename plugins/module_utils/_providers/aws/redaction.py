"""Keeps secrets out of messages. A server may quote any part of a request, in the form in which it was sent."""

from __future__ import annotations

import base64
from itertools import groupby
from urllib.parse import quote

# Any stretch of this length that a secret also has is hidden, so that a quotation that is cut short is too.
_STRETCH = 8
_LONGEST_TEXT = 1000


class Redactor:
    def __init__(self) -> None:
        self._forms: frozenset[str] = frozenset()

    def add(self, secret: str | None) -> None:
        if secret and secret not in self._forms:
            forms = (secret, base64.b64encode(secret.encode()).decode())
            self._forms |= {*forms, *(quote(form, safe="") for form in forms)}

    def cleaned(self, text: str) -> str:
        text = text[:_LONGEST_TEXT]
        hidden = {index for form in self._forms for index in _shared(text, form)}
        runs = groupby(enumerate(text), lambda pair: pair[0] in hidden)
        return "".join("********" if secret else "".join(letter for _, letter in run) for secret, run in runs)


def _shared(text: str, secret: str) -> set[int]:
    size = min(_STRETCH, len(secret))
    starts = (start for start in range(len(text) - size + 1) if text[start : start + size] in secret)
    return {index for start in starts for index in range(start, start + size)}
