# Copyright (c) Berth contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402  (Ansible wants the documentation above the imports)

from __future__ import annotations

DOCUMENTATION = r"""
name: from_prometheus
short_description: Turn the answers to Prometheus range queries into C(metrics)
author: Berth contributors (!UNKNOWN)
version_added: 0.2.0
description:
  - Prometheus leaves out the samples that it lacks. This lines the series up in time, with null for each gap.
  - A series that has ended, such as that of a deleted VM, is left out, so that old figures never pass for new ones.
options:
  _input:
    description:
      - The JSON answers of C(/api/v1/query_range), by what they measure.
      - C(load) is in busy cores, and C(memory_used) in bytes. C(cpu_pressure), C(memory_pressure) and C(io_pressure)
        are shares of the time, from 0 to 1.
    type: dict
    required: true
  label:
    description: The label whose value is the VM's name or id.
    type: str
    required: true
  end:
    description: The queries' C(end), in seconds since 1970.
    type: float
    required: true
  step:
    description: The queries' C(step), in seconds.
    type: float
    required: true
"""

EXAMPLES = r"""
- name: Balance on the figures of two queries that were made with ansible.builtin.uri
  berth.placement.rebalance:
    metrics: "{{ answers | berth.placement.from_prometheus(label='vm', end=query_end, step=300) }}"
  vars:
    answers: {load: "{{ cpu.json }}", memory_used: "{{ memory.json }}"}
"""

RETURN = r"""
_value:
  description: By VM, its figures as the option C(metrics) takes them.
  type: dict
"""

from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._engine.errors import InputError
from ..plugin_utils._prometheus import metrics_from


def from_prometheus(answers: Mapping[str, Any], label: str, end: float, step: float) -> object:
    try:
        return metrics_from(answers, label, float(end), float(step))
    except InputError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"from_prometheus": from_prometheus}
