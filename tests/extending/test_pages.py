"""The pages for developers show code that is tested, and name files that exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXTENDING = (ROOT / "docs" / "extending.md").read_text()


def test_the_code_of_the_worked_examples_is_the_code_that_runs():
    tested = "".join(path.read_text() for path in Path(__file__).parent.glob("*.py"))
    blocks = re.findall(r"```python\n(.*?)```", EXTENDING, re.DOTALL)
    lines = [line.strip() for block in blocks for line in block.splitlines()]

    assert len(blocks) > 3
    assert [line for line in lines if line not in tested] == []


@pytest.mark.parametrize("page", ["architecture.md", "extending.md"])
def test_the_files_that_a_page_names_exist(page):
    named = re.findall(r"`((?:_[a-z]+|plugins|tests)/[\w/.]*)`", (ROOT / "docs" / page).read_text())
    paths = [ROOT / name if name[0] != "_" else ROOT / "plugins" / "module_utils" / name for name in named]
    to_be_added = re.compile("shut_down.py|NAME")

    assert len(paths) > 10
    assert [path for path in paths if not (path.exists() or to_be_added.search(str(path)))] == []
