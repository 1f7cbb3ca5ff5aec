"""The cgroups of a cluster: one in each hierarchy, below those of its caller, so that the caller's limits hold."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Hierarchy:
    mount_point: Path
    # Empty for version 2.
    controllers: str
    ours: Path


def hierarchies() -> list[Hierarchy]:
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    found = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        for _, point, kind, options, *_ in mounts:
            version_1 = kind == "cgroup" and set(controllers.split(",")) <= set(options.split(","))
            if version_1 or (kind == "cgroup2" and not controllers):
                found.append(Hierarchy(Path(point), controllers, Path(point, path.lstrip("/"))))
                break
    return found


def create(groups: Iterable[Path]) -> None:
    for group in groups:
        group.mkdir()
        # A new cpuset of version 1 is empty, and takes no process until it is filled.
        if (group / "cpuset.mem_exclusive").exists():
            for name in ("cpuset.cpus", "cpuset.mems"):
                (group / name).write_text((group.parent / name).read_text())


def join(groups: Iterable[Path]) -> None:
    for group in groups:
        (group / "cgroup.procs").write_text(str(os.getpid()))


def remove(groups: Iterable[Path]) -> None:
    """Remove them with all below them. A cgroup is busy until the kernel has ended the last of its processes."""
    deadline = time.monotonic() + 120
    for group in groups:
        while group.exists():
            if time.monotonic() > deadline:
                raise TimeoutError(f"{group} is still in use")
            for folder, _, _ in os.walk(group, topdown=False):
                with suppress(OSError):
                    Path(folder).rmdir()
            time.sleep(0.01)
