"""Runs the script packages.sh on hosts, and reads what it tells."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._terminal.layout import one_line
from .settings import Settings
from .task_files import Tasks

_SCRIPT = Path(__file__).parents[3] / "roles" / "rolling_maintenance" / "files" / "packages.sh"
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def own_boot_id() -> str:
    """It tells this machine from any other, under whatever name it is reached. A container has that of its host."""
    return _BOOT_ID.read_text(encoding="ascii").strip() if _BOOT_ID.exists() else "none"


@dataclass(frozen=True)
class Packages:
    """What a host has told. With an `error`, the rest may be missing."""

    error: str = ""
    needs_become: bool = False
    boot_id: str = ""
    node: str = ""  # the name that it has as a Proxmox node
    installs: Sequence[str] = ()
    removals: Sequence[str] = ()
    running_kernel: str = ""
    next_kernel: str = ""  # empty if that cannot be told
    changed: Sequence[str] = ()  # what else takes effect only with a reboot

    @property
    def reboot_for(self) -> list[str]:
        """Proxmox writes no /run/reboot-required for a new kernel, so the kernels are compared."""
        is_other = self.next_kernel not in ("", self.running_kernel)
        return [*([f"kernel {self.next_kernel}"] if is_other else []), *self.changed]

    @property
    def is_current(self) -> bool:
        return not (self.installs or self.removals or self.reboot_for)


def asking(title: str, command: str, delegates: Mapping[str, str], settings: Settings) -> Tasks:
    """The stage that runs the script. `delegates` has the inventory's name of each host."""
    words = [str(_SCRIPT), command, str(settings.number("berth_wait_timeout")), own_boot_id()]
    hosts = [{"name": name, "label": one_line(name), "delegate": delegate} for name, delegate in delegates.items()]
    return Tasks(title, "packages", {"hosts": hosts, "command": shlex.join(words), "changes": command == "upgrade"})


def answers(settings: Settings) -> dict[str, Packages]:
    """By host, for the step that follows that stage."""
    results = settings.get("__berth_packages")["results"]
    return {one["__berth_login"]["__berth_target"]["name"]: _read(one["__berth_login"], one) for one in results}


def _read(login: Mapping[str, Any], result: Mapping[str, Any]) -> Packages:
    if login.get("rc") != 0:
        return Packages(f"Ansible cannot log in: {cause_of(login)}")
    told = defaultdict(list)
    for words in (line.strip().split(" ", 2) for line in result.get("stdout", "").splitlines()):
        if len(words) == 3 and words[0] == "berth":
            told[words[1]].append(words[2])
    error = ""
    if told["error"]:
        error = told["error"][0] + (f": {' '.join(told['cause'])}" if told["cause"] else "")
    elif not told["end"]:
        error = f"its packages could not be seen to: {cause_of(result)}"
    return Packages(
        error=error,
        needs_become="0" not in login["stdout"].split(),
        boot_id="".join(told["boot"]),
        node="".join(told["node"]),
        installs=told["install"],
        removals=told["remove"],
        running_kernel="".join(told["running"]),
        next_kernel="".join(told["next"]),
        changed=told["changed"],
    )


def cause_of(result: Mapping[str, Any]) -> str:
    """The last line of what a failed task has said."""
    texts = (str(result.get(key) or "").strip() for key in ("stderr", "stdout", "msg"))
    return next(filter(None, texts), "it gave no reason").splitlines()[-1].removeprefix("Task failed: ")
