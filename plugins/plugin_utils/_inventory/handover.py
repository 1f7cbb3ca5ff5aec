"""Gives the roles the source's site, as `berth_connection` and `berth_policy` of the group `all`."""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.inventory.data import InventoryData

from .source import is_secret
from .trust import as_setting, as_template, as_text

UNREAD_SOURCE = "fleet_unread"

_OWNER = "fleet_source"
_UNREAD = "Berth's inventory source could not be read; see the warnings above"
_SEVERAL = "the inventory has several Berth sources, so set berth_connection and berth_policy, or use one source"


class Handover:
    """Ansible only warns of a source that fails. A role must then fail too, and not take the environment's site."""

    def __init__(self, inventory: InventoryData, path: Path) -> None:
        self._inventory, self._path = inventory, path
        present = inventory.groups["all"].vars
        self._alone = present[_OWNER] == str(path) if _OWNER in present else "berth_connection" not in present
        if self._alone:
            self._set(_OWNER, as_setting(str(path)))
            self._withhold("berth_connection", _UNREAD)
        elif _OWNER in present:
            self._withhold("berth_connection", _SEVERAL)
            self._withhold("berth_policy", _SEVERAL)

    def give(self, given: Mapping[str, Any]) -> None:
        if not self._alone:
            return
        connection = {key: self._shown(key, value) for key, value in given.items() if key != "policy"}
        self._set("berth_connection", connection)
        if "policy" in given and "berth_policy" not in self._inventory.groups["all"].vars:
            self._set("berth_policy", as_setting(given["policy"]))

    def note_failure(self) -> None:
        """Without the source's hosts, a hook could be sent to another site's host of the same name."""
        self._set(UNREAD_SOURCE, as_text(str(self._path)))

    def _shown(self, key: str, value: object) -> object:
        """A secret stays in its file, since ansible-inventory prints variables and AWX stores them."""
        if not is_secret(key, value):
            return as_setting(value)
        path = str(self._path)
        # Ansible's versions disagree on quotes and backslashes inside a template.
        encoded = f"'{base64.b64encode(os.fsencode(path)).decode()}' | b64decode"
        term = encoded if set(path) & set("'\\{}\n") else f"'{path}'"
        return as_template(f"{{{{ lookup('berth.placement.source_option', '{key}', source={term}) }}}}")

    def _withhold(self, name: str, why: str) -> None:
        self._set(name, as_template(f'{{{{ undef(hint="{why}") }}}}'))

    def _set(self, name: str, value: object) -> None:
        self._inventory.set_variable("all", name, value)
