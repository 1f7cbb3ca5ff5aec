"""Ansible's module class, with a look at the arguments before it converts them and before it shows them."""

from __future__ import annotations

import os
from typing import Any, NoReturn

from ansible.module_utils.basic import AnsibleModule

from .._engine.errors import InputError
from .arguments import name_warnings, tidied
from .options import Spec
from .secrets import concealed
from .spelling import Spelling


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

    def _load_params(self) -> None:
        super()._load_params()  # type: ignore[no-untyped-call]
        for option, value in list(self.params.items()):
            if value is None and option in self.argument_spec:  # or Ansible would refuse it where there is a default
                del self.params[option]
                continue
            try:
                self.params[option] = tidied(value, option, self.argument_spec)
            except InputError as error:
                self.faults += error.faults
        self.name_warnings += name_warnings(self.params)

    def _log_invocation(self) -> None:
        self._conceal()
        super()._log_invocation()  # type: ignore[no-untyped-call]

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
            self.options, self.params = self.params, concealed(self.params, {*self.argument_spec, *aliases})
