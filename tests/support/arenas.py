"""One small site on each provider, for runs in real processes. It is judged at every write, from the lab's own state.

Each host takes `SLOTS` VMs of the one size. VMs whose names start with `apart` must never share a host.
"""

import json
from collections import Counter
from contextlib import ExitStack
from typing import NamedTuple

from integration.maas.helpers import add_made

import lab.aws
import lab.lxd
import lab.maas
import lab.proxmox
from lab.aws.hardware import vcpus_of
from lab.lxd.cluster import Lxd as LxdSimulator
from lab.proxmox.sites import empty_site
from support.doors import BOOTING, Door
from support.workers import Quirks, Worker, until

SLOTS = 4
MEMORY = 128 * 1024 // SLOTS


class Guest(NamedTuple):
    name: str
    host: str
    running: bool
    cores: int


class Arena(ExitStack):
    """A subclass sets `state`, `hosts`, `server`, `connection`, `size` and `emptying`, which a drain needs."""

    url_option = "api_url"
    offers = ()

    def __init__(self):
        super().__init__()
        self.faults = []
        self.checks = [self._overbooked, self._together, self._doubled]
        self.writes_judged = 0
        self._workers = {}

    def entry(self, name, **keys):
        return {"name": name, **self.size, **({"anti_affinity": "apart"} if name.startswith("apart") else {}), **keys}

    def door(self, hold=None):
        door = self.enter_context(Door(self.server, self, hold))
        self.callback(door.open)
        return door

    def start(self, module, options, hold=None, **quirks):
        door = self.door(hold)
        options = {**self.connection, self.url_option: door.address, **options}
        worker = Worker(module, options, Quirks(**quirks), self._may_skip)
        self._workers[worker.pid] = worker
        worker.door, door.pid = door, worker.pid if quirks.get("leased", True) else None
        self.callback(worker.kill)
        if hold is not None:
            until(lambda: door.holding or worker.ended or worker.waits_for_the_lease)
        return worker

    def _may_skip(self, pid):
        """Not while another run is at work under the lease: on a slow machine that one would be counted out."""
        if not self.records("lease") or (lease := self.lease)["released"]:
            return True
        holder = self._workers.get(int(lease["holder"].rpartition(" ")[2]))
        return holder is not None and (holder.pid == pid or holder.ended or holder.stalled)

    def attempt(self, module, options):
        worker = self.start(module, options)
        worker.finish()
        return worker.result

    def run(self, module, options):
        result = self.attempt(module, options)
        assert not result.get("failed"), result["msg"]
        return result

    def settled(self):
        self.state.settle()
        self.after("the end")
        with self.state.lock:
            return sorted(self.guests())

    def records(self, kind):
        with self.state.lock:
            return {name: json.loads(text) for name, text in self._records() if name.startswith(f"{kind}-")}

    @property
    def lease(self):
        return max(self.records("lease").items(), key=lambda record: int(record[0].removeprefix("lease-")))[1]

    def before(self, write, pid):
        if pid and not BOOTING.search(write):
            lease = self.lease
            if lease["released"] or not lease["holder"].endswith(f" {pid}"):
                self.faults.append(f"without the lease: {write}")

    def after(self, write):
        with self.state.lock:
            self.writes_judged += 1
            guests = self.guests()
            self.faults += [f"{fault}, after {write[:80]}" for check in self.checks for fault in check(guests)]

    def _overbooked(self, guests):
        return [f"overbooked: {host}" for host in _above(SLOTS, (one.host for one in guests)) if host in self.hosts]

    def _together(self, guests):
        return [f"rule broken: {host}" for host in _above(1, (one.host for one in guests if "apart" in one.name))]

    def _doubled(self, guests):
        return [f"name doubled: {name}" for name in _above(1, (one.name for one in guests))]


def _above(limit, items):
    return [item for item, count in Counter(items).items() if count > limit]


class Proxmox(Arena):
    def __init__(self, hosts=3):
        super().__init__()
        self.state = empty_site(9, hosts, task_seconds=0.01)
        self.hosts = list(self.state.nodes)
        self.server = self.enter_context(lab.proxmox.Server(self.state))
        self.connection = {"provider": "proxmox", "api_token": self.state.token, "policy": {"reserved_memory": 0}}
        self.size = {"cpu": 2, "memory": MEMORY, "image": "debian-12"}
        self.emptying = {}

    def add(self, name, host):
        self.state.add_vm(500 + len(self.state.guests), name, host, memory=MEMORY)

    def guests(self):
        """A clone is on its template's node until it is finished, and takes no room there."""
        made = (one for one in self.state.guests.values() if not one.is_template and (one.tags or one.running))
        return [Guest(one.name, one.node, one.running, one.cores) for one in made]

    def _overbooked(self, guests):
        peaks = self.state.peak_memory  # which counts a migrating guest at both ends
        return super()._overbooked(guests) + [f"overbooked: {one}" for one in peaks if peaks[one] > SLOTS * MEMORY]

    def _records(self):
        return ((name.removeprefix("berth/"), pool.comment) for name, pool in self.state.pools.items())


class Maas(Arena):
    def __init__(self, hosts=3):
        super().__init__()
        self.state = lab.maas.Maas("3.7", stage_seconds=0.002)
        # MAAS would let twice as much in, so that only Berth stands in the way.
        self.hosts = [self.state.add_host(f"lxd-{number}", memory_ratio=2).name for number in range(1, hosts + 1)]
        self.server = self.enter_context(lab.maas.Server(self.state))
        self.connection = {"provider": "maas", "api_token": self.state.api_key, "policy": {"memory_overcommit": 1}}
        self.size = {"cpu": 2, "memory": MEMORY, "image": "noble"}
        self.emptying = {"allow": "shutdown"}

    def add(self, name, host):
        add_made(self.state, name, host, memory=MEMORY)

    def guests(self):
        up = ("on", "Deployed")
        return [Guest(one.hostname, one.host, (one.power, one.status) == up, one.cores) for one in self.state.vms]

    def _records(self):
        return ((name.removeprefix("berth-"), tag.comment) for name, tag in self.state.tags.items())


class Aws(Arena):
    url_option = "endpoint_url"
    offers = ({"name": "large", "instance_type": "m5.large", "zones": ["us-east-1a"], "max": 5},)

    def __init__(self, hosts=3):
        super().__init__()
        self.state = lab.aws.Aws(state_seconds=0.005)
        self.hosts = [self.state.add_host(slots={"m5.large": SLOTS}).id for _ in range(hosts)]
        self.server = self.enter_context(lab.aws.Server(self.state))
        policy = {"host_overrides": [{"name": "*"}], "strategy": "spread"}
        self.connection = {"provider": "aws", **self.state.connection(self.server.url), "policy": policy}
        self.size = {"instance_type": "m5.large", "image": "debian-12"}
        self.emptying = {"allow": "restart"}
        self.checks.append(self._bought_twice)

    def add(self, name, host):
        self.state.add_instance(name, host, "m5.large")

    def guests(self):
        alive = self.state.instances
        return [Guest(one.name, one.host, one.state == "running", vcpus_of(one.instance_type)) for one in alive]

    def _overbooked(self, guests):
        """AWS itself refuses, so the attempt counts."""
        refused = {call.action for call in self.state.calls if (call.error or "").startswith("Insufficient")}
        return super()._overbooked(guests) + [f"overbooked: {action}" for action in refused]

    def _bought_twice(self, guests):
        """One host of the offer holds all that any test asks for."""
        return ["host bought twice"] * (len(self.state.billed) > len(self.hosts) + 1)

    def _records(self):
        return ((name.removeprefix("/berth/"), text) for name, text in self.state.parameters.items())


class Lxd(Arena):
    def __init__(self, hosts=3):
        super().__init__()
        simulator = LxdSimulator()
        for number in range(1, hosts + 1):
            simulator.add_host(f"m{number}", 64, SLOTS * MEMORY)
        self._serve(simulator, dict.fromkeys(simulator.members, SLOTS), {"cpu": 2, "memory": MEMORY})

    def _serve(self, state, slots, size):
        self.state, self.hosts, self._slots = state, list(slots), slots
        self.server = self.enter_context(lab.lxd.Server(state))
        self.connection = {"provider": "lxd", "policy": {"reserved_memory": 0}}
        self.size = {**size, "image": "tiny"}
        self.emptying = {"allow": "restart"}

    def add(self, name, host):
        self.state.add_vm(name, host, self.size["cpu"], self.size["memory"])

    def guests(self):
        """Those of the real daemon's list that have no keys are being deleted, or moved by 5.0.2, at this moment."""
        listed = (one for one in self.state.vms() if one["config"] and not one["name"].startswith("lxd-move-of-"))
        return [
            Guest(one["name"], one["location"], one["status"] == "Running", int(one["config"]["limits.cpu"]))
            for one in listed
        ]

    def _overbooked(self, guests):
        counts = Counter(one.host for one in guests)
        return [f"overbooked: {host}" for host, slots in self._slots.items() if counts[host] > slots]

    def _records(self):
        made = any(project["name"] == "berth" for project in self.state.api.get("projects", recursion=1))
        profiles = self.state.api.get("profiles", recursion=1, project="berth") if made else ()
        return ((one["name"], one["config"]["user.berth.record"]) for one in profiles if one["name"] != "default")


class RealLxd(Lxd):
    """A cluster of the real daemon, whose members have room for four, two and one."""

    def __init__(self, cluster):
        Arena.__init__(self)
        slots = {name: member.memory // 4096 for name, member in cluster.members.items()}
        self._serve(cluster, slots, {"cpu": 1, "memory": 4096})

    def _may_skip(self, pid):
        """The daemon's work takes real time, so only the wait for a dead run's lease is cut short."""
        waits = self._workers[pid].waits_for_the_lease if pid in self._workers else False
        return waits and bool(self.records("lease")) and self._holder_is_dead()

    def _holder_is_dead(self):
        lease = self.lease
        return not lease["released"] and self._workers[int(lease["holder"].rpartition(" ")[2])].ended


ARENAS = {"proxmox": Proxmox, "maas": Maas, "aws": Aws, "lxd": Lxd}
