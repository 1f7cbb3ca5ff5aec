"""Which tasks run in place, and what Ansible is asked to run for them.

Ansible packs a module with all that it imports, and the module's process compiles all of that again. That is most of a
task's time. In place, only the program differs: Ansible still starts the process, with the task's environment and
folder, passes it the arguments and reads its result. So nothing here depends on the version of Ansible.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ansible
from ansible.constants import config
from ansible.playbook.task import Task
from ansible.plugins.connection import ConnectionBase
from ansible.plugins.loader import module_loader
from ansible.template import Templar

_COLLECTION = "ansible_collections.berth.placement"
# Ansible puts the configured facility in place of these words, even where they are in a JSONARGS module's arguments.
_REWRITTEN = "syslog.LOG_USER"


def runs_in_place(task: Task, connection: ConnectionBase, templar: Templar, variables: Mapping[str, Any]) -> bool:
    """Another user, machine or Python may be unable to read the files, and an `async` task may outlive them."""
    if connection.transport != "local" or connection.become or task.async_val:
        return False
    of_host = variables["ansible_delegated_vars"][task.delegate_to] if task.delegate_to else variables
    python = templar.template(of_host.get("ansible_python_interpreter", ""))
    return python == sys.executable and _REWRITTEN not in str(task.args)


def stand_in(task: Task) -> dict[str, Any]:
    """The `module_name` and `module_args` that run the task's module in place."""
    module = Path(module_loader.find_plugin(task.action, collection_list=task.collections))
    module_loader.add_directory(str(Path(__file__).with_name("library")))
    collection = module.parents[2]
    real = {
        "action": task.action,
        "module": f"{_COLLECTION}.plugins.modules.{module.stem}",
        "collection": str(collection),
        "bytecode": _bytecode_folder(collection),
        "packages": {
            "ansible": ansible.__path__[0],
            "ansible_collections": None,
            "ansible_collections.berth": None,
            _COLLECTION: str(collection),
        },
    }
    return {"module_name": "ansible.legacy.berth_in_place", "module_args": {**task.args, "_berth_in_place": real}}


def _bytecode_folder(collection: Path) -> str | None:
    """An installed collection is often read-only, as in an execution environment. A checkout keeps its own."""
    installed = (collection / "MANIFEST.json").exists()
    return str(Path(config.get_config_value("ANSIBLE_HOME"), "berth", "bytecode")) if installed else None
