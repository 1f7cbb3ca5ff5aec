"""The process that outlives a cluster's owner, to clear the cluster away: keeper OWNER_PID FOLDER.

Every process and mount of a cluster hangs on the first process of its namespaces. The kernel ends that one with the
keeper, so only the cgroups and the folder need somebody to remove them.
"""

from __future__ import annotations

import fcntl
import os
import select
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from lab.lxd.real import cgroups

# Not TMPDIR: a socket's path ends at 107 bytes, and containers must be able to reach their root through it.
HOME = Path("/tmp")
PREFIX = "berth-lxd-"
NAMESPACES = ("--net", "--mount", "--pid", "--uts", "--ipc", "--cgroup")


def children_of(pid: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def clear_away(folder: Path) -> None:
    with suppress(FileNotFoundError):
        cgroups.remove(map(Path, (folder / "cgroups").read_text().splitlines()))
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)


def clear_away_orphans() -> None:
    """Remove what is left of clusters whose owner and keeper were both killed. A keeper holds its list locked."""
    for listing in HOME.glob(f"{PREFIX}*/cgroups"):
        with suppress(BlockingIOError, FileNotFoundError), listing.open() as opened:
            if listing.parent.lstat().st_uid == os.getuid():
                fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
                clear_away(listing.parent)


def keep(owner: int, folder: Path) -> None:
    groups = [hierarchy.ours / folder.name for hierarchy in cgroups.hierarchies()]
    # Whichever of these signals comes, and whenever, it only makes the pipe readable.
    signalled, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wakeup)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)

    with (folder / "cgroups.new").open("w") as listing:
        try:
            fcntl.flock(listing, fcntl.LOCK_EX)
            print(*groups, sep="\n", file=listing, flush=True)
            Path(listing.name).rename(folder / "cgroups")
            cgroups.create(groups)
            _run(folder, groups, until=[signalled, os.pidfd_open(owner)])
        finally:
            clear_away(folder)


def _run(folder: Path, groups: list[Path], until: list[int]) -> None:
    command = [
        *("setpriv", "--pdeathsig", "KILL"),
        *("unshare", *NAMESPACES, "--fork", "--kill-child", "--mount-proc"),
        *(sys.executable, "-m", "lab.lxd.real.init", folder),
    ]
    with (
        (folder / "init.log").open("w") as log,
        subprocess.Popen(command, stderr=log, preexec_fn=lambda: cgroups.join(groups)) as namespaces,
    ):
        select.select([*until, os.pidfd_open(namespaces.pid)], [], [])
        # With its child gone first, `unshare` reaps it, and ends only when the namespaces are empty.
        children = children_of(namespaces.pid)
        with suppress(ProcessLookupError):
            os.kill(children[0] if children else namespaces.pid, signal.SIGKILL)


def main() -> None:
    keep(int(sys.argv[1]), Path(sys.argv[2]))
