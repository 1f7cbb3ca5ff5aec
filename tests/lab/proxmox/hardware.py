"""What a node's processor and QEMU offer, and how a VM that asks for more fails to start."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from lab.proxmox.errors import ApiError
from lab.proxmox.model import Guest, Node, is_on, properties

if TYPE_CHECKING:
    from lab.proxmox.state import State

# In the names of /proc/cpuinfo. Proxmox defines the x86-64 levels itself; the others are a part of QEMU's definitions.
V2 = "popcnt pni sse4_1 sse4_2 ssse3"
V3 = f"{V2} aes avx avx2 bmi1 bmi2 f16c fma abm movbe xsave"
V4 = f"{V3} avx512f avx512bw avx512cd avx512dq avx512vl"
MODELS = {
    "x86-64-v2": V2,
    "x86-64-v2-AES": f"{V2} aes",
    "x86-64-v3": V3,
    "x86-64-v4": V4,
    "SandyBridge": f"{V2} aes avx xsave",
    "Haswell": f"{V3} hle rtm",
    "Haswell-noTSX": V3,
    "Skylake-Server-noTSX-IBRS": V4,
    "EPYC-Rome": f"{V3} sse4a sha_ni",
}
NEWEST_QEMU = {8: "9.2", 9: "10.1"}
MACHINE_VERSIONS = "5.1 5.2 6.0 6.1 6.2 7.0 7.1 7.2 8.0 8.1 8.2 9.0 9.1 9.2 9.2+pve1 10.0 10.0+pve1 10.1 10.2 11.0"


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def machine_versions(node: Node) -> list[str]:
    """The newest first. A node's `qemu` of 9.2 covers its revisions too, unless it names the last, as 9.2+pve0 does."""
    most = _numbers(node.qemu)
    return [one for one in reversed(MACHINE_VERSIONS.split()) if _numbers(one)[: len(most)] <= most]


def machine_at_start(guest: Guest, node: Node) -> str:
    """The version that the config pins, or else the node's newest."""
    wanted = properties(guest.config.get("machine", ""), "type").get("type", "pc")
    if not re.search(r"-\d+\.\d+", wanted):
        wanted = f"pc-{'q35' if wanted == 'q35' else 'i440fx'}-{machine_versions(node)[0]}"
    return wanted if "+pve" in wanted else f"{wanted}+pve0"


def running_machine(cluster: State, guest: Guest) -> str:
    return guest.machine or machine_at_start(guest, cluster.nodes[guest.node])


def check_machine(machine: str, node: Node) -> None:
    if machine.rpartition("-")[2].removesuffix("+pve0") not in machine_versions(node):
        raise ApiError(
            f"Installed QEMU version '{node.qemu}.0' is too old to run machine type '{machine}', "
            f"please upgrade node '{node.name}'"
        )


def cpu_model(cluster: State, guest: Guest) -> tuple[str, list[str]]:
    """The model that the guest sees, and the flags that are switched on or off on top of it."""
    options = properties(guest.config.get("cpu", ""), "cputype")
    model, flags = options.get("cputype", "kvm64"), options.get("flags", "")
    if model.startswith("custom-"):
        if model not in cluster.cpu_models:
            raise ApiError(f"Custom cputype '{model.removeprefix('custom-')}' not found")
        custom = cluster.cpu_models[model]
        model, flags = custom["reported-model"], f"{custom.get('flags', '')};{flags}"
    return model, [flag for flag in flags.split(";") if flag]


def check_cpu(cluster: State, guest: Guest, node: Node) -> None:
    """Proxmox passes `enforce` for every model but `host`, so QEMU exits over a missing flag."""
    if not is_on(guest.config.get("kvm", 1)):
        return
    if not node.kvm:
        raise ApiError(
            "KVM virtualisation configured, but not available. Either disable in VM configuration or enable in BIOS."
        )
    model, switches = cpu_model(cluster, guest)
    wanted = dict.fromkeys(MODELS.get(model, "").split(), True)
    wanted |= {re.sub("[-.]", "_", flag[1:]): flag[0] == "+" for flag in switches if not flag.startswith("+hv-")}
    if wanted.pop("nested_virt", False):
        # A VM that arrives live keeps the flag of the node that it comes from.
        vendor = (cluster.nodes[guest.node] if guest.running else node).cpu_vendor
        wanted["svm" if vendor == "AuthenticAMD" else "vmx"] = True
    missing = [flag for flag, on in wanted.items() if on and flag not in node.cpu_flags.split()]
    if missing and model != "host":
        output = [f"kvm: warning: host doesn't support requested feature: CPUID.{flag}" for flag in missing]
        output.append("kvm: Host doesn't support requested features")
        raise ApiError("start failed: QEMU exited with code 1", output=output)


def check_layout(guest: Guest, node: Node) -> None:
    """CPUs and NUMA nodes that the config names by number. A lab node has one NUMA node for each socket."""
    pinned = _numbers(str(guest.config.get("affinity", "")))
    if pinned and min(pinned) >= node.cpus:
        output = ["taskset: failed to set pid's affinity: Invalid argument"]
        raise ApiError("start failed: QEMU exited with code 1", output=output)
    for key in (key for key in guest.config if re.fullmatch(r"numa\d+", key)):
        for number in _numbers(properties(guest.config[key]).get("hostnodes", "")):
            if number >= node.sockets:
                raise ApiError(f"host NUMA node{number} doesn't exist")
