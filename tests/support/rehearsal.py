"""Runs a plan's steps in a random permitted order, many at a time, and asserts that no promise is ever broken.

It reads the model's facts and does its own sums: nothing here comes from the planners, the ledger or the verifier.
"""

from collections import Counter
from dataclasses import replace
from fractions import Fraction


def rehearse(decision, rng):
    """Returns how many steps ran."""
    stage = _Stage(decision.draft)
    waiting, running, unfinished = list(decision.to_run), [], {step.id for step in decision.to_run}
    eagerness = rng.choice([0.3, 0.7, 1])
    while waiting or running:
        ready = [step for step in waiting if unfinished.isdisjoint(step.after)]
        if ready and (not running or rng.random() < eagerness):
            step = rng.choice(ready)
            waiting.remove(step)
            stage.begin(step, running)
            running.append(step)
        else:
            step = running.pop(rng.randrange(len(running)))
            stage.end(step)
            unfinished.remove(step.id)
    stage.check_affinity()
    assert not stage.unused, "a host was added for nothing"
    return len(decision.to_run)


def _without_stale_mark(vm, draft):
    """A size that is not pending any more takes no room, whether or not the mark has been cleared yet."""
    stale = draft.optional_moves == "resize" and vm.id in draft.new_marks and vm.marks.resizing_to != vm.sizing.pending
    return replace(vm, marks=replace(vm.marks, resizing_to=None)) if stale else vm


class _Stage:
    def __init__(self, draft):
        self.draft, self.fleet, self.policy = draft, draft.fleet, draft.policy
        self.vms = {id: _without_stale_mark(vm, draft) for id, vm in self.fleet.vms.items()}
        self.present = {(vm.id, host) for vm in self.vms.values() for host in vm.hosts}
        self.cordons = {name: list(host.cordons) for name, host in self.fleet.hosts.items()}
        self.used = Counter()
        self.borrowed = {}
        self.ready = {name for name, host in self.fleet.hosts.items() if not host.pending}
        self.there = {name for name in self.fleet.hosts if not name.startswith("new:")}
        self.unused = set()
        for vm in self.vms.values():
            for host in vm.hosts:
                self.used.update(self.held_at_first(vm, host))

    def is_measured(self, host):
        host = self.fleet.hosts[host]
        return self.policy.memory_basis == "used" and host.memory_used is not None and not host.overcommit_enforced

    def disks(self, disks, host, came_from=""):
        here = [storage for storage in self.fleet.storages if host in storage.hosts]
        if host.startswith("new:"):  # its own disks are not known
            disks = {name: size for name, size in disks.items() if name}
            here = [storage for storage in self.fleet.storages if storage.shared]
        found = {("disk", one): disks[one.name] for one in here if one.name in disks and came_from not in one.hosts}
        if "" in disks and here:  # a disk that names no storage
            found["disk", max(here, key=lambda storage: (storage.default, storage.free))] = disks[""]
        return found

    def counts_stopped(self, host):
        return self.policy.count_stopped or self.fleet.hosts[host].overcommit_enforced

    def compute(self, vm, host):
        slots = self.fleet.hosts[host].slots
        if slots is not None:
            return {("slots", host): Fraction(1, slots[vm.instance_type])} if slots[vm.instance_type] else {}
        idle = not (vm.running or self.counts_stopped(host) or vm.unfinished)
        return {} if idle else {(key, host): self.kept_for(vm, key) for key in ("cpu", "memory")}

    def kept_for(self, vm, key):
        most = vm.rules.bounds.max if vm.rules.bounds and self.policy.reserve_for == "max" else None
        return max(getattr(size, key) for size in (vm, most, vm.marks.resizing_to) if size)

    def held_at_first(self, vm, host):
        if vm.half_made or host != vm.host:
            return self.compute(vm, host) | self.disks(vm.disks, host, "" if vm.half_made else vm.host)
        reported = {"slots", "memory"} if self.is_measured(host) else {"slots"}
        held = self.compute(vm, host)
        unused = {("memory", host): held["memory", host] - vm.memory} if ("memory", host) in held else {}
        return unused | {key: amount for key, amount in held.items() if key[0] not in reported}

    def limit(self, resource, where):
        if resource in ("disk", "slots"):
            return where.free if resource == "disk" else 1
        host = self.fleet.hosts[where]
        if resource == "cpu":
            return (host.cpu - host.reserved_cpu) * host.cpu_overcommit - host.unlisted.cpu
        usable = host.memory - host.reserved_memory
        allocatable = usable * host.memory_overcommit - host.unlisted.memory
        return usable - host.memory_used if self.is_measured(where) else allocatable

    def take(self, amounts, step):
        self.used.update(amounts)
        for key, amount in amounts.items():
            assert not amount or self.used[key] <= self.limit(*key), f"{step.describe()} overfills {key}"

    def begin(self, step, running):
        if step.vm is None:
            self.begin_on_host(step, self.fleet.hosts[step.host])
            return
        vm = self.vms.get(step.vm_id) or self.draft.new_vms[step.vm]
        allow = self.draft.allow | vm.rules.allow | (vm.marks.home_allow if step.reason == "return" else set())
        if step.action == "start" and not vm.running:
            self.start(vm)
        assert step.action != "stop" or not vm.mobility.unstoppable
        if self.draft.draining and step.action == "create":
            self.check_turn(step, vm, running)
        if self.draft.draining and step.action == "delete":
            self.hand_over(vm, allow, running)
        elif step.action in ("stop", "delete") or step.mode == "restart":
            assert step.action == "delete" or ("shutdown" if step.action == "stop" else "restart") in allow
            assert step.action == "delete" or not vm.mobility.erases or "erase_local_disks" in allow
            if not self.goes_as_a_whole(vm.rules.control_plane):
                self.check_majority(vm, allow)
        self.check_one_at_a_time(step, vm, running)
        if (step.action, step.reason) == ("move", "make_room"):
            self.check_giving_way(step, vm)
        if step.action == "resize":
            self.begin_resize(step, vm, allow)
        assert not (step.target and step.reason in ("resize", "rebalance")) or vm.rules.move == "auto"
        if step.action in ("move", "create") and step.reason != "resume":
            self.arrive(step, vm, self.fleet.hosts[step.target or step.host], allow)

    def check_one_at_a_time(self, step, vm, running):
        disturbing = ("move", "resize", "stop", "start")
        if vm.rules.control_plane and step.action in disturbing:
            others = [self.vms[other.vm_id] for other in running if other.action in disturbing]
            assert vm.rules.control_plane not in [other.rules.control_plane for other in others]

    def resized(self, step, vm):
        if step.mode == "pending":  # at worst, all of it waits
            return replace(vm, marks=replace(vm.marks, resizing_to=step.size))
        return replace(vm, **vars(step.size), marks=replace(vm.marks, resizing_to=None))

    def size_change(self, step, vm):
        new, old = self.compute(self.resized(step, vm), vm.host), self.compute(vm, vm.host)
        if self.fleet.hosts[vm.host].slots is not None:
            return new if step.size.cpu > vm.cpu else {}
        return {key: new[key] - old[key] for key in new}

    def begin_resize(self, step, vm, allow):
        assert vm.rules.autoscale.enabled
        assert not vm.sizing.fixed
        assert (step.mode == "offline") != vm.running
        assert step.mode != "restart" or not vm.mobility.unstoppable
        if step.mode == "live":
            assert step.size.memory == vm.memory or vm.sizing.live_memory
            assert step.size.cpu == vm.cpu or vm.sizing.live_cpu is None or step.size.cpu <= vm.sizing.live_cpu
        if step.target:
            assert vm.rules.move == "auto"
            self.arrive(step, self.resized(step, vm), self.fleet.hosts[step.target], allow)
            return
        host = self.fleet.hosts[vm.host]
        for key in ("cpu", "memory") if host.slots is None else ():
            assert getattr(step.size, key) <= max(getattr(host, key), getattr(vm, key))
        self.take({key: more for key, more in self.size_change(step, vm).items() if more > 0}, step)

    def end_resize(self, step, vm):
        if step.target:
            self.leave(vm, step.target)
        else:
            change = self.size_change(step, vm)
            if self.is_measured(vm.host) and ("memory", vm.host) in change:  # what it never used was free already
                change["memory", vm.host] += max(vm.memory - self.resized(step, vm).memory, 0)
            self.used.update({key: less for key, less in change.items() if less < 0})
        self.vms[vm.id] = replace(self.resized(step, vm), host=step.target or vm.host)

    def check_giving_way(self, step, vm):
        assert self.draft.optional_moves == "make_room"
        assert all(self.cordons[name] for name in self.draft.draining)
        assert step.source == vm.host not in self.draft.draining
        assert step.mode == ("live" if vm.running else "offline")
        assert not any((vm.rules.control_plane, vm.mobility.busy, vm.mobility.moves_with))

    def begin_on_host(self, step, host):
        assert (host.name in self.there) == (step.action != "add_host")
        if step.action == "add_host":
            self.there.add(host.name)
            self.unused.add(host.name)
            self.check_offer(step, host)
        elif step.action == "release_host":
            assert host.purchase.offer
            assert not host.purchase.pool
            assert host.name not in [where for _, where in self.present]
            assert host.name not in [vm.marks.home for vm in self.vms.values()]
            self.there.remove(host.name)

    def check_offer(self, step, host):
        assert (step.offer, step.zone) not in self.fleet.sold_out
        if not host.purchase.kept_for:
            (offer,) = [offer for offer in self.fleet.offers if offer.name == step.offer]
            assert step.zone in (offer.zones or [None])
            purchases = [self.fleet.hosts[name].purchase for name in self.there]
            assert offer.max is None or sum(one.offer == offer.name for one in purchases if one) <= offer.max

    def pairs(self):
        """Each VM that has a replacement, with that replacement."""
        return [(self.vms[new.marks.replaces], new) for new in self.vms.values() if new.marks.replaces in self.vms]

    def check_turn(self, step, new, running):
        old = self.vms[new.marks.replaces]
        plane = old.rules.control_plane
        assert self.cordons[old.host]
        if step.reason != "resume":
            assert not [pair for pair in self.pairs() if old in pair], f"{old.name} is half of a pair already"
            assert not plane or plane not in [other.rules.control_plane for other, _ in self.pairs()]
        busy = [self.vms.get(other.vm_id) or self.draft.new_vms[other.vm] for other in running if other.vm]
        assert not plane or plane not in [other.rules.control_plane for other in busy]

    def hand_over(self, old, allow, running):
        (new,) = [new for other, new in self.pairs() if other.id == old.id]
        assert "replace" in allow
        assert (old.mobility.kind, old.protected, old.host in self.draft.draining) == ("rebuild", False, True)
        assert old.rules.move != "never"
        assert self.is_up(new)
        assert not new.half_made
        assert new.host not in self.draft.draining
        assert new.name not in [step.vm for step in running]
        assert old.rules.control_plane in (None, new.rules.control_plane)
        self.vms[new.id] = replace(new, marks=replace(new.marks, awaits=None))

    def start(self, vm):
        """It takes back what it had, which is never refused, but leaves less for the VMs that arrive."""
        if self.is_measured(vm.host):
            self.used["memory", vm.host] += vm.memory
        if not self.counts_stopped(vm.host):
            self.used["cpu", vm.host] += vm.cpu
            self.used["memory", vm.host] += 0 if self.is_measured(vm.host) else vm.memory

    def arrive(self, step, vm, host, allow):
        rules = vm.rules
        assert host.name in self.there & self.ready
        assert host.zone in (vm.zones or [host.zone])
        assert not host.off_limits or vm.marks.home == host.name
        assert (host.purchase and host.purchase.kept_for) == (vm.name if vm.marks.own_host else None)
        self.unused.discard(host.name)
        assert host.online
        assert not host.closed
        assert not self.cordons[host.name]
        assert host.name in (rules.only_hosts or {host.name}) - rules.not_hosts - set(vm.mobility.unreachable)
        assert (rules.zone or host.zone, rules.pool or host.pool) == (host.zone, host.pool)
        assert rules.host_tags <= host.tags | host.reserved_for
        assert not host.reserved_for or host.reserved_for & rules.host_tags
        assert host.networks is None or vm.networks <= host.networks
        assert host.slots[vm.instance_type] if host.slots else vm.cpu <= host.cpu and vm.memory <= host.memory
        assert not vm.host or (rules.move != "never" and vm.mobility.kind in ("live", "restart"))
        assert step.mode != "live" or (vm.mobility.kind == "live" and host.name not in vm.mobility.restart_only)
        assert host.name.startswith("new:") or len(self.disks(vm.disks, host.name)) == len(vm.disks)
        for other in (self.vms[id] for id, where in self.present if where == host.name):
            self.check_neighbours(step, vm, other, allow | other.rules.allow)
        if vm.staging and vm.staging.host != host.name:
            staged = self.disks(vm.staging.disks, vm.staging.host)
            self.borrowed[step.id] = {key: size for key, size in staged.items() if not key[1].shared}
            self.take(self.borrowed[step.id], step)
        taken = self.compute(vm, host.name)
        if host.name == vm.marks.home and vm.running and vm.memory_used and self.is_measured(host.name):
            taken["memory", host.name] += min(vm.memory_used - vm.memory, 0)  # as it did before it left
        self.take(taken | self.disks(vm.disks, host.name, vm.host), step)
        self.vms[vm.id] = vm if vm.host else replace(vm, host=host.name, running=False)
        self.present.add((vm.id, host.name))

    def check_neighbours(self, step, vm, other, allow):
        assert vm.name not in other.rules.not_with
        assert other.name not in vm.rules.not_with
        same_plane = vm.rules.control_plane and vm.rules.control_plane == other.rules.control_plane
        required = self.policy.control_plane_spread == "required"
        if vm.rules.anti_affinity & other.rules.anti_affinity or (same_plane and required):
            assert (step.reason, "colocate" in allow) == ("drain", True), f"{step.describe()} meets {other.name}"

    def is_up(self, vm):
        drained = vm.host not in self.draft.draining and any(cordon.drained for cordon in self.cordons[vm.host])
        return vm.running and not vm.in_doubt and self.fleet.hosts[vm.host].online and not drained

    def goes_as_a_whole(self, plane):
        deleted = {step.vm_id for step in self.draft.steps if step.action == "delete" and not self.draft.draining}
        return all(vm.id in deleted for vm in self.vms.values() if vm.rules.control_plane == plane and not vm.half_made)

    def check_majority(self, vm, allow):
        plane = vm.rules.control_plane
        spares = {new.id if new.marks.awaits else old.id for old, new in self.pairs()}
        if plane and "lose_quorum" not in allow and self.is_up(vm) and vm.id not in spares:
            members = [one for one in self.vms.values() if one.rules.control_plane == plane and not one.half_made]
            members = [one for one in members if one.id not in spares]
            assert sum(map(self.is_up, members)) - 1 > len(members) / 2

    def end(self, step):
        if step.action == "cordon":
            self.cordons[step.host].append(self.draft.cordon)
        elif step.action == "uncordon":
            self.cordons[step.host] = [one for one in self.cordons[step.host] if one.owner != self.draft.cordon.owner]
        elif step.vm is None:
            self.ready.add(step.host)
        elif step.action == "resize":
            self.end_resize(step, self.vms[step.vm_id])
        elif step.action == "delete":
            self.leave(self.vms.pop(step.vm_id), "")
        else:
            vm = self.vms.get(step.vm_id) or self.draft.new_vms[step.vm]
            if step.action == "create" and self.draft.draining:
                vm = replace(vm, rules=self.draft.new_vms[step.vm].rules, unfinished=None, in_doubt=False)
            self.used.subtract(self.borrowed.pop(step.id, {}))
            if step.action == "move":
                self.leave(vm, step.target)
            running = {"stop": False, "start": True, "create": True}.get(step.action, vm.running)
            marks = replace(vm.marks, home=self.home_after(vm, step))
            self.vms[vm.id] = replace(vm, host=step.target or step.host, running=running, marks=marks)

    def home_after(self, vm, step):
        if step.reason == "drain":  # a lodger keeps the home that it is waiting for
            return vm.marks.home if self.cordons.get(vm.marks.home) else vm.host
        return None if step.reason in ("return", "forget_home") else vm.marks.home

    def leave(self, vm, target):
        self.present.remove((vm.id, vm.host))
        freed = {} if self.fleet.hosts[vm.host].slots else self.compute(vm, vm.host)
        if freed and self.is_measured(vm.host):
            freed["memory", vm.host] += (vm.memory_used or 0) - vm.memory
        self.used.subtract(freed | self.disks(vm.disks, vm.host, target))

    def check_affinity(self):
        for group in {group for vm in self.vms.values() for group in vm.rules.affinity}:
            before = {vm.host for vm in self.fleet.vms.values() if group in vm.rules.affinity}
            going = {old.id for old, _ in self.pairs()}
            now = {vm.host for vm in self.vms.values() if group in vm.rules.affinity and vm.id not in going}
            assert len(now) <= max(len(before), 1)
