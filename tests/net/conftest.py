"""Holds cases against their recorded digests, or records them."""

import json
import os
from difflib import unified_diff
from hashlib import sha256
from itertools import islice
from pathlib import Path

import pytest

RECORDED = Path(__file__).with_name("recorded")
TEXTS = Path(__file__).parents[2] / ".ansible" / "net"


def _digest(text):
    return sha256(text.encode()).hexdigest()[:12]


def _keep(folder, texts):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / f"{name}.json").write_text(text)


def _difference(topic, name, text, digest):
    path = TEXTS / "recorded" / topic / f"{name}.json"
    if not path.exists() or _digest(path.read_text()) != digest:
        return f"The text is in {TEXTS / 'now' / topic}. tests/net/README.md says how to get the recorded one."
    lines = unified_diff(path.read_text().splitlines(), text.splitlines(), f"{name}, recorded", "now", lineterm="")
    return "\n".join(islice(lines, 80))


@pytest.fixture
def hold():
    def held(topic, cases):
        texts = {name: json.dumps(case, indent=1, sort_keys=True) + "\n" for name, case in cases.items()}
        digests = {name: _digest(text) for name, text in texts.items()}
        path = RECORDED / f"{topic}.txt"
        _keep(TEXTS / "now" / topic, texts)
        if os.environ.get("BERTH_RECORD_NET") == "1":
            _keep(TEXTS / "recorded" / topic, texts)
            path.write_text("".join(f"{digest} {name}\n" for name, digest in digests.items()))
        recorded = {name: digest for digest, name in map(str.split, path.read_text().splitlines())}
        if changed := [name for name in digests | recorded if digests.get(name) != recorded.get(name)]:
            shown = _difference(topic, changed[0], texts.get(changed[0], ""), recorded.get(changed[0]))
            pytest.fail(f"{topic} changed in {', '.join(changed)}. If that is meant, run `make net`.\n{shown}", False)

    return held
