"""A bare client for the lab's own tests. It shares nothing with the adapter."""

from __future__ import annotations

import json
import secrets
import time
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlencode, urlsplit

from lab.maas.model import API


@dataclass
class Answer:
    status: int
    body: Any
    headers: Message


def authorization(key: str, **overrides: object) -> str:
    consumer, token, secret = key.split(":")
    fields = {
        "version": "1.0",
        "signature_method": "PLAINTEXT",
        "consumer_key": consumer,
        "token": token,
        "signature": f"%26{secret}",
        "nonce": secrets.token_hex(8),
        "timestamp": int(time.time()),
    } | overrides
    return "OAuth " + ", ".join(f'oauth_{name}="{value}"' for name, value in fields.items())


@dataclass
class Client:
    url: str
    key: str | None

    def send(self, method: str, target: str, body: str | None = None, headers: dict[str, str] | None = None) -> Answer:
        """`target` is relative to the API, unless it starts with a slash."""
        signed = {"Authorization": authorization(self.key)} if self.key else {}
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=30)
        try:
            connection.request(method, target if target[0] == "/" else API + target, body, signed | (headers or {}))
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        is_json = response.headers.get_content_type() == "application/json"
        return Answer(response.status, json.loads(text) if is_json else text, response.headers)

    def get(self, target: str, **query: object) -> Answer:
        return self.send("GET", f"{target}?{urlencode(query, doseq=True)}" if query else target)

    def post(self, target: str, **form: object) -> Answer:
        return self._submit("POST", target, form)

    def put(self, target: str, **form: object) -> Answer:
        return self._submit("PUT", target, form)

    def delete(self, target: str) -> Answer:
        return self.send("DELETE", target)

    def _submit(self, method: str, target: str, form: dict[str, object]) -> Answer:
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.send(method, target, urlencode(form, doseq=True), headers)
