"""Earlier releases, taken from git history and run in a process of their own."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Add a commit here when it is released.
RELEASES = ("fe80cbd",)

_ANSWER_CALLS = """
import json, sys
from support import modules
assert modules.runner.__file__.startswith(sys.argv[1]), "this is not the release's own code"
for line in sys.stdin:
    print(json.dumps(modules.call(**json.loads(line))), flush=True)
"""


def unpacked(commit, folder):
    """The release's tree, as a collection under the folder."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], capture_output=True)
    if archive.returncode:
        pytest.skip(f"the git history lacks {commit}")
    tree = folder / "ansible_collections" / "berth" / "placement"
    tree.mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", tree], input=archive.stdout, check=True)
    return tree


@contextmanager
def modules_of(tree):
    """A function that calls one of the release's modules, which must succeed."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, (tree.parents[2], tree / "tests")))}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", _ANSWER_CALLS, tree], env=environment, **pipes) as process:

        def call(module, **arguments):
            print(json.dumps({"module": module, **arguments}), file=process.stdin, flush=True)
            result = json.loads(process.stdout.readline())
            assert not result.get("failed"), result["msg"]
            return result

        yield call
