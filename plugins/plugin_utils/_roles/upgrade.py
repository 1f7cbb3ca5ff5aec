"""`berth_upgrade`: the rolling role's own maintenance tasks, which upgrade a host and reboot it if it needs that."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from ...module_utils._frontend.words import counted, some
from .inventory_names import login_names
from .outcomes import Outcomes
from .packages import Packages, answers, asking, cause_of, own_boot_id
from .run import Result, Run, refusal
from .settings import Settings
from .stages import Stage, Step
from .task_files import Tasks

UPGRADE = "berth_upgrade"

_MOST_NAMED = 5


class Upgrade:
    """It keeps nothing between runs. Each host tells whether it has packages to install, or a reboot to make."""

    def __init__(self, settings: Settings, fleet: Result, hosts: Sequence[str], outcomes: Outcomes) -> None:
        if fleet.get("elastic"):
            raise refusal(f"{UPGRADE}: must be false, since the provider maintains these hosts, and they take no login")
        self._delegates = login_names(settings.variables, fleet["site"], hosts)
        self._outcomes = outcomes
        self._found: dict[str, Packages] = {}

    def looking(self, run: Run) -> list[Stage]:
        """Asks every host before any is drained, so that one that cannot be upgraded is known at the start."""
        if not self._delegates:
            return []
        command = "preview" if run.dry_run else "look"
        stage = asking("See what each host has to upgrade", command, self._delegates, run.settings)
        return [stage, Step("Note the hosts that have nothing to do", self._note)]

    def _note(self, run: Run) -> None:
        self._found = answers(run.settings)
        if faults := list(_faults(self._found)):
            raise refusal(*faults, code="task_failed")

    def is_current(self, host: str) -> bool:
        return self._found[host].is_current

    def lines(self) -> Iterator[str]:
        for host, found in self._found.items():
            parts = [
                found.installs and f"{counted(len(found.installs), 'package')} to upgrade",
                found.removals and f"{some(found.removals, _MOST_NAMED)} to remove",
                found.reboot_for and f"a reboot for {', '.join(found.reboot_for)}",
            ]
            if not found.is_current:
                yield f"{host} has {', and '.join(str(part) for part in parts if part)}"

    def around(self, host: str, own_tasks: Sequence[Stage], settings: Settings) -> list[Stage]:
        """The user's tasks come before the reboot, so that one reboot serves both, and they may make it needless."""
        stages: list[Stage] = [self._asking(f"Upgrade {host}", "upgrade", host, settings)]
        if own_tasks:
            stages += [Step(f"Check the upgrade of {host}", partial(self._note_upgrade, host)), *own_tasks]
            stages.append(self._asking(f"See what {host} has loaded", "state", host, settings))
        deciding = partial(self._reboot_if_needed, host, not own_tasks)
        return [*stages, Step(f"See whether {host} needs a reboot", deciding, plans=True)]

    def _asking(self, title: str, command: str, host: str, settings: Settings) -> Tasks:
        return asking(title, command, {host: self._delegates[host]}, settings)

    def _note_upgrade(self, host: str, run: Run) -> None:
        if installs := _answer(host, run).installs:
            self._outcomes.note(host, f"{counted(len(installs), 'package')} upgraded")

    def _reboot_if_needed(self, host: str, follows_upgrade: bool, run: Run) -> list[Stage]:
        if follows_upgrade:
            self._note_upgrade(host, run)
        if not (before := _answer(host, run)).reboot_for:
            run.show([f"{host} needs no reboot"])
            return []
        run.show([f"{host} needs a reboot for {', '.join(before.reboot_for)}"])
        given = {
            "delegate": self._delegates[host],
            "become": before.needs_become,
            "timeout": run.settings.number("berth_wait_timeout"),
        }
        return [
            Tasks(f"Reboot {host}", "reboot", given),
            self._asking(f"See what {host} has booted", "state", host, run.settings),
            Step(f"Check the reboot of {host}", partial(self._check_reboot, host, before)),
        ]

    def _check_reboot(self, host: str, before: Packages, run: Run) -> None:
        """A kernel that did not boot on this host is not tried on the next."""
        if (reboot := run.settings.get("__berth_reboot")).get("failed") or reboot.get("unreachable"):
            raise refusal(f"{host}: its reboot failed: {cause_of(reboot)}", code="task_failed")
        if before.next_kernel not in ("", running := _answer(host, run).running_kernel):
            raise refusal(
                f"{host} came up with kernel {running}, and not {before.next_kernel}. "
                f"Mend its boot loader, or pin {running} to stay on it",
                code="task_failed",
            )
        self._outcomes.note(host, "rebooted")


def _answer(host: str, run: Run) -> Packages:
    found = answers(run.settings)
    if faults := list(_faults(found)):
        raise refusal(*faults, code="task_failed")
    return found[host]


def _faults(found: Mapping[str, Packages]) -> Iterator[str]:
    """A slip in the inventory would reboot a machine that was not drained, so each must prove to be its own host."""
    first_with: dict[str, str] = {}
    for host, one in found.items():
        if one.boot_id == own_boot_id():
            yield (
                f"{host} is the machine on which Ansible runs, or is reached by a local connection, so a reboot would "
                "end this run. Run it from another machine, or leave the host out with berth_hosts"
            )
        elif one.error:
            yield f"{host}: {one.error}"
        elif one.node not in ("", host):
            yield f"{host}: the inventory's host of that name is the node {one.node}. Correct its ansible_host"
        elif (other := first_with.setdefault(one.boot_id, host)) != host:
            yield f"{host} and {other} are one machine. Correct the inventory, or leave one out with berth_hosts"
