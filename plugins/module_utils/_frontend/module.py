"""Ansible's module class, with a look at the arguments before it converts them and before it shows them."""

from __future__ import annotations

import os
from itertools import islice
from typing import Any, NoReturn

from ansible.module_utils.basic import AnsibleModule, heuristic_log_sanitize

from .._engine.errors import InputError
from .arguments import name_warnings, tidied
from .options import Spec
from .secrets import concealed
from .spelling import Spelling

_MOST_ECHOED = 200


class Module(AnsibleModule):
    """The real values are in `options`. Ansible logs and echoes `params`, so those are left without secrets.

    `no_log` cannot do that for a key inside a raw option, and would star user data out of the results as well.
    """

    def __init__(self, spec: Spec, **constraints: Any) -> None:
        self.options: dict[str, Any] = {}
        self.faults: list[str] = []
        self.name_warnings: list[str] = []
        self._spelling = Spelling(os.environ)
        super().__init__(argument_spec=spec, supports_check_mode=True, **constraints)  # type: ignore[no-untyped-call]
        self._conceal()

    @property
    def params(self) -> dict[str, Any]:
        return self._shown_params

    @params.setter
    def params(self, written: dict[str, Any]) -> None:
        """Ansible's constructor stores the task's arguments here, and then checks and converts what it finds."""
        # A null counts as left out, or Ansible would refuse it where there is a default.
        given = {key: value for key, value in written.items() if value is not None or key not in self.argument_spec}
        for option, value in given.items():
            try:
                given[option] = tidied(value, option, self.argument_spec)
            except InputError as error:
                self.faults += error.faults
        self.name_warnings += name_warnings(given)
        self._shown_params = given

    def log(self, msg: str, log_args: dict[str, str] | None = None) -> None:
        """Ansible's constructor logs the arguments, each as text in `log_args`, and all of them in `msg`."""
        if log_args:
            self._conceal()
            log_args = log_args | {
                option: heuristic_log_sanitize(str(shown), self.no_log_values)
                for option, shown in self.params.items()
                if shown != self.options[option]
            }
            msg = "Invoked with " + " ".join(f"{option}={text}" for option, text in log_args.items())
        super().log(msg, log_args)  # type: ignore[no-untyped-call]

    def fail_json(self, msg: str, **result: Any) -> NoReturn:
        self._conceal()  # Ansible's own checks fail from inside the constructor
        super().fail_json(**self._spelling.of_result({"msg": msg, **result}))

    def exit_json(self, **result: Any) -> NoReturn:
        super().exit_json(**self._spelling.of_result(result))

    def warn(self, warning: str, **details: Any) -> None:
        super().warn(self._spelling.of_text(warning), **details)

    def _conceal(self) -> None:
        if not self.options:
            aliases = [alias for spec in self.argument_spec.values() for alias in spec.get("aliases", ())]
            self.options = self.params
            self._shown_params = _abridged(concealed(self.options, {*self.argument_spec, *aliases}))


def _abridged(value: Any) -> Any:
    """Ansible copies the echoed arguments several times over, which for a large batch takes longer than the plan."""
    if isinstance(value, dict):
        rest = {f"and {len(value) - _MOST_ECHOED} more": None} if len(value) > _MOST_ECHOED else {}
        return {key: _abridged(item) for key, item in islice(value.items(), _MOST_ECHOED)} | rest
    if isinstance(value, list) and len(value) > _MOST_ECHOED:
        return [*value[:_MOST_ECHOED], f"and {len(value) - _MOST_ECHOED} more"]
    return value
