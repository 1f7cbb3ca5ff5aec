"""A whole patch night on a Proxmox lab with Ceph, in this process. Its site, settings and troubles come from a seed."""

import itertools
import random
from unittest.mock import ANY, patch

import lab.proxmox
from lab.proxmox.sites import ceph_site, empty_site, racked_site
from lab.serving import Reply
from support import modules
from support.roles import Player, failing

# A run must ride these out. The others may end it, and then the same command is given again.
PASSING = ("backup", "slow recovery", "OSD down")
ENDING = ("kill at a write", "kill in a hook", "failed move", "failed start", "failed hook")

_REBOOT_DELAY = 1


class Killed(BaseException):
    """As after SIGKILL, nothing more of the run happens."""


def _five_nodes(**timings):
    cluster = empty_site(nodes=5, **timings)
    ceph = cluster.add_ceph()
    ceph.metadata_servers = ["pve4", "pve5"]
    ceph.add_pool("vms", size=4)
    ceph.add_pool("archive", size=5, min_size=3, erasure=True)
    return _with_guests(cluster)


def _three_racks(**timings):
    return _with_guests(racked_site(**timings))


def _with_guests(cluster):
    cluster.add_vm(100, "app-1", "pve1")
    cluster.add_vm(101, "app-2", "pve2")
    cluster.add_vm(110, "gpu-1", "pve2", hostpci0="0000:01:00.0")
    cluster.add_container(200, "dns-1", "pve3", cores=1)
    cluster.add_ha(100)
    return cluster


class _Server(lab.proxmox.Server):
    """Counts the writes, and lets nothing of a killed run through."""

    def __init__(self, night):
        super().__init__(night.cluster)
        self._night = night

    def answer(self, incoming):
        if incoming.method != "GET" and not self._night.dead:
            self._night.reach("write")
        return Reply(401, "the run is dead") if self._night.dead else super().answer(incoming)


class Night:
    """`patched` and `out_of_service` are what the hooks have done to the world. `faults` is what they saw amiss."""

    def __init__(self, seed, folder, clock):
        self._draw = draw = random.Random(seed)
        self._folder, self._clock = folder, clock
        build = (ceph_site, ceph_site, _five_nodes, _three_racks)[seed % 4]
        self.cluster = build(task_seconds=0.005, ha_seconds=0.01)
        self.cluster.ceph.recovery_seconds = 1
        self.homes = self.guests()
        self._hooks = ["maintenance_tasks"]
        self._hooks += ["before_move", "after_move"] * (draw.random() < 0.6)
        self._hooks += ["done_check"] * (draw.random() < 0.7)
        self._blocking = draw.random() < 0.5
        self.variables = {
            "berth_allow": ["restart", "shutdown"],
            "berth_max_hosts": draw.choice([1, 2, 3]),
            "berth_ha_maintenance": draw.random() < 0.4,
            "berth_stable_for": 0 if self._blocking else _REBOOT_DELAY + 1,
            "berth_resume_wait": 600,
        }
        self.troubles = draw.choices(PASSING + ENDING, k=draw.randint(1, 4))
        self.patched, self.out_of_service, self.faults = set(), set(), []
        self.dead = False
        self._counts = {"write": itertools.count(), "hook": itertools.count()}
        self._due = {}
        for trouble in self.troubles:
            self._order(trouble)

    def __str__(self):
        return f"{self.troubles} with {self._hooks}, {self.variables}"

    def guests(self):
        return {one.name: (one.node, one.running, one.tags) for one in self.cluster.guests.values()}

    def runs(self):
        """Each run of the same command, until one succeeds. That of a killed run is None."""
        with _Server(self) as server, patch.object(modules, "call", self._dying(modules.call)):
            connection = {"provider": "proxmox", "api_url": server.url, "api_token": self.cluster.token}
            player = Player(self._folder, connection, self.cluster.set_maintenance)
            player.hosts = {node: {} for node in self.cluster.nodes}
            hooks = player.hooks(**{name: self._hook(getattr(self, f"_{name}")) for name in self._hooks})
            while True:
                self.dead = False
                try:
                    played = player.run("rolling_maintenance", fails=ANY, **self.variables, **hooks)
                except Killed:
                    played = None
                yield played
                if played and not played.failure:
                    return

    # Troubles

    def _order(self, trouble):
        draw, cluster = self._draw, self.cluster
        moves_hooked, nodes = "after_move" in self._hooks, len(cluster.nodes)
        write = "write", draw.randrange((35 + 20 * moves_hooked) * 3)
        hook = "hook", draw.randrange(nodes + 16 * moves_hooked)
        vmid = draw.choice([id for id, guest in cluster.guests.items() if not guest.is_template])
        seconds, skip = draw.choice([5, 30, 120]), draw.randrange(4)
        match trouble:
            case "backup":
                self._at(write, lambda: cluster.lock_guest(vmid, "backup", seconds))
            case "slow recovery":
                self._at(hook, lambda: setattr(cluster.ceph, "recovery_seconds", seconds))
            case "OSD down":
                cluster.faults.call("POST", "/migrate$", self._lose_an_osd, skip=skip)
            case "kill at a write":
                self._at(write, self._kill)
            case "kill in a hook":
                self._at(hook, self._kill)
            case "failed move":
                cluster.faults.fail_task("qmigrate", skip=skip)
            case "failed start":
                cluster.faults.fail_task(draw.choice(["qmstart", "vzstart"]), skip=skip % 2)
            case "failed hook":
                self._at(hook, lambda: failing(None))

    def _at(self, point, happen):
        self._due.setdefault(point, []).append(happen)

    def reach(self, kind):
        for happen in self._due.pop((kind, next(self._counts[kind])), ()):
            happen()

    def _kill(self):
        self.dead = True

    def _lose_an_osd(self):
        """While a VM moves, no host is down. It is back once Ceph has been looked at a few times."""
        osd, stopped = f"osd.{self._draw.choice(list(self.cluster.ceph.osds))}", self.cluster.ceph.stopped
        if self.cluster.ceph.clean:
            stopped.add(osd)
            self.cluster.faults.call("GET", "/ceph/status", lambda: stopped.discard(osd), skip=12)

    def _dying(self, call):
        def call_or_die(*arguments, **options):
            result = None if self.dead else call(*arguments, **options)
            if self.dead:
                raise Killed
            return result

        return call_or_die

    # Hooks

    def _hook(self, work):
        """It fails or is killed either before its work or after it, and an after hook has to pass to count."""

        def hook(call):
            late = work != self._after_move and self._draw.random() < 0.5
            facts = work(call) if late else None
            self.reach("hook")
            if self.dead:
                raise Killed
            return facts if late else work(call)

        return hook

    def _done_check(self, call):
        return {"berth_host_done": call["host"] in self.patched}

    def _before_move(self, call):
        self.out_of_service.add(call["vm"]["name"])

    def _after_move(self, call):
        self.out_of_service.discard(call["vm"]["name"])

    def _maintenance_tasks(self, call):
        cluster, host = self.cluster, call["host"]
        self.faults += [f"{name} runs on {host}" for name, now in self.guests().items() if now[:2] == (host, True)]
        self.faults += [f"noout is not set for {host}"] * ("noout" not in cluster.ceph.flags)
        self.patched.add(host)
        cluster.reboot(host, after=0 if self._blocking else _REBOOT_DELAY, down_for=2)
        if self._blocking:
            self._clock.skip(2)
            cluster.tick()
