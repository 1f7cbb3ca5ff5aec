"""The user's task files: where they are, and what each call of one is told."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._terminal.layout import one_line
from .settings import Settings
from .stages import Stage
from .task_files import Tasks

Vm = Mapping[str, Any]
Call = dict[str, Any]

BEFORE_DRAIN = "berth_before_drain"
BEFORE_MOVE = "berth_before_move"
AFTER_MOVE = "berth_after_move"
AFTER_RESTORE = "berth_after_restore"
MAINTENANCE_TASKS = "berth_maintenance_tasks"
DONE_CHECK = "berth_done_check"

# The hooks that come with Berth. Each is named like a playbook of the collection.
_SHIPPED = {"berth.placement.kubectl_drain": BEFORE_MOVE, "berth.placement.kubectl_uncordon": AFTER_MOVE}
_SHIPPED_FILES = Path(__file__).parents[3] / "roles" / "common" / "hooks"


def _file(settings: Settings, hook: str) -> str | None:
    if _SHIPPED.get(name := str(settings.get(hook))) == hook:
        return str(_SHIPPED_FILES / f"{name.rpartition('.')[2]}.yml")
    path = os.path.expanduser(str(settings.get(hook)))  # noqa: PTH111  (pathlib's raises on an unknown user)
    return next((str(folder / path) for folder in settings.hook_folders() if (folder / path).is_file()), None)


def missing_hooks(settings: Settings, hooks: Iterable[str]) -> Iterator[str]:
    for hook in hooks:
        if hook == BEFORE_MOVE and _SHIPPED.get(str(settings.get(hook))) == hook and not settings.get(AFTER_MOVE):
            yield f"{AFTER_MOVE}: missing; without berth.placement.kubectl_uncordon the nodes would stay cordoned"
        if not settings.get(hook) or _file(settings, hook):
            continue
        if str(settings.get(hook)).startswith("berth.placement."):
            shipped = " and ".join(f"{name} for {variable}" for name, variable in _SHIPPED.items())
            yield f"{hook}: Berth ships no such hook. It has {shipped}"
        else:
            folders = ", then in ".join(map(str, settings.hook_folders()))
            yield f"{hook}: there is no file '{settings.get(hook)}'. A relative path is looked for in {folders}"


def has_failed(settings: Settings, ticket: str) -> bool:
    """Whether the guarded hook with this ticket failed. Only the step that follows it can tell."""
    return bool(ticket) and settings.get("__berth_failed_hook") == ticket


@dataclass
class Hooks:
    """The hooks that are set, with their files, and what the inventory calls the hosts and VMs."""

    files: dict[str, str]
    names: dict[str, Any] = field(default_factory=lambda: {"hosts": {}, "vms": {}, "ha_delegates": {}})

    @classmethod
    def of(cls, settings: Settings, hooks: Iterable[str]) -> Hooks:
        """A file that has gone since the role checked it keeps its hook, so that including it fails."""
        return cls({hook: _file(settings, hook) or str(settings.get(hook)) for hook in hooks if settings.get(hook)})

    def __bool__(self) -> bool:
        return bool(self.files)

    def __contains__(self, hook: str) -> bool:
        return hook in self.files

    @property
    def around_moves(self) -> bool:
        return BEFORE_MOVE in self or AFTER_MOVE in self

    def find(
        self, settings: Settings, site: str, hosts: Iterable[str], vms: Sequence[Vm] = (), ha_hosts: Sequence[str] = ()
    ) -> None:
        """Fails unless it is certain which hosts of the inventory the hooks and ha-manager are to reach."""
        from .inventory_names import hook_names

        delegate = settings.get("berth_ha_delegate") or ""
        self.names = hook_names(settings.variables, site, hosts, vms, ha_hosts, delegate)

    def calls(self, hook: str, subjects: Iterable[tuple[str, Vm]]) -> list[Call]:
        """A call for each host and VM. The VM of a host's own hook is empty."""
        return [
            {
                "file": self.files[hook],
                "host": self.names["hosts"].get(host, host),
                "host_name": host,
                "label": one_line(vm["name"] if vm else self.names["hosts"].get(host, host)),
                "vm": {**vm, "inventory_name": self.names["vms"].get(vm["id"])} if vm else {},
            }
            for host, vm in subjects
            if hook in self
        ]

    def stage(self, hook: str, subjects: Iterable[tuple[str, Vm]]) -> list[Stage]:
        calls = self.calls(hook, subjects)
        return [Tasks(f"Run the hook {hook}", "hooks", {"calls": calls})] if calls else []

    def for_hosts(self, hook: str, hosts: Iterable[str]) -> list[Stage]:
        return self.stage(hook, ((host, {}) for host in hosts))

    def guarded(self, hook: str, title: str = "", calls: Sequence[Call] | None = None) -> Tasks:
        """A stage whose failure does not end the role. Without `calls`, the step before it reports them."""
        given = {"ticket": uuid.uuid4().hex} | ({} if calls is None else {"calls": calls})
        return Tasks(title or f"Run the hook {hook}", "move_hooks", given)

    def late_stage(self, hook: str) -> list[Stage]:
        """For calls that are known only once the step before has run. That step reports them as `calls`."""
        return [Tasks(f"Run the hook {hook}", "hooks")] if hook in self else []
