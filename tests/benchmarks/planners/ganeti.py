"""Ganeti's htools. They always get a cluster file with `-t`, so they never look for a live cluster."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from ..measure import GOOD, NotInstalledError, status_of

_HAIL_FOLDER = "/usr/lib/ganeti/iallocators"
_POLICY = "1024,1,1024,1,1,1|1,1,0,0,0,0;9999999,999,99999999,16,8,99|sharedfile|1.0|32.0"
_DISK = 1024
_HBAL_MOVE = re.compile(r"^ +\d+\. (\S+) +\S+ +=> (\S+)", re.MULTILINE)


def version():
    if not shutil.which("hroller"):
        return "no Ganeti (install it with `apt-get install --no-install-recommends ganeti-htools`)"
    words = subprocess.run(["hroller", "--version"], capture_output=True, text=True, check=True).stdout.split()
    return f"ganeti-htools {words[3]}"


def place(case):
    """Without its N+1 checks, which Berth is not asked for either, and which take most of its time."""
    hail, request = _tool("hail", case), json.dumps(allocation_request(case))

    def call():
        answer = json.loads(hail("--no-capacity-checks", "-", given=request))
        return [(name, hosts[0]) for name, hosts in answer["result"][0]] if answer["success"] else []

    return call


def drain(case):
    """Evacuation mode moves no other VM, and overrides the vCPU limit. Where it fails, balancing may do better."""
    hbal = _tool("hbal", case)
    options = ["--ignore-dynu", *(f"--offline={host}" for host in sorted(case.drained))]

    def call():
        moves = read_moves(hbal(*options, "--evac-mode"))
        return moves if status_of(case, moves) == GOOD else read_moves(hbal(*options))

    return call


def balance(case):
    hbal = _tool("hbal", case)
    return lambda: read_moves(hbal("--ignore-dynu"))


def check_failover(case):
    """Whether N+1 holds. It names no hosts."""
    hcheck = _tool("hcheck", case)

    def call():
        # It exits with 1 for a cluster that it wants rebalanced.
        report = hcheck("--no-simulation", "--machine-readable", check=False)
        return re.search(r"HCHECK_INIT_CLUSTER_GN1_FAIL=(\d+)", report)[1] == "0"

    return call


def waves(case):
    hroller = _tool("hroller", case)

    def call():
        try:
            return read_waves(hroller("--print-moves", "--no-headers"))
        except subprocess.CalledProcessError as error:
            if "Not enough capacity" in error.stderr:
                return []
            raise

    return call


def cluster_file(case):
    hosts = [_host_line(case, name, "N" if number else "M") for number, name in enumerate(case.hosts)]
    vms = [
        f"{name}|{vm.size[1]}|{_DISK}|{vm.size[0]}|running|Y|{vm.host}||sharedfile|{','.join(_tags(vm))}|1|-|N"
        for name, vm in case.vms.items()
        if vm.host
    ]
    sections = [["default|g1|preferred||"], hosts, vms, _cluster_tags(case), [f"|{_POLICY}", f"default|{_POLICY}"]]
    return "\n".join("".join(f"{line}\n" for line in section) for section in sections)


def allocation_request(case):
    instances = [
        {
            "name": name,
            "vcpus": vm.size[0],
            "memory": vm.size[1],
            "tags": _tags(vm),
            "disk_space_total": _DISK,
            "disks": [{"size": _DISK}],
            "disk_template": "sharedfile",
            "spindle_use": 1,
            "nics": [],
            "required_nodes": 1,
        }
        for name, vm in case.waiting.items()
    ]
    return {
        "nodegroups": {},
        "nodes": {},
        "instances": {},
        "cluster_tags": _cluster_tags(case),
        "enabled_hypervisors": ["xen-pvm"],
        "request": {"type": "multi-allocate", "instances": instances},
    }


def read_moves(report):
    return _HBAL_MOVE.findall(report)


def read_waves(report):
    """Each wave's hosts and its moves, which are the indented lines below it."""
    found = []
    for line in filter(None, report.splitlines()):
        if line.startswith(" "):
            found[-1][1].append(tuple(line.split()))
        else:
            found.append((line.split(","), []))
    return found


def _host_line(case, name, role):
    # Without the extra MiB, an exact fit is refused.
    host = case.hosts[name]
    total, free = host.size[1] + 1, case.free(name)[1] + 1
    return f"{name}|{total}|0|{free}|1000000|1000000|{host.size[0]}|{role}|g1|1000|zone:{host.zone}|N|0|0|1.0"


def _tags(vm):
    return [f"aa:{group}" for group in vm.apart]


def _cluster_tags(case):
    spreading = any(vm.spread for vm in case.vms.values())
    return ["htools:iextags:aa", *(["htools:nlocation:zone"] if spreading else [])]


def _tool(name, case):
    program = shutil.which(name) or shutil.which(name, path=_HAIL_FOLDER)
    if program is None:
        raise NotInstalledError(name)
    text = cluster_file(case)

    def run(*options, given="", check=True):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder) / "cluster").write_text(text)
            command = [program, "-t", path, *options]
            return subprocess.run(command, input=given, capture_output=True, text=True, check=check).stdout

    return run
