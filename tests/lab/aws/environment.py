"""An environment from which no real account or cluster can be reached by accident."""

from __future__ import annotations

import atexit
import os
import socket
from collections.abc import Mapping
from functools import cache

ACCESS_KEY = "lab-access-key"
SECRET_KEY = "lab-secret-key"
FOREIGN = ("AWS_", "MOTO_", "PROXMOX_", "MAAS_")


def sealed(environ: Mapping[str, str]) -> dict[str, str]:
    """A copy without the caller's logins, in which a client that names no endpoint is refused at once."""
    kept = {name: value for name, value in environ.items() if not name.startswith(FOREIGN) and name != "BERTH_PROVIDER"}
    direct = _with_loopback(environ.get("no_proxy") or environ.get("NO_PROXY") or "")
    return kept | {
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{_closed_port()}",
        # botocore also looks for keys in the files of the older boto.
        "BOTO_CONFIG": os.devnull,
        "NO_PROXY": direct,
        "no_proxy": direct,
    }


def seal_this_process() -> None:
    wanted = sealed(os.environ)
    for name in os.environ.keys() - wanted.keys():
        del os.environ[name]
    os.environ.update(wanted)


def _with_loopback(hosts: str) -> str:
    names = [name for name in hosts.split(",") if name]
    return hosts if hosts == "*" or "127.0.0.1" in names else ",".join([*names, "127.0.0.1"])


@cache
def _closed_port() -> int:
    """Bound but never listening, so connections are refused and no server can take it while this process lives."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    atexit.register(holder.close)
    return holder.getsockname()[1]
