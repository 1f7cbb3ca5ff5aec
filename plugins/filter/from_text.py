# Copyright (c) Berth contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402  (Ansible wants the documentation above the imports)

from __future__ import annotations

DOCUMENTATION = r"""
name: from_text
short_description: Read a variable that may have come as JSON or YAML text
author: Berth contributors (!UNKNOWN)
description:
  - A survey, or C(-e key=value), can give only text. Berth's roles read their structures through this.
  - Text that holds a list or a dictionary is parsed. Any other value is returned as it is.
  - An error never quotes the text, which may hold secrets.
positional: name, default
options:
  _input:
    description: The variable's value.
    type: raw
    required: true
  name:
    description: The variable's name, for the message of an error.
    type: str
    required: true
  default:
    description: What stands for null and for blank text, such as an unanswered question.
    type: raw
    default: {}
"""

EXAMPLES = r"""
- name: Choose hosts for the VMs that a survey describes
  berth.placement.vm_host_select:
    vms: "{{ wanted | berth.placement.from_text('wanted', []) }}"
"""

RETURN = r"""
_value:
  description: The list or dictionary, the default, or the value as it came.
  type: raw
"""

from collections.abc import Callable

from ansible.errors import AnsibleFilterError

from ..module_utils._engine.errors import InputError
from ..plugin_utils import _values


def from_text(value: object, name: str, default: object = None) -> object:
    try:
        return _values.from_text(value, name, default)
    except InputError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"from_text": from_text}
