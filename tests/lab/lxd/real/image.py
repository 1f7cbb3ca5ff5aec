"""A container image of static busybox, which starts and stops in milliseconds."""

from __future__ import annotations

import io
import json
import platform
import tarfile
from pathlib import Path

BUSYBOX = Path("/bin/busybox")
# Busybox's own init takes seconds to stop. This one ends on whichever signal LXC chooses.
INIT = b"""#!/bin/sh
trap exit INT PWR TERM USR1 USR2
while true; do sleep 86400 & wait; done
"""


def tarball() -> bytes:
    metadata = {"architecture": platform.machine(), "creation_date": 1, "properties": {"os": "busybox"}}
    files = {
        "metadata.yaml": json.dumps(metadata).encode(),
        "rootfs/bin/busybox": BUSYBOX.read_bytes(),
        "rootfs/sbin/init": INIT,
    }
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:

        def add(name: str, content: bytes = b"", **facts: object) -> None:
            entry = tarfile.TarInfo(name)
            for key, value in {"mode": 0o755, "size": len(content), **facts}.items():
                setattr(entry, key, value)
            archive.addfile(entry, io.BytesIO(content))

        for folder in ("", "bin", "dev", "etc", "proc", "root", "run", "sbin", "sys", "tmp"):
            add(f"rootfs/{folder}", type=tarfile.DIRTYPE)
        for name, content in files.items():
            add(name, content)
        for tool in ("sh", "sleep"):
            add(f"rootfs/bin/{tool}", type=tarfile.SYMTYPE, linkname="busybox")
    return packed.getvalue()
