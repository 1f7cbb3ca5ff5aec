"""The collection as it is shipped, and environments that have no link to the checkout."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# ansible-core 2.19 imports something that cryptography has deprecated, and says so on every start.
SETTINGS = {"LC_ALL": "C.UTF-8", "PYTHONWARNINGS": "ignore:DSA is deprecated"}
# What work leaves in a checkout.
LITTER = [
    ".ansible/logs/molecule-drain.log",
    ".mypy_cache/3.11/cache.db",
    ".pytest_cache/README.md",
    ".ruff_cache/CACHEDIR.TAG",
    ".venv/pyvenv.cfg",
    "berth-placement-0.0.1.tar.gz",
    "playbooks/.ansible/.lock",
    "plugins/modules/__pycache__/vm.cpython-311.pyc",
    "uv.lock",
]


@dataclass
class User:
    """Somebody with a Python environment, a home folder, and no settings or logins."""

    venv: Path
    home: Path

    @property
    def collections(self):
        return self.home / ".ansible/collections"

    @property
    def collection(self):
        return self.collections / "ansible_collections/berth/placement"

    def run(self, program, *arguments, cwd=None, **variables):
        """The output of a program that must succeed."""
        sealing = {key: value for key, value in os.environ.items() if key.upper().startswith(("AWS_", "BOTO_", "NO_"))}
        path = os.pathsep.join([str(self.venv / "bin"), str(Path(shutil.which("git")).parent), os.defpath])
        done = subprocess.run(
            [program, *arguments],
            cwd=cwd or self.home,
            env={"HOME": str(self.home), "PATH": path, **SETTINGS, **sealing, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    def install(self, source):
        assert not list(self.venv.glob("lib/*/site-packages/ansible_collections/berth"))
        self.run("ansible-galaxy", "collection", "install", "--offline", source)
        return self


@pytest.fixture(scope="session")
def new_user(tmp_path_factory):
    def make(environment):
        if not (venv := ROOT / ".venv" / environment).is_dir():
            pytest.fail(f"{venv} is missing: run `make .venv/.{environment}`", pytrace=False)
        return User(venv, tmp_path_factory.mktemp("home"))

    return make


@pytest.fixture(scope="session")
def checkout(tmp_path_factory, new_user):
    """The working tree as a repository of its own, with uncommitted changes in it, and well used."""
    copy = tmp_path_factory.mktemp("checkout") / "berth"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".git", ".venv", ".ansible", ".*_cache", "__pycache__"))
    for name in LITTER:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_text("litter")
    (copy / ".venv/placement").symlink_to(copy)
    user = new_user("checkers")
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit --message test"):
        user.run("git", *command.split(), cwd=copy)
    return copy


@pytest.fixture(scope="session")
def tarball(checkout, new_user):
    user = new_user("checkers")
    user.run("ansible-galaxy", "collection", "build", checkout)
    [built] = user.home.glob("*.tar.gz")
    return built
