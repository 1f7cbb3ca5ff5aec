"""What AWX answers when it will not do something."""

from __future__ import annotations


class Refusal(Exception):
    def __init__(self, field: str, message: str, status: int = 400) -> None:
        super().__init__(f"{field}: {message}")
        self.status = status
        self.body = {field: message}
