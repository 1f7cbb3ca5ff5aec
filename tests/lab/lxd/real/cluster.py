"""Forming a real cluster, killing and reviving its members, and emptying it between tests."""

from __future__ import annotations

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cached_property
from http.client import HTTPException, responses
from pathlib import Path
from typing import Any, Self

from lab.faults import RequestFaults
from lab.lxd.client import PATIENCE, Client, Refused
from lab.lxd.real import image, keeper
from lab.lxd.real.tunnel import Tunnel
from lab.lxd.site import IMAGE, MEMBERS, POOL, ROOT_DISK, Machine, Site
from lab.serving import Incoming, Reply

PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
PACKAGES = {"lxd": "lxd", "lxc": "lxd-client", "busybox": "busybox-static", "ip": "iproute2"}
TESTS = Path(__file__).parents[3]


def why_not() -> str | None:
    """Why this machine cannot run a real cluster, if it cannot."""
    if sys.platform != "linux" or os.geteuid() != 0:
        return "a real LXD cluster needs root on Linux"
    if missing := [package for program, package in PACKAGES.items() if not shutil.which(program, path=PATH)]:
        return f"a real LXD cluster needs Debian's {', '.join(missing)}: `make lxd-packages` installs them"
    trial = subprocess.run(["unshare", *keeper.NAMESPACES, "--fork", "true"], capture_output=True, text=True)
    return f"a real LXD cluster needs namespaces: {trial.stderr.strip()}" if trial.returncode else None


class RealCluster(Site):
    """A cluster with the pool `local` and the image `tiny`, for the length of a `with` block.

    With `clustered=False` it is the first member alone, as a server that was never clustered.
    """

    def __init__(self, members: Sequence[Machine] = MEMBERS, clustered: bool = True) -> None:
        self.members = {member.name: member for member in members[: None if clustered else 1]}
        self.clustered = clustered
        self.dead: set[str] = set()
        self.lock = threading.RLock()
        self.faults = RequestFaults()
        self.requests = []
        self._tunnels = ExitStack()

    def __enter__(self) -> Self:
        keeper.clear_away_orphans()
        self.folder = Path(tempfile.mkdtemp(prefix=keeper.PREFIX, dir=keeper.HOME))
        self.folder.chmod(0o711)
        # In a session of its own, the keeper survives what is sent to the owner's process group.
        self.keeper = subprocess.Popen(
            [sys.executable, "-c", "from lab.lxd.real.keeper import main; main()", str(os.getpid()), self.folder],
            env={"PATH": PATH, "PYTHONPATH": str(TESTS)},
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self.url = self.url_of(next(iter(self.members)))
        self.api = Client(self.url)
        try:
            self._form()
        except BaseException as error:
            for log in sorted(self.folder.glob("*.log")):
                error.add_note(f"{log.name}: {log.read_text()[-2000:]}")
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._tunnels.close()
        self.keeper.terminate()
        self.keeper.communicate()
        keeper.clear_away(self.folder)

    @property
    def server_cert(self) -> str:
        return str(self.folder / next(iter(self.members)) / ("cluster.crt" if self.clustered else "server.crt"))

    @cached_property
    def https_url(self) -> str:
        """The first member's own TLS, for the logins of `add_login`."""
        host, _, port = self.address_of(next(iter(self.members))).partition(":")
        tunnel = Tunnel(self._network, (host, int(port)))
        self._tunnels.callback(tunnel.close)
        return f"https://127.0.0.1:{tunnel.server_address[1]}"

    def handle(self, incoming: Incoming) -> Reply | None:
        headers = {name: incoming.headers[name] for name in ("Content-Type", "If-Match") if name in incoming.headers}
        try:
            answer = self.api.exchange(incoming.method, incoming.target, incoming.body, headers)
        except (OSError, HTTPException):
            return None
        passed = {name: answer.headers[name] for name in ("ETag", "Location") if name in answer.headers}
        return Reply(answer.status, responses[answer.status], answer.body, answer.headers.get_content_type(), passed)

    def url_of(self, member: str) -> str:
        """The member's unix socket, which also works from outside the namespaces."""
        return f"unix:{self.folder}/{member}/unix.socket"

    def address_of(self, member: str) -> str:
        """Where the member listens inside the namespaces."""
        return f"127.0.0.{11 + list(self.members).index(member)}:8443"

    def lxc(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Run LXD's own client against the first member."""
        home = self.folder / next(iter(self.members))
        environment = {"PATH": PATH, "LXD_DIR": str(home), "LXD_CONF": str(self.folder / "client")}
        command = ["unshare", "--net", "lxc", "--force-local", *arguments]
        return subprocess.run(command, env=environment, input="", capture_output=True, text=True, timeout=PATIENCE)

    def add_bridge(self, name: str) -> None:
        """A bridge that LXD does not manage, on every member and connected to nothing. A reset leaves it."""
        command = ["nsenter", f"--net={self._network}", "ip", "link", "add", name, "up", "type", "bridge"]
        subprocess.run(command, env={"PATH": PATH}, check=True)

    def kill(self, member: str, noticed: bool = True) -> None:
        """Kill a member's daemon, whose containers run on. The others take 20 seconds to call it Offline."""
        self._order("kill", member)
        self.dead.add(member)
        if noticed:
            witness = Client(self.url_of(min(set(self.members) - self.dead)))
            self._until(f"{member} is Offline", lambda: witness.get(f"cluster/members/{member}")["status"] == "Offline")

    def revive(self) -> None:
        """Start every dead member, and wait until all of them answer for each other."""
        self._start(sorted(self.dead))
        self.dead.clear()
        self._until("all members are back", self._whole)

    def settle(self) -> None:
        self._until("all operations have ended", lambda: not self.busy)

    def reset(self) -> None:
        """Bring back the cluster as it was formed."""
        self.faults.clear()
        self.requests.clear()
        if self.dead:
            self.revive()
        self.settle()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self._delete, self.vms()))
        self._reset_projects()
        if self.clustered:
            self._reset_members()

    @property
    def _network(self) -> Path:
        (unshare,) = keeper.children_of(self.keeper.pid)
        return Path(f"/proc/{unshare}/ns/net")

    def _order(self, *order: object) -> None:
        self.keeper.stdin.write(f"{json.dumps(order)}\n".encode())
        if not self.keeper.stdout.readline():
            raise RuntimeError("the cluster's namespaces have ended")

    def _until(self, what: str, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline and self.keeper.poll() is None:
            with suppress(OSError, HTTPException, Refused):
                if holds():
                    return
            time.sleep(0.1)
        raise TimeoutError(f"gave up waiting until {what}")

    def _start(self, names: Sequence[str]) -> None:
        for name in names:
            self._order("start", *self.members[name])
        apis = [Client(self.url_of(name)) for name in names]
        self._until("the daemons are up", lambda: all(api.send("GET", "/internal/ready").status == 200 for api in apis))

    def _whole(self) -> bool:
        if any(member["status"] == "Offline" for member in self.api.get("cluster/members", recursion=1)):
            return False
        apis = [Client(self.url_of(name)) for name in self.members]
        return all(api.get("", target=other) for api in apis for other in self.members)

    def _form(self) -> None:
        first, *others = self.members
        self._start(list(self.members))
        settings = {"core.https_address": self.address_of(first), "images.auto_update_interval": "0"}
        self.api.do("PATCH", "", {"config": settings})
        self.api.do("POST", "storage-pools", {"name": POOL, "driver": "dir"})
        self.api.do("PUT", "profiles/default", {"devices": {"root": ROOT_DISK}})
        if self.clustered:
            self.api.do("PUT", "cluster", {"server_name": first, "enabled": True})
            self._join(first, others)
            self._until("all members have joined", self._whole)
        self.api.do("POST", "images", image.tarball())
        fingerprint = self.api.get("images", recursion=1)[0]["fingerprint"]
        self.api.do("POST", "images/aliases", {"name": IMAGE, "target": fingerprint})

    def _join(self, first: str, others: Sequence[str]) -> None:
        password = secrets.token_hex()
        self.api.do("PATCH", "", {"config": {"core.trust_password": password}})
        for name in others:
            request = {
                "enabled": True,
                "server_name": name,
                "server_address": self.address_of(name),
                "cluster_address": self.address_of(first),
                "cluster_certificate": Path(self.server_cert).read_text(),
                "cluster_password": password,
            }
            Client(self.url_of(name)).do("PUT", "cluster", request)
        self.api.do("PATCH", "", {"config": {"core.trust_password": ""}})

    def _delete(self, vm: dict[str, Any]) -> None:
        path, project = f"instances/{vm['name']}", vm["project"]
        if vm["status"] != "Stopped":
            self.power(vm["name"], "stop", project)
            if vm["ephemeral"]:
                return
        if "security.protection.delete" in vm["expanded_config"]:
            self.api.do("PATCH", path, {"config": {"security.protection.delete": "false"}}, project=project)
        self.api.do("DELETE", path, project=project)

    def _reset_projects(self) -> None:
        for certificate in self.api.get("certificates", recursion=1):
            if certificate["type"] == "client":
                self.api.do("DELETE", f"certificates/{certificate['fingerprint']}")
        for project in self.api.get("projects", recursion=1):
            name = project["name"]
            if project["config"].get("features.profiles") == "true":
                for profile in self.api.get("profiles", recursion=1, project=name):
                    if profile["name"] != "default":
                        self.api.do("DELETE", f"profiles/{profile['name']}", project=name)
            if name != "default":
                self.api.do("DELETE", f"projects/{name}")
        self.api.do("PUT", "profiles/default", {"devices": {"root": ROOT_DISK}})

    def _reset_members(self) -> None:
        plain = {"config": {}, "groups": ["default"], "failure_domain": "default"}
        for member in self.api.get("cluster/members", recursion=1):
            if member["status"] == "Evacuated":
                self.api.do("POST", f"cluster/members/{member['server_name']}/state", {"action": "restore"})
            if any(member[key] != value for key, value in plain.items()):
                self.edit_host(member["server_name"], **plain)
        for group in self.api.get("cluster/groups", recursion=1):
            if group["name"] != "default":
                self.api.do("DELETE", f"cluster/groups/{group['name']}")
