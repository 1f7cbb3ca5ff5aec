"""Names a Python library that is missing, with the command that installs it."""

from __future__ import annotations

import shlex
import sys
from importlib import import_module

from ..._engine.errors import BerthError

_IMPORTED_AS = {"PyYAML": "yaml", "requests-oauthlib": "requests_oauthlib"}


def require(purpose: str, *libraries: str) -> None:
    """The command names this very Python, since the `pip` on the PATH often belongs to another."""
    if missing := [library for library in libraries if not _loads(library)]:
        named = f"libraries {' and '.join(missing)}" if len(missing) > 1 else f"library {missing[0]}"
        command = shlex.join([sys.executable, "-m", "pip", "install", *missing])
        raise BerthError("missing_library", f"{purpose} needs the Python {named}. Run: {command}")


def _loads(library: str) -> bool:
    try:
        import_module(_IMPORTED_AS.get(library, library))
    except ImportError:
        return False
    return True
