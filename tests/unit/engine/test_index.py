"""The host index, held against a plain scan. BERTH_TEST_SEEDS=5000 searches further."""

import os
import random

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.fit.assignments import (
    book,
    bundle_refusals,
    no_consents,
)
from ansible_collections.berth.placement.plugins.module_utils._engine.fit.groups import bundles
from ansible_collections.berth.placement.plugins.module_utils._engine.fit.ledger import Ledger
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import read_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.policy import read_policy
from ansible_collections.berth.placement.plugins.module_utils._engine.model.request import new_vm
from ansible_collections.berth.placement.plugins.module_utils._engine.search import index
from ansible_collections.berth.placement.plugins.module_utils._engine.search.ranking import ranked
from support.fleets import DRAINED, host, place, site

SEEDS = range(int(os.environ.get("BERTH_TEST_SEEDS", "40")))


class Dice(random.Random):
    def fleet(self):
        self.hosts = [f"h{number:02}" for number in range(self.randint(3, 24))]
        self.zones = [f"z{number}" for number in range(self.choice([1, 3, 12]))]
        self.slot_share, self.stored = self.choice([0, 0, 0, 0.5, 1]), self.random() < 0.5
        self.stopped_share = self.choice([0, 0.2])
        hosts = [self.host(name) for name in self.hosts]
        hosts[0]["cordons"] = DRAINED
        vms = [self.guest(f"v{number}", self.choice([hosts[0], *hosts])) for number in range(2 * len(hosts))]
        local = [{"name": "local", "hosts": [name], "free": self.choice([5, 30, 90])} for name in self.hosts]
        ceph = {"name": "ceph", "hosts": self.hosts, "free": 400, "shared": True}
        return site(hosts, vms, **({"storages": [ceph, *local]} if self.stored else {}))

    def maybe(self, chance, **keys):
        return {key: value for key, value in keys.items() if self.random() < chance}

    def host(self, name):
        slots = {"name": name, "slots": {"small": self.randint(0, 6), "large": self.randint(0, 3)}}
        size = slots if self.random() < self.slot_share else host(name, self.choice([16, 32, 32]))
        labels = self.maybe(0.8, zone=self.choice(self.zones), pool=self.choice("pq"), tags=["ssd"])
        return size | labels | self.maybe(0.08, online=False, managed=True, pending=True, reserved_for=["ssd"])

    def guest(self, name, on):
        return self.entry(name, "slots" in on) | {"host": on["name"]} | self.maybe(self.stopped_share, running=False)

    def entry(self, name, by_slot):
        size = {"cpu": self.choice([1, 2, 6]), "memory": self.choice([1, 2, 4, 8, 12]) * 1024}
        entry = {"name": name, **({"instance_type": self.choice(["small", "large"])} if by_slot else size)}
        entry |= self.maybe(0.4, spread_groups=self.sample("st", self.randint(1, 2)), control_plane=self.choice("kl"))
        entry |= self.maybe(0.15, anti_affinity=[self.choice("ab")], zone=self.choice(self.zones), host_tags=["ssd"])
        entry |= self.maybe(0.06, affinity=[self.choice("fg")], only_hosts=self.sample(self.hosts, 3), pool="p")
        disk = {"disk": self.choice([5, 20]), **self.maybe(0.7, storage=self.choice(["local", "ceph"]))}
        return entry | (disk if self.stored and self.random() < 0.8 else {})


def colocating(vm):
    return frozenset({"colocate"})


@pytest.mark.parametrize("strategy", ["spread", "pack", "fewest_vms"])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_index_proposes_what_a_scan_would_in_the_same_order(seed, strategy, monkeypatch):
    dice = Dice(seed)
    monkeypatch.setattr(index, "_FEW_HOSTS", 3)
    monkeypatch.setattr(index, "_FEW_ZONES", dice.choice([0, 8]))
    monkeypatch.setattr(index, "_SMALL_GROUP", dice.choice([0, 4, 64]))
    policy = read_policy({"strategy": strategy, "count_stopped": dice.random() < 0.5})
    fleet = policy.apply(read_fleet(dice.fleet()))
    goal = place(*(dice.entry(f"n{number}", dice.random() < dice.slot_share) for number in range(30)))
    newcomers = [policy.govern(new_vm(request, fleet)) for request in goal.requests]
    leaving = fleet.vms_on(frozenset({"h00"}))
    ledger, hosts = Ledger(fleet, policy, newcomers), list(fleet.hosts.values())
    for vm in leaving:
        ledger.lift(vm)
    proposer = index.HostIndex(ledger, hosts, [*leaving, *newcomers], strategy)

    for bundle in bundles([*leaving, *newcomers]):
        consents = dice.choice([no_consents, colocating])
        fitting = [one for one in hosts if not bundle_refusals(ledger, bundle, one, consents)]
        proposed = [one for one in proposer.best_first(bundle) if one in fitting]
        assert [one.name for one in proposed] == [one.name for one in ranked(ledger, fitting, bundle, strategy)]
        for chosen in dice.sample(proposed[:2], min(len(proposed), 1)):
            book(ledger, [(bundle, chosen)])
            proposer.changed(chosen)
