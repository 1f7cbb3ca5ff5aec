#!/usr/bin/python
"""The program that Ansible runs in place of a packed module. It imports the real one, whose bytecode Python keeps.

Ansible takes this file for a module of the JSONARGS kind: it writes the task's arguments over the marker below, and
packs nothing. Were the file to import anything of Ansible's by a statement, it would be packed like any other module.
"""

import sys

# The first entry is the playbook's folder or a temporary one, and a file there must not pass for a library.
if __name__ == "__main__" and not sys.flags.safe_path:
    del sys.path[0]

import atexit
import gc
import io
import json
from importlib import import_module
from importlib.machinery import FileFinder, SourceFileLoader
from types import CodeType, ModuleType

# JSON never has three bare quotes in a row, so no argument can end this text.
ARGUMENTS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""


def keep_bytecode(collection: str, elsewhere: str) -> None:
    """For the collection's files alone, since the libraries have theirs beside them already."""

    class Loader(SourceFileLoader):
        def get_code(self, fullname: str) -> CodeType | None:
            usual, sys.pycache_prefix = sys.pycache_prefix, elsewhere
            try:
                return super().get_code(fullname)
            finally:
                sys.pycache_prefix = usual

    def finder(folder: str) -> FileFinder:
        if not f"{folder}/".startswith(f"{collection}/"):
            raise ImportError(folder)
        return FileFinder(folder, (Loader, [".py"]))

    sys.path_hooks.insert(0, finder)


def main() -> None:
    arguments = json.loads(ARGUMENTS)
    real = arguments.pop("_berth_in_place")
    # As in a packed module, these packages start empty. Ansible's own would set up a whole controller.
    for name, folder in real["packages"].items():
        package = sys.modules[name] = ModuleType(name)
        package.__path__, package.__file__ = ([folder], f"{folder}/__init__.py") if folder else ([], None)
    if real["bytecode"]:
        keep_bytecode(real["collection"], real["bytecode"])
    # A module that was not packed reads its arguments from its input.
    task = {"ANSIBLE_MODULE_ARGS": arguments | {"_ansible_module_name": real["action"]}}
    sys.stdin = io.TextIOWrapper(io.BytesIO(json.dumps(task).encode()))
    # The collector would find nothing to free in what is imported, and need not look at anything at the end.
    gc.disable()
    module = import_module(real["module"])
    gc.enable()
    atexit.register(gc.freeze)
    module.main()


if __name__ == "__main__":
    main()
