"""The replies recorded from MAAS, which are not in this tree."""

import json
import os
from pathlib import Path

import pytest


def _folder():
    folder = Path(os.environ.get("BERTH_REFERENCE_DATA", "/nonexistent"), "maas")
    if not folder.exists():
        pytest.skip("BERTH_REFERENCE_DATA does not point at the recorded MAAS replies, which are not in this tree")
    return folder


def recorded(name):
    return json.loads((_folder() / f"{name}.json").read_text())


def recordings():
    return {str(path.relative_to(_folder()).with_suffix("")) for path in _folder().rglob("*.json")}
