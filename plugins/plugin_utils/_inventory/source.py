"""An inventory source file: its templates, its vaulted values, and the options that it shares with the modules."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.parameters import remove_values
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar
from ansible.utils.vars import load_extra_vars

from ...module_utils._engine.errors import InputError, suggest
from ...module_utils._frontend.options import COMMON
from ...module_utils._providers.registry import PRIVATE_OPTIONS, SECRET_OPTIONS
from .trust import load_trusted

_SPELLINGS = {name: option for option, spec in COMMON.items() for name in (option, *spec.get("aliases", ()))}
_SECRETS = frozenset({*PRIVATE_OPTIONS, *SECRET_OPTIONS})


class Source:
    def __init__(self, loader: DataLoader, path: str) -> None:
        self.path = Path(path).absolute()
        self._templar = Templar(loader=loader, variables=load_extra_vars(loader))
        self.written = load_trusted(loader, str(self.path))
        if not isinstance(self.written, Mapping):
            raise InputError("expected a dictionary of options")

    def refuse_unknown(self, others: Collection[str]) -> None:
        """Ansible would pass over a misspelt option, and the environment might then supply another site."""
        known = {*_SPELLINGS, *others}
        if unknown := [str(key) for key in self.written if key not in known]:
            raise InputError(*(f"{key}: there is no such option; {suggest(key, known)}" for key in unknown))

    def given(self) -> dict[str, Any]:
        """The connection options and the policy that the file has, as plain values."""
        values = {key: self.value(key) for key in self.written if key in _SPELLINGS}
        return {key: value for key, value in values.items() if value not in (None, "")}

    def value(self, key: str) -> Any:
        try:
            # The round trip decrypts, and sheds the classes that Ansible's versions wrap values in.
            value = json.loads(json.dumps(self._templar.template(self.written[key]), default=str))
        except AnsibleError as error:
            # Ansible's own message may quote the template, and with it a part of the secret.
            cause = "is a variable undefined, or the vault password missing?" if is_secret(key) else error.message
            raise InputError(f"{key}: cannot be templated or decrypted; {cause}") from None
        is_path = COMMON.get(key, {}).get("type") == "path" and value and isinstance(value, str)
        return self._located(value) if is_path else value

    def _located(self, path: str) -> str:
        """A relative path is looked for beside this file, and then where Ansible was started."""
        beside = self.path.parent / Path(path).expanduser()
        return str(beside if beside.exists() or not Path(path).exists() else Path(path).absolute())


def is_secret(key: str, value: object = None) -> bool:
    has_login = key.endswith(("_url", "_host")) and "@" in str(value)
    return has_login or _SPELLINGS.get(key) in _SECRETS


def as_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Checked and completed as a module's would be."""
    result = ArgumentSpecValidator(COMMON).validate(dict(given))
    if result.error_messages:
        secrets = {str(value) for key, value in given.items() if is_secret(key, value)}
        raise InputError(*remove_values(result.error_messages, secrets))
    return {option: result.validated_parameters[option] for option in COMMON}
