"""What the providers that speak HTTP through requests have in common."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._engine.inputs import fields

with suppress(ImportError):  # each provider names the libraries that it misses
    from urllib3.exceptions import ConnectTimeoutError


def trust(values: Mapping[str, Any], locate: Callable[[str], str]) -> bool | str:
    """`validate_certs` and `ca_path` as one setting."""
    if not fields.boolean(values.get("validate_certs", True), "validate_certs"):
        return False
    if "ca_path" not in values:
        return True
    if not Path(path := locate(values["ca_path"])).exists():
        raise fields.refuse(values["ca_path"], "ca_path", "the path of a file or folder of certificates")
    return path


def certificate_fault(error: Exception) -> str | None:
    if "CERTIFICATE_VERIFY_FAILED" not in str(error):
        return None
    return "".join(re.split(r"verify failed: | \(_ssl", str(error))[1:2]) or "no reason given"


def cannot_connect(error: Exception) -> str | None:
    """The cause, if the request was certainly never sent."""
    cause = getattr(error.args[0], "reason", None) if error.args else None
    # This class also stands for a refused connection and an unknown name.
    return str(cause).rpartition(": ")[2] if isinstance(cause, ConnectTimeoutError) else None
