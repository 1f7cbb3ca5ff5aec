"""The parameters of compose, checked against one VM host."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from lab.maas import capacity, composing, networks
from lab.maas.errors import ApiError, invalid
from lab.maas.model import ARCHITECTURE, VmHost
from lab.maas.state import State

LABEL = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"
# The word in brackets picks a pool called `local`, if there is one, over the default pool.
DEFAULT_STORAGE = "root:8(local)"


def read_order(maas: State, host: VmHost, given: dict[str, str]) -> composing.Order:
    """Reports every bad field at once, and ignores those it does not know."""
    readers: dict[str, Callable[[str], Any]] = {
        "cores": lambda text: _number("cores", text, 1, host.cores),
        "memory": lambda text: _number("memory", text, 1024, host.memory),
        "architecture": _architecture,
        "hostname": lambda text: _hostname(maas, text),
        "domain": lambda text: _by_id("domain", text, maas.domains),
        "zone": lambda text: _by_id("zone", text, maas.zones),
        "pool": lambda text: _by_id("pool", text, maas.pools),
        "storage": capacity.parse_storage,
        "interfaces": networks.parse_interfaces,
        "skip_commissioning": lambda text: text.lower() != "false",
    }
    values, errors = {}, {}
    for name, read in readers.items():
        if text := given.get(name, "").strip():
            try:
                values[name] = read(text)
            except ApiError as error:
                if isinstance(error.body, str):
                    raise
                errors |= error.body
    if errors:
        raise ApiError(400, errors)
    values.pop("architecture", None)
    disks = values.pop("storage", None) or capacity.parse_storage(DEFAULT_STORAGE)
    defaults = {"hostname": composing.random_name(maas), "cores": 1, "memory": 2048, "pool": host.pool}
    return composing.Order(disks=disks, **defaults | values)


def _number(name: str, text: str, least: int, most: int) -> int:
    if not re.fullmatch(r"-?\d+(\.0*)?", text):
        raise invalid(name, "Enter a whole number.")
    number = int(text.partition(".")[0])
    if number > most:
        raise invalid(name, f"Ensure this value is less than or equal to {most}.")
    if number < least:
        raise invalid(name, f"Ensure this value is greater than or equal to {least}.")
    return number


def _architecture(text: str) -> str:
    if text != ARCHITECTURE:
        raise invalid("architecture", f"Select a valid choice. {text} is not one of the available choices.")
    return text


def _hostname(maas: State, text: str) -> str:
    if maas.name_taken(text):
        raise composing.duplicate(text)
    if "_" in text.partition(".")[0]:
        raise invalid("hostname", f"Host label cannot contain underscore: {text!r}.")
    if len(text) > 255 or not re.fullmatch(rf"{LABEL}(\.{LABEL})*", text):
        raise invalid("hostname", f"Invalid DNS name: {text!r}.")
    return text


def _by_id(name: str, text: str, table: dict[str, int]) -> str:
    for key, number in table.items():
        if str(number) == text:
            return key
    raise invalid(name, "Select a valid choice. That choice is not one of the available choices.")
