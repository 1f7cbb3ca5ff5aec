# Copyright (c) Berth contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

# Ansible wants the documentation above the imports, and its base classes have few annotations.
# ruff: noqa: E402
# mypy: allow-untyped-calls

from __future__ import annotations

DOCUMENTATION = r"""
name: source_option
short_description: Read an option from a source file of Berth's inventory plugin
description:
  - Returns options of a P(berth.placement.fleet#inventory) source, decrypted and templated.
  - The inventory plugin puts this lookup into C(berth_connection) in place of each secret, so that the roles get the
    secret and the inventory does not hold it.
version_added: 0.1.0
author:
  - Berth contributors (!UNKNOWN)
options:
  _terms:
    description: The names of the options.
    type: list
    elements: str
    required: true
  source:
    description: The path of the source file.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Read a site with the token of its inventory source
  berth.placement.fleet_info:
    provider: proxmox
    api_url: pve1.example.com
    api_token: "{{ lookup('berth.placement.source_option', 'api_token', source='site.berth.yml') }}"
"""

RETURN = r"""
_raw:
  description: The value of each option.
  type: list
  elements: raw
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..module_utils._engine.errors import InputError, certain
from ..plugin_utils._inventory.source import Source


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[Any]:
        self.set_options(var_options=variables, direct=options)
        path = self.get_option("source")
        try:
            source = Source(certain(self._loader), path)
            if missing := [key for key in terms if key not in source.written]:
                raise InputError(*(f"{key}: the file has no such option" for key in missing))
            return [source.value(key) for key in terms]
        except InputError as error:
            raise AnsibleLookupError(f"{path}: {error}") from None
