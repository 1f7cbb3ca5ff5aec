"""The first process of a cluster's namespaces: init FOLDER.

It fences the namespaces off, and then starts and kills daemons. An order is a line of JSON on standard input, and is
answered with an empty line.
"""

from __future__ import annotations

import json
import os
import signal
import socket
import stat
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from lab.lxd.real import cgroups

# No disks, and no vsock, which would lead out of the network namespace.
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
SHARED_FOLDERS = ("/run", "/var/lib/lxcfs", "/var/log/lxd", "/var/cache/lxd")


def mount(kind: str, point: Path | str, options: str = "rw") -> None:
    Path(point).mkdir(parents=True, exist_ok=True)
    subprocess.run(["mount", "--no-mtab", "--types", kind, "--options", options, kind, point], check=True)


def write(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{content}\n")


def fence_off() -> None:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    _own_cgroups()
    _own_devices()
    for folder in filter(os.path.isdir, SHARED_FOLDERS):
        mount("tmpfs", folder, "mode=755")
    # A container may mount proc and sysfs only while a copy of each, with nothing mounted over it, is in sight.
    mount("proc", "/run/whole/proc")
    mount("sysfs", "/run/whole/sys")


def _own_cgroups() -> None:
    """Mount each hierarchy again, which then shows only the cluster's part of it."""
    hierarchies = cgroups.hierarchies()
    mount("sysfs", "/sys")
    if any(hierarchy.controllers for hierarchy in hierarchies):
        mount("tmpfs", "/sys/fs/cgroup", "mode=755")
    for hierarchy in hierarchies:
        if hierarchy.controllers:
            named = hierarchy.controllers.startswith("name=")
            mount("cgroup", hierarchy.mount_point, f"{'none,' if named else ''}{hierarchy.controllers}")
        else:
            mount("cgroup2", hierarchy.mount_point)
            # Version 2 hands controllers down only from a cgroup that has no process of its own.
            cgroups.create([hierarchy.mount_point / "daemons"])
            cgroups.join([hierarchy.mount_point / "daemons"])


def _own_devices() -> None:
    dev = Path("/dev")
    numbers = {name: (dev / name).stat().st_rdev for name in DEVICES}
    mount("tmpfs", dev, "mode=755")
    for name, number in numbers.items():
        os.mknod(dev / name, stat.S_IFCHR, number)
        (dev / name).chmod(0o666)
    mount("devpts", dev / "pts", "newinstance,ptmxmode=666")
    (dev / "shm").mkdir()
    for name, target in {"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0"}.items():
        (dev / name).symlink_to(target)


def become_daemon(home: Path, cores: int, memory: int) -> None:
    """Make /sys and /proc show a machine of that size (in MiB), and turn into LXD. Needs its own mounts and name."""
    socket.sethostname(home.name)
    cpus, blocks = Path("/sys/devices/system/cpu"), Path("/sys/devices/system/memory")
    mount("tmpfs", cpus)
    for core in range(cores):
        write(cpus / f"cpu{core}/topology/core_id", core)
        write(cpus / f"cpu{core}/topology/physical_package_id", 0)
    for name in ("online", "possible", "present"):
        write(cpus / name, f"0-{cores - 1}")
    if blocks.exists():
        mount("tmpfs", blocks)
        write(blocks / "block_size_bytes", f"{memory << 20:x}")
        write(blocks / "memory0/online", 1)
    free = (memory - 256) << 10
    figures = {"MemTotal": memory << 10, "MemFree": free, "MemAvailable": free, "Cached": 0, "Buffers": 0}
    real = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
    lines = real | {name: f" {kib} kB" for name, kib in figures.items()}
    write(home / "meminfo", "\n".join(f"{name}:{value}" for name, value in lines.items()))
    subprocess.run(["mount", "--no-mtab", "--bind", home / "meminfo", "/proc/meminfo"], check=True)
    os.execvpe("lxd", ["lxd"], {"PATH": os.environ["PATH"], "HOME": str(home), "LXD_DIR": str(home)})


def start(home: Path, cores: int, memory: int) -> int:
    if not (home / "database").exists():
        # In memory, the database does not wait for a disk that other tests keep busy.
        mount("tmpfs", home / "database", "mode=700")
    command = ["unshare", "--mount", "--uts", sys.executable, "-m", __spec__.name, str(home), str(cores), str(memory)]
    log = (os.POSIX_SPAWN_OPEN, 1, f"{home}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    files = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0), log, (os.POSIX_SPAWN_DUP2, 1, 2)]
    return os.posix_spawnp(command[0], command, os.environ, file_actions=files, setsid=True)


def reap(*_: object) -> None:
    """Every orphan of the namespaces falls to this process."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def serve(folder: Path) -> None:
    fence_off()
    daemons = {}
    for line in sys.stdin:
        # While a command such as `mount` runs, its exit status is not for `reap` to take.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        match json.loads(line):
            case ["start", name, cores, memory]:
                daemons[name] = start(folder / name, cores, memory)
            case ["kill", name]:
                with suppress(ProcessLookupError):
                    os.kill(daemons[name], signal.SIGKILL)
                while Path(f"/proc/{daemons[name]}").exists():
                    reap()
                    time.sleep(0.01)
        signal.signal(signal.SIGCHLD, reap)
        reap()
        print(flush=True)


if __name__ == "__main__":
    path, *size = sys.argv[1:]
    if size:
        become_daemon(Path(path), *map(int, size))
    serve(Path(path))
