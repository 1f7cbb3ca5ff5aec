"""`make test` and `make release-check` share out the tests between them, and CI runs both."""

import os
import shlex
import subprocess
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@cache
def recipe(target):
    """What make would run in a new checkout."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFLAGS"))}
    return subprocess.check_output(["make", "--dry-run", "--always-make", target], cwd=ROOT, env=environment, text=True)


def selections(target):
    """The arguments of each pytest that it runs, without those that only spread the work."""
    lines = (line for line in recipe(target).splitlines() if line.startswith("pytest "))
    return [shlex.split(line.partition("--dist worksteal")[2]) for line in lines]


def test_every_test_is_in_exactly_one_of_the_two():
    assert selections("test") == [["-m", "not release"]]
    assert selections("release-check") == [["-m", "release"]]


def test_ci_runs_both():
    command = (ROOT / ".ci" / "run").read_text().splitlines()[-1].split()

    assert (command[0], command[-2:]) == ("make", ["test", "release-check"])


def test_make_test_runs_the_linters_and_every_scenario():
    scenarios = [path.parent.name for path in ROOT.glob("extensions/molecule/*/molecule.yml")]
    wanted = ["ruff check", "ruff format", "mypy", "ansible-lint", *(f"--scenario-name {name} " for name in scenarios)]

    assert scenarios
    assert [command for command in wanted if command not in recipe("test")] == []


@pytest.mark.parametrize("extra", ["chromium", ".venv/checkers", ".venv/oldest"])
def test_only_the_release_check_installs_the_extras(extra):
    assert [target for target in ("test", "quick", "release-check") if extra in recipe(target)] == ["release-check"]
