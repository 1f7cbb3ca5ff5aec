"""Puts a role's variables in the place of the options that a message names, since those are what its user types."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .options import COMMON
from .relay_variables import SPELLING_VARIABLE

# The keys of a result that hold words for people. An export is data, and stays as it is.
_WORDS = frozenset({"msg", "summary", "message", "error", "why", "advice", "explanation"})
_DATA = frozenset({"fleet", "diff", "policy"})
# These are keys of an entry or a step as well, and a message that quotes one means that.
_ALSO_KEYS = frozenset({"tags", "reason"})
# Every role spells these alike, so the action plugin need not load the providers to list them.
_CONNECTION = {option: f"berth_connection.{option}" for option in COMMON if option != "policy"}

_MENTION = re.compile(
    r"(?<!own )`(?P<quoted>[a-z_]+)(?P<keys>[.\[][^`: ]*)?(?P<value>: [^`]*)?`(?! in the VM's own rules)"
    r"|(?<![\w./`-])(?P<path>[a-z_]+)(?=\[\d+\]|(?<=\bpolicy)\.[a-z_]+(?<!\.yml)(?<!\.yaml)\b)"
)
_FAULT = re.compile(r"^[a-z_]+(?=(?:[.\[]\S*)?: )", re.MULTILINE)
# An entry is written for `provision`, whatever the module that speaks of it calls `vms`.
_OF_PROVISION = re.compile(r"(?<=entry of )`vms`")


class Spelling:
    def __init__(self, environment: Mapping[str, str]) -> None:
        pairs = (pair.partition("=") for pair in environment.get(SPELLING_VARIABLE, "").split(",") if pair)
        self._variables = {option: variable for option, _, variable in pairs}
        if self._variables:
            self._variables |= _CONNECTION

    def of_text(self, text: str) -> str:
        if not self._variables:
            return text
        return _MENTION.sub(self._respelt, _OF_PROVISION.sub("`berth_vms`", text))

    def _respelt(self, mention: re.Match[str]) -> str:
        option = mention["quoted"] or mention["path"]
        if option not in self._variables or mention["quoted"] in _ALSO_KEYS:
            return mention[0]
        name = self._variables[option] + (mention["keys"] or "")
        if mention["path"]:
            return name
        variable, _, key = name.partition(".")
        value = mention["value"] or ""
        return f"`{key}{value}` in `{variable}`" if key and value and "[" not in name else f"`{name}{value}`"

    def of_result(self, result: dict[str, Any]) -> dict[str, Any]:
        if not self._variables:
            return result
        spelt: dict[str, Any] = self._within(result, is_words=False)
        # Only in a fault of the input does a line begin with an option. Elsewhere that is the name of a VM.
        if result.get("error", {}).get("code") == "invalid_input":
            for key in spelt.keys() & {"msg", "summary"}:
                spelt[key] = _FAULT.sub(lambda found: self._variables.get(found[0], found[0]), spelt[key])
        return spelt

    def _within(self, value: Any, is_words: bool) -> Any:
        if isinstance(value, dict):
            return {
                key: item if key in _DATA else self._within(item, is_words or key in _WORDS)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._within(item, is_words) for item in value]
        return self.of_text(value) if is_words and isinstance(value, str) else value
