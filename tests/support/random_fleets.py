"""Seeded random fleet files, policies and requests, tight enough that every rule and every limit comes to bite."""

import random
from dataclasses import dataclass, field, replace

from support.fleets import DRAINED, LOCKED, PASSTHROUGH, SLOTS

CONSENTS = ["restart", "colocate", "shutdown", "lose_quorum"]
OBSTACLE = {"reason": "cpu_model", "message": "another processor"}


@dataclass
class Case:
    fleet: dict
    policy: dict
    requests: list
    hosts: list  # to drain and then restore
    allow: list
    specs: list = field(default_factory=list)  # of the VMs that the drain may rebuild
    checked: bool = False
    offers: list = field(default_factory=list)


def random_case(seed):
    return _Dice(seed).case()


def rebuild_case(seed):
    """A case in which many VMs can leave only by being rebuilt, on a provider that has limits of its own."""
    dice = _Dice(seed)
    return dice.with_rebuilds(dice.case())


def growth_case(seed):
    """A case with too few hosts and some offers: of sizes for an even seed, and of hardware for an odd one."""
    return _Market(seed).case() if seed % 2 else _Dice(seed).with_offers()


def tight_case(seed):
    """A case whose other hosts are nearly full of VMs that mostly can move, so that a drain must make room."""
    return _Dice(seed).tight()


def tight_growth_case(seed):
    """The same, with offers."""
    dice = _Dice(seed)
    case = dice.tight()
    offers = [dice.offer(f"o{number}") for number in range(dice.randint(1, 2))]
    return replace(case, requests=case.requests[:1], offers=offers)


def shuffled(value, rng, key=None):
    """The same input in another order. Overrides and HA tiers are the lists whose order means something."""
    if isinstance(value, dict):
        return {key: shuffled(value[key], rng, key) for key in rng.sample(list(value), len(value))}
    if isinstance(value, list):
        items = [shuffled(item, rng) for item in value]
        return items if key in ("host_overrides", "vm_overrides", "ha_tiers") else rng.sample(items, len(items))
    return value


class _Dice(random.Random):
    def case(self):
        self.hosts = [f"h{number}" for number in range(self.randint(2, 6))]
        self.vms = [f"v{number}" for number in range(self.randint(0, 3 * len(self.hosts)))]
        self.strictness = self.choice([0.3, 1, 1, 2])
        self.has_slots = self.random() < 0.12
        self.has_storages = self.random() < 0.5
        self.is_measured = self.random() < 0.2
        self.has_votes = self.random() < 0.3
        fleet = {"hosts": [self.host(name) for name in self.hosts], "vms": [self.vm(name) for name in self.vms]}
        fleet |= self.storages() if self.has_storages else {}
        fleet |= self.maybe(0.2, witness={"votes": 1, "online": self.random() < 0.8})
        requests = [self.request(f"n{number}") for number in range(self.randint(1, 4))]
        allow = [consent for consent in CONSENTS if self.random() < 0.5]
        return Case(fleet, self.policy(), requests, self.some(self.hosts, self.choice([1, 1, 2])), allow)

    def tight(self):
        while (case := self.case()) and (self.has_slots or len(self.hosts) < 3):
            pass
        case.hosts = case.hosts[:1]
        for vm in case.fleet["vms"]:
            vm |= {"cpu": 1} | self.maybe(0.8, mobility="live")
            if self.random() < 0.8:
                vm.pop("control_plane", None)
            if vm["host"] in case.hosts and "memory_used" not in vm:
                vm["memory"] = self.choice([4, 8]) * 1024
        for host in case.fleet["hosts"]:
            held = sum(vm["memory"] for vm in case.fleet["vms"] if vm["host"] == host["name"])
            host["memory"] = held + self.choice([3, 5, 7]) * 1024
            host |= {"memory_used": held} if self.is_measured else {}
        return case

    def with_offers(self):
        case = self.case()
        for entry in case.requests:
            entry |= self.maybe(0.6, count=self.randint(2, 6))
        case.offers = [self.offer(f"o{number}") for number in range(self.randint(1, 3))]
        return case

    def offer(self, name):
        size = {"cpu": self.choice([4, 8, 16]), "memory": self.choice([8, 16, 24, 32]) * 1024}
        terms = self.maybe(0.6, zones=self.some("xy"), max=self.randint(0, 5), price=self.randint(1, 9))
        return {"name": name, **size, **terms, **self.maybe(0.3, tags=["ssd"], pool=self.choice("pq"))}

    def with_rebuilds(self, case):
        share = self.choice([0.5, 1, 1])
        for host in case.fleet["hosts"]:
            host |= self.host_limits(host)
        for storage in case.fleet.get("storages", ()):
            storage |= self.maybe(0.3, default=True)
        for vm in list(case.fleet["vms"]):
            if self.random() < share:
                self.make_rebuildable(vm)
                case.specs += [self.spec(vm, case.fleet)] if self.random() < 0.9 else []
                case.fleet["vms"] += [self.replacement(vm)] if self.random() < 0.08 else []
        case.allow += ["replace"] if self.random() < 0.9 else []
        case.checked = self.random() < 0.5
        return case

    def host_limits(self, host):
        limits = self.maybe(0.07, closed={"reason": "not_ready", "message": "it is being tested"})
        if not self.has_slots:
            limits |= self.maybe(0.2, unlisted={"vms": 2, "cpu": 1.5, "memory": 4096})
            limits |= self.maybe(0 if self.is_measured else 0.4, overcommit_enforced=True)
        return limits | self.maybe(0.5 if "cordons" in host else 0, cordon_incomplete=True)

    def make_rebuildable(self, vm):
        vm["mobility"] = {"kind": "rebuild", **self.maybe(0.1, unstoppable=OBSTACLE)}
        vm |= self.maybe(0.05, in_doubt=True, protected=True, hostname=f"{vm['name']}-r0", allow=["replace"])
        vm |= self.maybe(0.2, control_plane="k") | self.maybe(0.4, affinity=[f"with-{vm['host']}"])

    def spec(self, vm, fleet):
        """Mostly the entry that the VM was made from, and at times one with other rules or another size."""
        entry = {key: vm[key] for key in ("name", "cpu", "memory", "instance_type") if key in vm}
        entry |= self.size() | self.rules() if self.random() < 0.15 else {}
        entry |= self.maybe(0.5 if "tags" in vm else 0, tags=["db"])
        if self.has_storages:
            entry |= self.maybe(0.5, disk=10, storage=self.choice(fleet["storages"])["name"])
            entry |= self.maybe(0.2 if vm["disk"] >= 10 else 0, image="debian")
        return entry

    def replacement(self, old):
        """What an earlier run left of its attempt to replace a VM."""
        new = {key: value for key, value in old.items() if key not in ("unfinished", "protected", "in_doubt")}
        on = self.choice([name for name in self.hosts if name != old["host"]])
        awaits = self.maybe(0.7, awaits=self.choice(["boot", "check"]))
        new |= {"id": f"{old['name']}-r", "host": on, "marks": {"name": old["name"], "replaces": old["name"], **awaits}}
        new |= self.maybe(0.3 if awaits else 0, unfinished={"action": "create", "host": on})
        return new | {"running": "unfinished" not in new and self.random() < 0.85} | self.maybe(0.1, in_doubt=True)

    def maybe(self, chance, **keys):
        return {key: value for key, value in keys.items() if self.random() < chance}

    def some(self, choices, most=2):
        return self.sample(choices, self.randint(1, min(most, len(choices))))

    def host(self, name):
        size = {"cpu": self.choice([8, 16, 32]), "memory": self.choice([16, 32, 32, 64]) * 1024}
        if self.has_slots:
            size = {"slots": {"small": self.randint(0, 6), "large": self.randint(0, 3)}}
        elif self.is_measured:
            size["memory_used"] = self.randint(0, size["memory"] // 1024) * 1024
        cordons = self.choice([DRAINED, [{"owner": "other"}], [{"owner": "ha", "native": True, "drained": True}]])
        return {
            "name": name,
            **size,
            "votes": int(self.has_votes),
            **self.maybe(0.7, zone=self.choice("xy"), pool=self.choice("pq"), tags=["ssd"]),
            **self.maybe(0.2, managed=True, cpu_overcommit=2, networks=self.some(["lan", "dmz"])),
            **self.maybe(0.05, online=False, cordons=cordons, reserved_for=["gpu"], memory_overcommit=1.5),
        }

    def size(self):
        if self.has_slots:
            return {"instance_type": self.choice(["small", "large"])}
        return {"cpu": self.choice([0.5, 1, 2, 4]), "memory": self.choice([1, 2, 4, 8, 16]) * 1024}

    def rules(self):
        rare = self.maybe(
            0.05 * self.strictness,
            zone=self.choice("xy"),
            pool=self.choice("pq"),
            host_tags=self.some(["ssd", "gpu"], 1),
            only_hosts=self.some(self.hosts, 3),
            not_hosts=self.some(self.hosts),
            move=self.choice(["never", "auto"]),
            **({"not_with": self.some(self.vms)} if self.vms else {}),
        )
        groups = self.maybe(
            0.15 * self.strictness,
            anti_affinity=self.some(["aa", "ab"]),
            affinity=self.some(["fa", "fb", "fc"]),
            spread_groups=self.some(["sa", "sb"]),
            allow=self.some(CONSENTS),
        )
        return rare | groups | self.maybe(0.25, control_plane=self.choice(["k", "k", "l"]))

    def vm(self, name):
        vm = {"name": name, "host": self.choice(self.hosts), **self.size(), **self.rules(), "mobility": self.mobility()}
        vm |= self.maybe(0.12, running=False, ha=True, tags=["db"], networks=["lan"])
        if self.has_storages:
            vm |= {"disk": self.choice([5, 10, 20]), "storage": self.choice(["local", "ceph"])}
        if self.is_measured and not self.has_slots and vm.get("running", True):
            vm["memory_used"] = vm["memory"] // self.choice([1, 2])
        move = {"action": "move", "host": self.choice(self.hosts), "mode": self.choice(["live", "restart"])}
        vm |= self.maybe(0.03, unfinished=self.choice([move, move, {"action": "create", "host": vm["host"]}]))
        return vm | self.maybe(0.1, marks={"name": name, "home": self.choice(self.hosts), "home_allow": ["restart"]})

    def mobility(self):
        one_host = {self.choice(self.hosts): OBSTACLE}
        awkward = [
            *["restart"] * 5,
            *[{"restart_only": one_host}] * 2,
            {"unreachable": one_host},
            {"ha_tiers": [self.some(self.hosts), self.hosts]},
            {"obstacle": {"reason": "migrating", "message": "it is migrating"}},
            *[PASSTHROUGH, PASSTHROUGH, LOCKED, "unknown"],
        ]
        return self.choice(awkward) if self.random() < 0.35 else "live"

    def storages(self):
        local = [{"name": "local", "hosts": [name], "free": self.choice([0, 20, 40, 100])} for name in self.hosts]
        ceph = {"name": "ceph", "hosts": self.hosts, "free": self.choice([30, 500]), "shared": True}
        where = self.choice(["local", "ceph"])
        image = {"name": "debian", "id": "9000", "host": self.choice(self.hosts), "disks": {where: 10}}
        return {
            "storages": [ceph, *(one for one in local if self.random() < 0.9)],
            "images": [image | {"boot_storage": where, "boot_disk": 10}],
        }

    def request(self, name):
        entry = {"name": name, **self.size(), **self.rules()}
        entry |= self.maybe(0.3, count=self.randint(1, 3), tags=["db"], network="lan")
        if self.has_storages:
            entry |= self.maybe(0.6, image="debian", disk=self.choice([10, 20]))
            entry |= self.maybe(0.5 if "image" in entry else 1, storage=self.choice(["local", "ceph"]))
        return entry

    def policy(self):
        return {
            "strategy": self.choice(["spread", "pack", "fewest_vms"]),
            "memory_basis": "used" if self.is_measured else "allocated",
            **self.maybe(0.2, count_stopped=False, control_plane_spread="required", reserved_memory=2048),
            **self.maybe(0.1, max_unavailable=self.randint(1, 2), cpu_overcommit=4, reserved_cpu=1),
            **self.maybe(0.15, host_overrides=[{"name": self.choice(self.hosts), "zone": "y", "tags": ["gpu"]}]),
            **self.maybe(0.15, vm_overrides=[{"tag": "db", "anti_affinity": ["db"]}]),
        }


class _Market(_Dice):
    """A site whose hosts have slots and are paid for, and whose VMs move only by a restart within their zone."""

    def case(self):
        self.hosts = [f"h{number}" for number in range(self.randint(1, 4))]
        self.vms, self.strictness = [], self.choice([0, 0.5, 1])
        offers = [self.offer(f"o{number}") for number in range(self.randint(1, 3))]
        hosts = [self.paid_host(name, self.choice(offers)) for name in self.hosts]
        vms = [vm for host in hosts for vm in self.guests(host)]
        requests = [self.request(f"n{number}") for number in range(self.randint(1, 5))]
        allow = [one for one in (*CONSENTS, "erase_local_disks") if self.random() < (0.9 if one == "restart" else 0.5)]
        policy = {"strategy": self.choice(["pack", "pack", "spread", "fewest_vms"])}
        fleet = {"hosts": hosts, "vms": vms, "elastic": True}
        return Case(fleet, policy, requests, self.some(self.hosts), allow, offers=offers)

    def offer(self, name):
        kinds = [{"instance_family": self.choice(["m5", "m5", "c5"])}] * 2 + [self.size()]
        terms = self.maybe(0.6, price=self.randint(1, 9)) | self.maybe(0.3, tags=["ssd"])
        return {"name": name, **self.choice(kinds), "zones": self.some("xy"), "max": self.randint(1, 8), **terms}

    def size(self):
        return {"instance_type": self.choice(sorted(SLOTS))}

    def paid_host(self, name, offer):
        hardware = {key: value for key, value in offer.items() if key.startswith("instance_")}
        (kind,) = hardware.values()
        slots = {one: count for one, count in SLOTS.items() if kind in (one, one.partition(".")[0])}
        host = {"name": name, "zone": self.choice("xy"), "slots": slots, "hardware": hardware | {"slots": slots}}
        added = {"offer": offer["name"], "planned_as": f"new:{offer['name']}-{name[1:]}", "bought_for": ["n0"]}
        origin = self.choice([{"purchase": added}, {"purchase": added}, {"purchase": {"pool": "base"}}, {}])
        return host | origin | self.maybe(0.1, pending=True, off_limits=not origin, former_vms=["n1"])

    def guests(self, host):
        if host.get("pending"):
            return []
        kind = self.choice(sorted(host["slots"]))
        alone = "offer" in host.get("purchase", ()) and self.random() < 0.25
        count = 1 if alone else self.randint(0, SLOTS[kind])
        host["slots"] = {one: whole * (SLOTS[kind] - count) // SLOTS[kind] for one, whole in host["slots"].items()}
        vms = [self.guest(f"{host['name']}v{number}", host, kind) for number in range(count)]
        if alone:
            name = vms[0]["name"]
            host["purchase"] = {"offer": f"own-{name}", "kept_for": name, "bought_for": [name]}
            vms[0]["marks"] = {"name": name, "own_host": True}
        return vms

    def guest(self, name, host, kind):
        mobility = {"kind": "restart", **self.maybe(0.15, erases=True)}
        vm = {"name": name, "host": host["name"], "instance_type": kind, "zones": [host["zone"]], "mobility": mobility}
        return vm | self.rules() | self.maybe(0.1, running=False)

    def request(self, name):
        entry = {"name": name, **self.size(), **self.rules()}
        return entry | self.maybe(0.7, count=self.randint(1, 7)) | self.maybe(0.1, own_host=True)
