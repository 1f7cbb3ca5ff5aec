"""Holds a saved plan against the site as it is now: each step is done, pending or in conflict."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ..errors import BerthError, InputError
from ..fit.offered_host import Catalogue, bought_for
from ..goals.hosts.host_steps import idle_hosts
from ..goals.resize.right_size import configured
from ..model import Fleet, Host, Vm
from ..model.offer import PLANNED
from ..verifier import faults
from .draft import Draft, Plan, Step


def reconcile(saved: Plan, fresh: Draft) -> tuple[Draft, frozenset[int]]:
    """The fresh draft with the saved plan's steps, and the ids of those that are done.

    The fresh draft says what the task's options ask for. A saved step that it has no use for is a conflict,
    and so is work that the saved plan leaves out.
    """
    if saved.site != fresh.fleet.site:
        raise stale([f"it was made for site {saved.site}, and this is {fresh.fleet.site}"])
    fresh = _with_hosts_of(saved, _with_zones_of(saved, fresh))
    now = _Now(saved, fresh)
    saved = replace(saved, steps=tuple(map(now.carried_on, saved.steps)))
    done = frozenset(step.id for step in saved.steps if now.is_done(step))
    pending = [step for step in saved.steps if step.id not in done]
    conflicts = [f"step {step.id} ({step.describe()}): {now.state_of(step)}" for step in pending if not now.wants(step)]
    covered = {step.subject for step in pending}
    conflicts += [f"it lacks a step that is now needed ({s.describe()})" for s in _left_out(saved, pending, fresh)]
    if conflicts := conflicts or faults(fresh, saved.steps, done):
        raise stale(conflicts)
    # What the saved plan left out stays left out, even if it has become possible.
    skipped = {step.subject for step in fresh.steps} - covered
    blockers = [one for one in fresh.blockers if one.vm is None or one.subject not in covered]
    blockers += [one for one in saved.blockers if one.subject in skipped]
    return replace(fresh, steps=saved.steps, blockers=tuple(blockers)), done


def _bought(saved: Plan, fleet: Fleet) -> dict[str | None, Host]:
    """The hosts that a plan has added so far, by their names in it. Another plan may have used a name too."""
    orders = {(step.host, step.offer, step.zone) for step in saved.steps if step.action == "add_host"}
    return {
        purchase.planned_as: host
        for host in fleet.hosts.values()
        if (purchase := host.purchase) and not host.planned and not host.failed
        if (purchase.planned_as, purchase.offer or purchase.pool, host.zone) in orders
    }


def _with_zones_of(saved: Plan, fresh: Draft) -> Draft:
    """The hosts that a plan has bought may tip a fresh one's choice of zone for a VM's own host."""
    fleet = fresh.fleet
    if not _bought(saved, fleet):
        return fresh
    adding = (step for step in saved.steps if step.action == "add_host")
    zones = {step.host: step.zone for step in adding if (step.offer, step.zone) not in fleet.sold_out}
    own = [replace(h, zone=zones[h.name]) for h in fleet.hosts.values() if h.planned and h.kept_for and h.name in zones]
    return replace(fresh, fleet=fleet.with_hosts(own))


def _with_hosts_of(saved: Plan, fresh: Draft) -> Draft:
    """A plan that has begun to buy keeps its choice while hosts are lacking, though a fresh one may pack otherwise."""
    fleet, bought = fresh.fleet, _bought(saved, fresh.fleet)
    offers = {offer.name: offer for offer in fleet.offers}
    chosen = {host.name for host in fleet.hosts.values() if host.planned and any(map(host.is_from, fleet.offers))}
    if not bought or not chosen:
        return fresh
    catalogue = Catalogue(fleet, fresh.policy, filter(None, map(fresh.vm_of, saved.steps)))
    kept = {name: host for name, host in fleet.hosts.items() if name not in chosen}
    hosts = [
        bought_for(catalogue.host(offer, step.zone, name), (s.vm or "" for s in saved.steps if s.arrives_on == name))
        for step in saved.steps
        if step.action == "add_host" and (name := step.host or "").startswith(PLANNED) and name not in kept
        if name not in bought and (offer := offers.get(step.offer or "")) and step.zone in (offer.zones or {None})
        if (step.offer, step.zone) not in fleet.sold_out
    ]
    steps = [step for step in fresh.steps if not (step.action == "add_host" and step.host in chosen)]
    return replace(fresh, fleet=replace(fleet, hosts=kept).with_hosts(hosts), steps=(*map(Step.to_get, hosts), *steps))


def _left_out(saved: Plan, pending: list[Step], fresh: Draft) -> list[Step]:
    """The fresh steps for which the saved plan has neither a step nor a blocker. A move makes a stop needless."""
    listed = {(step.subject, step.action) for step in pending}
    listed |= {(step.subject, "stop") for step in pending if step.action == "move"}
    # Once a hook has powered a VM off, a fresh plan may be able to move it.
    off = {vm.id for vm in fresh.fleet.vms.values() if not vm.running}
    listed |= {(step.subject, "move") for step in pending if step.action == "stop" and step.vm_id in off}
    blocked = {blocker.subject for blocker in saved.blockers}
    needed = (step for step in fresh.steps if not _can_be_spared(step, fresh))
    unlisted = (step for step in needed if (step.subject, step.action) not in listed)
    return [step for step in unlisted if _blocked_as(step, fresh) not in blocked]


def _can_be_spared(step: Step, fresh: Draft) -> bool:
    """A host that the saved plan does not use need not be got. A release or a resize can wait for another time."""
    if step.action == "add_host":
        purchase = fresh.fleet.hosts[step.host or ""].purchase
        return not (purchase and purchase.pool)
    return step.action in ("await_host", "release_host", "resize") or step.is_optional_move or step.reason == "settled"


def _blocked_as(step: Step, fresh: Draft) -> tuple[str | None, ...]:
    """The subject of the blocker that would stand for a step. For a replacement, that is the old VM."""
    old = fresh.replaced_by(step)
    return Step.on(old, "delete").subject if old else step.subject


def without_done(steps: Sequence[Step], done: Collection[int]) -> list[Step]:
    """The steps that are not done. One that follows a done step also waits for what that step should have."""
    owed: dict[int, set[int]] = {}
    pending = []
    for step in steps:
        after = set(step.after).union(*(owed.get(earlier, ()) for earlier in step.after))
        if step.id in done:
            owed[step.id] = {earlier for earlier in after if earlier not in done}
        else:
            pending.append(replace(step, after=tuple(sorted(after))))
    return pending


def check_selection(steps: Collection[Step], done: Collection[int], selected: Collection[int]) -> None:
    by_id = {step.id: step for step in steps}
    if unknown := sorted(set(selected) - by_id.keys()):
        raise InputError(f"only_steps: the plan has no step {unknown[0]}")
    for id in sorted(set(selected) - set(done)):
        if waiting := [
            earlier for earlier in _predecessors(by_id, id) if earlier not in done and earlier not in selected
        ]:
            first = by_id[min(waiting)]
            raise BerthError("step_not_ready", f"step {id} must wait for step {first.id} ({first.describe()})")


def _predecessors(by_id: dict[int, Step], id: int) -> Iterator[int]:
    seen, queue = set(), list(by_id[id].after)
    while queue:
        if (earlier := queue.pop()) in by_id and earlier not in seen:
            seen.add(earlier)
            queue += by_id[earlier].after
            yield earlier


def stale(conflicts: list[str]) -> BerthError:
    lines = "".join(f"\n  {conflict}" for conflict in conflicts)
    return BerthError("stale_plan", f"The plan no longer holds:{lines}\nMake a new one, or set `stale_plan: replan`.")


class _Now:
    def __init__(self, saved: Plan, fresh: Draft) -> None:
        self._fleet = fresh.fleet
        self._saved = saved
        self._routes: dict[str | None, list[Step]] = defaultdict(list)
        for step in (step for step in saved.steps if step.is_optional_move):
            self._routes[step.vm_id].append(step)
        self._resizes: dict[str | None, list[Step]] = defaultdict(list)
        for step in (step for step in saved.steps if step.action == "resize"):
            self._resizes[step.vm_id].append(step)
        self._optional_moves = fresh.optional_moves
        self._new_sizes = fresh.new_sizes
        self._asked = {(step.subject, step.action) for step in fresh.steps}
        self._blocked = {blocker.subject: blocker.message for blocker in fresh.blockers if blocker.vm}
        self._draining = bool(fresh.draining)
        self._half_made = {(s.vm, s.host): s for s in fresh.steps if s.action == "create" and s.reason == "resume"}
        self._idle = {host.name for host in idle_hosts(fresh.fleet, fresh.serving)}
        self._added = _bought(saved, fresh.fleet)

    def carried_on(self, step: Step) -> Step:
        """Gives a host that has been added its name, and turns a creation that was begun into one that finishes it."""
        if host := self._added.get(step.target or step.host or ""):
            step = replace(step, target=host.name) if step.target else replace(step, host=host.name)
            if step.action == "add_host" and host.pending:
                return Step(id=step.id, action="await_host", host=host.name, after=step.after)
        begun = self._half_made.get((step.vm, step.host)) if step.action == "create" and not step.vm_id else None
        return replace(begun, id=step.id, after=step.after) if begun else step

    def is_done(self, step: Step) -> bool:
        if step.finishes_a_move:  # unfinished moves are always seen to before a plan is looked at
            return True
        if step.action == "create":
            made = (vm for vm in self._fleet.named(step.vm or "") if vm.owned and not vm.half_made)
            return any(vm.host == step.host for vm in made)
        if step.vm_id is None:
            return self._is_done_to_host(step)
        vm = self._fleet.vms.get(step.vm_id)
        if vm is None or (step.vm_uid and vm.uid and step.vm_uid != vm.uid):
            return step.action == "delete"
        if step.action == "move":
            return self._has_moved(vm, step)
        if step.action == "resize":
            return self._is_resized(vm, step)
        if step.reason == "settled":
            return (step.subject, "tag") not in self._asked
        if step.action == "stop" and self._draining and not vm.running:
            # A hook may have stopped it, and it is the mark that starts it again.
            return vm.marks.stopped_for == vm.host
        if (step.subject, step.action) in self._asked or step.subject in self._blocked:
            return False
        return {"stop": not vm.running, "start": vm.running, "tag": True, "delete": False}[step.action]

    def _is_resized(self, vm: Vm, step: Step) -> bool:
        """A VM that has to wait for room may be resized twice."""
        own = self._resizes[vm.id]
        own = own[[one.id for one in own].index(step.id) :]
        return any(one.size == configured(vm) and (one.mode == "pending" or one.size == vm.size) for one in own)

    def _has_moved(self, vm: Vm, step: Step) -> bool:
        if not step.is_optional_move:
            return vm.host == step.target and (step.subject, "move") not in self._asked
        # One that steps aside and comes back is where it began, so the moves in between must tell how far it is.
        route = self._routes[vm.id]
        arrivals = [move for move in route[self._place_in_route(step) :] if move.target == vm.host]
        if [route[0].source, *(move.target for move in route)].count(vm.host) == 1:
            return bool(arrivals)
        by_id = {one.id: one for one in self._saved.steps}
        return any(all(self._may_be_over(by_id[id]) for id in _predecessors(by_id, move.id)) for move in arrivals)

    def _place_in_route(self, step: Step) -> int:
        return [move.id for move in self._routes[step.vm_id]].index(step.id)

    def _may_be_over(self, step: Step) -> bool:
        vm = self._fleet.vms.get(step.vm_id or "")
        if vm is None or not step.is_optional_move:
            return True
        return any(move.target == vm.host for move in self._routes[vm.id][self._place_in_route(step) :])

    def _is_done_to_host(self, step: Step) -> bool:
        host = self._fleet.hosts.get(step.host or "")
        if host is None:
            return step.action == "release_host" or step.host in self._fleet.released
        if step.action == "release_host":
            return False
        return not host.pending if step.action == "await_host" else (step.subject, step.action) not in self._asked

    def wants(self, step: Step) -> bool:
        if step.is_optional_move:
            return step.reason == self._optional_moves
        if step.action == "resize":  # the verifier judges the size
            return step.vm_id in self._new_sizes
        if step.action == "stop" and (vm := self._fleet.vms.get(step.vm_id or "")) and not vm.running:
            return self._draining
        if step.action == "move" and (step.reason == "drain") != self._draining:
            return False  # a return needs no consent, so no other move may pass for one
        if (step.subject, step.action) in self._asked or step.action == "await_host":
            return True
        if step.action == "release_host":  # a fresh plan may have a use for an idle host, where this one has none
            return step.host in self._idle
        # The saved plan may have found a host where this search found none. The verifier judges that.
        gave_up = step.subject in self._blocked or (step.subject, "stop") in self._asked
        return gave_up and step.action == ("move" if self._draining else "create")

    def state_of(self, step: Step) -> str:
        if step.vm_id and step.vm_id not in self._fleet.vms:
            return "the VM is gone"
        if step.reason == "replace" and step.subject in self._blocked:
            return self._blocked[step.subject]
        vm = self._fleet.vms.get(step.vm_id or "") or next(iter(self._fleet.named(step.vm or "")), None)
        if vm and vm.host != (step.source or step.host):
            return f"the VM is on {vm.host}"
        return "this task's options do not call for it now"
