"""A role's variables as Python values. Each is evaluated when it is first read, and then only once in a task."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from .._values import from_text

_OWN_PLAYBOOKS = Path(__file__).resolve().parents[3] / "playbooks"


def listed_names(wanted: object) -> list[str]:
    """The names in berth_hosts, in whichever form it came."""
    listed = from_text(wanted, "berth_hosts") if isinstance(wanted, str) and wanted.lstrip().startswith("[") else wanted
    return [name for part in re.split("[,\n]", ",".join(_flat(listed))) if (name := part.strip())]


def _flat(value: object) -> Iterator[str]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _flat(item)
    elif value is not None:
        yield str(value)


class Settings:
    """`evaluate` templates a dictionary of variables, and leaves out those that are `omit`."""

    def __init__(self, variables: Mapping[str, Any], evaluate: Callable[[dict[str, Any]], Mapping[str, Any]]) -> None:
        self.variables = variables
        self._evaluate = evaluate
        self._values: dict[str, Any] = {}
        self._structures: dict[str, Any] = {}

    def get(self, name: str, default: Any = None) -> Any:
        if name not in self._values and name in self.variables:
            self._values |= self._evaluate({name: self.variables[name]})
        return self._values.get(name, default)

    def flag(self, name: str) -> bool:
        value = self.get(name)
        with suppress(TypeError):
            return bool(boolean(value))
        return bool(value)

    def number(self, name: str) -> int:
        return int(float(self.get(name) or 0))

    def structure(self, name: str, default: object = None) -> Any:
        """A list or a dictionary, which may have come as JSON or YAML text."""
        if name not in self._structures:
            self._structures[name] = from_text(self.get(name), name, default)
        return self._structures[name]

    def options(self, *names: str) -> dict[str, Any]:
        """The options of a module whose variables are their names with the prefix, and which it reads itself."""
        return {name: self.get(f"berth_{name}") for name in names}

    def site(self) -> dict[str, Any]:
        """The options of every module."""
        return {**self.structure("berth_connection"), "policy": self.structure("berth_policy")}

    def limits(self) -> dict[str, Any]:
        """The options of the modules that change something."""
        return {name: self.number(f"berth_{name}") for name in ("concurrency", "wait_timeout", "lease_wait")}

    def saved_plan(self) -> dict[str, Any]:
        return {"plan": self.structure("berth_plan"), "stale_plan": self.get("berth_stale_plan")}

    def replacements(self) -> Any:
        """The entries from which VMs may be rebuilt. Only the role `drain` brings the variable's default along."""
        name = "berth_replacements" if "berth_replacements" in self.variables else "__berth_default_replacements"
        return from_text(self.get(name), "berth_replacements", [])

    def hook_folders(self) -> list[Path]:
        """Where a relative path is looked for. The folder of Berth's own playbooks holds nothing of the user's."""
        folders = dict.fromkeys(Path(one).resolve() for one in (str(self.get("playbook_dir", ".")), "."))
        return [folder for folder in folders if folder != _OWN_PLAYBOOKS]
