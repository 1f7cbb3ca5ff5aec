"""Checking a request's parameters against a table, with Proxmox's wording."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from lab.proxmox.errors import bad_parameters
from lab.proxmox.model import Json, properties, split_list

_LABEL = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?"
_STORAGE = r"[a-zA-Z][a-zA-Z0-9._-]*[a-zA-Z0-9]"
_CARD_MODELS = r"virtio|e1000[\w-]*|i825\w+|ne2k_\w+|pcnet|rtl8139|vmxnet3"
_CARD_OPTIONS = "model|macaddr|bridge|firewall|link_down|mtu|queues|rate|tag|trunks"
_SHAPES = {"boolean": r"[01]", "integer": r"[+-]?\d+", "number": r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"}

Format = Callable[[str], str | None]


def _matching(pattern: str, complaint: str) -> Format:
    return lambda text: None if re.fullmatch(pattern, text, re.ASCII) else complaint.format(text)


def _each(check: Format) -> Format:
    return lambda text: next(filter(None, map(check, split_list(text))), None)


def _pool(text: str) -> str | None:
    if text.count("/") > 2:
        return f"pool name '{text}' nested too deeply (max levels = 3)"
    return _matching(r"[\w.-]+(/[\w.-]+)*", "pool name '{}' contains invalid characters")(text)


def _memory(text: str) -> str | None:
    match = re.fullmatch(r"(?:current=)?(\d+)", text)
    if match is None:
        return f"current: type check ('integer') failed - got '{text}'"
    return "current: value must have a minimum value of 16" if int(match[1]) < 16 else None


def _address(text: str, parse: Callable[[str], object] = ipaddress.ip_address) -> str | None:
    try:
        parse(text)
    except ValueError:
        return f"value '{text}' does not look like a valid IP address"
    return None


def _ipconfig(text: str) -> str | None:
    options = properties(text)
    if unknown := sorted(set(options) - {"ip", "gw", "ip6", "gw6"}):
        return f"{unknown[0]}: property is not defined in schema"
    for ip, gateway, automatic in (("ip", "gw", {"dhcp"}), ("ip6", "gw6", {"dhcp", "auto"})):
        address = options.get(ip, "dhcp")
        if address not in automatic and ("/" not in address or _address(address, ipaddress.ip_interface)):
            return f"{ip}: value does not look like a valid CIDR network"
        if gateway in options and address in automatic:
            return "gateway specified without a fixed IP address"
        if gateway in options and (problem := _address(options[gateway])):
            return f"{gateway}: {problem}"
    return None


def _card(text: str) -> str | None:
    options = properties(text, "model")
    if unknown := [key for key in options if not re.fullmatch(f"{_CARD_MODELS}|{_CARD_OPTIONS}", key)]:
        return f"{unknown[0]}: property is not defined in schema"
    if not any(re.fullmatch(_CARD_MODELS, name) for name in [*options, options.get("model", "")]):
        return "model: property is missing and it is not optional"
    tag = options.get("tag", "1")
    return None if tag.isdecimal() and 1 <= int(tag) <= 4094 else "tag: value must be between 1 and 4094"


FORMATS: dict[str, Format] = {
    "addresses": _each(_address),
    "card": _card,
    "dns-name": _matching(rf"({_LABEL}\.)*{_LABEL}", "value does not look like a valid DNS name"),
    "ipconfig": _ipconfig,
    "keys": _each(_matching(r"[a-zA-Z][\w-]+", "invalid configuration ID '{}'")),
    "memory": _memory,
    "node": _matching(_LABEL, "value does not look like a valid node name"),
    "pool": _pool,
    "storage": _matching(_STORAGE, "storage ID '{}' contains illegal characters"),
    "storage-map": _each(_matching(rf"1|{_STORAGE}(:{_STORAGE})?", "storage ID '{}' contains illegal characters")),
    "tags": _each(_matching(r"\w[\w+.-]*", "invalid characters in tag")),
    "urlencoded": _matching(r"[-%\w.!~*'()]*", "invalid urlencoded string: {}"),
    "vmids": _each(_matching(r"[1-9]\d{2,8}", "value does not look like a valid VM ID")),
}


@dataclass(frozen=True)
class Param:
    type: str = "string"
    required: bool = False
    minimum: float | None = None
    maximum: float | None = None
    max_length: int | None = None
    enum: tuple[str, ...] = ()
    pattern: str | None = None
    format: str | None = None
    requires: str | None = None
    # The first version that has the parameter.
    since: int = 8
    # For a key such as net[n], how many there may be.
    slots: int = 0
    root_only: bool = False

    def convert(self, text: str) -> Any:
        if self.type == "string":
            return text
        return int(text) if re.fullmatch(_SHAPES["integer"], text) else float(text)

    def problem(self, text: str) -> str | None:
        return self._text_problem(text) if self.type == "string" else self._number_problem(text)

    def _number_problem(self, text: str) -> str | None:
        if not re.fullmatch(_SHAPES[self.type], text):
            return f"type check ('{self.type}') failed - got '{text}'"
        if self.minimum is not None and float(text) < self.minimum:
            return f"value must have a minimum value of {self.minimum}"
        if self.maximum is not None and float(text) > self.maximum:
            return f"value must have a maximum value of {self.maximum}"
        return None

    def _text_problem(self, text: str) -> str | None:
        if self.max_length is not None and len(text) > self.max_length:
            return f"value may only be {self.max_length} characters long"
        if self.enum and text not in self.enum:
            return f"value '{text}' does not have a value in the enumeration '{', '.join(self.enum)}'"
        if self.pattern and not re.fullmatch(self.pattern, text):
            return "value does not match the regex pattern"
        if self.format and (problem := FORMATS[self.format](text)):
            return f"invalid format - {problem}"
        return None


Table = Mapping[str, Param]


def look_up(table: Table, name: str) -> Param | None:
    indexed = re.fullmatch(r"([a-z]+)(0|[1-9]\d*)", name)
    if indexed and (param := table.get(f"{indexed[1]}[n]")):
        return param if int(indexed[2]) < param.slots else None
    return None if name.endswith("[n]") else table.get(name)


def validate(table: Table, given: Json) -> Json:
    """Return the parameters with numbers and flags converted, or refuse with every problem at once."""
    missing = (name for name, param in table.items() if param.required and name not in given)
    errors = dict.fromkeys(missing, "property is missing and it is not optional")
    values = {}
    for name, value in given.items():
        param = look_up(table, name)
        # A JSON body may say true, but a form has to say 1.
        text = str(int(value) if isinstance(value, bool) else value)
        if param is None:
            errors[name] = "property is not defined in schema and the schema does not allow additional properties"
        elif value is None or isinstance(value, dict | list):
            errors[name] = f"type check ('{param.type}') failed"
        elif problem := param.problem(text):
            errors[name] = problem
        elif param.requires and param.requires not in given:
            errors[param.requires] = f"missing property - '{name}' requires this property"
        else:
            values[name] = param.convert(text)
    if errors:
        raise bad_parameters(errors)
    return values
