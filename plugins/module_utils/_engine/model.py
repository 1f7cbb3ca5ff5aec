"""What a site looks like, as facts. Providers fill these in, and nothing changes them in place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from functools import cached_property
from operator import attrgetter
from typing import Any

from .errors import BerthError, InputError, suggest
from .market import PLANNED, Hardware, Offer, Purchase

Names = frozenset[str]
NO_NAMES: Names = frozenset()

CONSENTS = ("restart", "colocate", "shutdown", "replace", "erase_local_disks", "lose_quorum")

# The key in `Vm.disks` for a disk that names no storage. It lies on its host's default one, or its roomiest.
ANY_STORAGE = ""


@dataclass(frozen=True)
class Rules:
    """Where a VM may live and what may be done to it. An empty value is no rule."""

    zone: str | None = None
    pool: str | None = None
    host_tags: Names = NO_NAMES
    only_hosts: Names = NO_NAMES
    not_hosts: Names = NO_NAMES
    anti_affinity: Names = NO_NAMES
    not_with: Names = NO_NAMES
    affinity: Names = NO_NAMES
    spread_groups: Names = NO_NAMES
    control_plane: str | None = None
    move: str | None = None
    allow: Names = NO_NAMES

    def stated(self) -> dict[str, Any]:
        """The rules that are set, with lists sorted."""
        values = ((key.name, getattr(self, key.name)) for key in fields(self))
        return {key: value if isinstance(value, str) else sorted(value) for key, value in values if value}

    def plus(self, other: Rules) -> Rules:
        """Both sets of rules at once. For a single value, `other` wins."""
        if other is NO_RULES or other == NO_RULES:
            return self
        changes: dict[str, Any] = {
            key: value if isinstance(value, str) else getattr(self, key) | frozenset(value)
            for key, value in other.stated().items()
        }
        both = replace(self, **changes)
        if not (self.only_hosts and other.only_hosts):
            return both
        if common := self.only_hosts & other.only_hosts:
            return replace(both, only_hosts=common)
        # An empty `only_hosts` would mean any host, the opposite of what these two say.
        return replace(both, not_hosts=both.not_hosts | both.only_hosts)


NO_RULES = Rules()


@dataclass(frozen=True)
class Marks:
    """What Berth has stored on a VM."""

    name: str | None = None  # set on the VMs that Berth made or adopted
    image: str | None = None
    rules: Rules = NO_RULES
    tags: Names = NO_NAMES  # the plain tags that Berth set, and so may remove
    own_host: bool = False  # it shares its host with no other VM
    home: str | None = None  # the host that a drain took it from
    home_allow: Names = NO_NAMES  # the consents that it left under, which cover its return
    stopped_for: str | None = None  # the host whose drain stopped it
    replaces: str | None = None  # the id of the VM that it was built to take over from
    awaits: str | None = None  # what that VM's deletion waits for: this one's `boot`, or the user's `check` of it


@dataclass(frozen=True)
class Obstacle:
    """A provider's reason why something cannot be done."""

    reason: str
    message: str


@dataclass(frozen=True)
class Mobility:
    """How a VM can move."""

    kind: str = "live"  # live, restart, rebuild, none or unknown
    obstacle: Obstacle | None = None  # why it is not `live`
    unreachable: Mapping[str, Obstacle] = field(default_factory=dict)
    restart_only: Mapping[str, Obstacle] = field(default_factory=dict)  # hosts that a live move cannot reach
    ha_tiers: tuple[Names, ...] = ()  # HA sends it to the first of these sets that has a host in service
    moves_with: Names = NO_NAMES  # ids of the VMs that the provider moves along with it
    replicas: Names = NO_NAMES  # the hosts that hold a copy of its disks already
    unstoppable: Obstacle | None = None  # why it cannot be shut down either
    erases: bool = False  # stopping it wipes disks that are local to its host
    caveats: tuple[str, ...] = ()  # what else stopping it brings about

    def obstacle_to(self, host: Host) -> Obstacle | None:
        """In `unreachable`, the key PLANNED stands for every host that is yet to be added."""
        return self.unreachable.get(PLANNED if host.planned else host.name)

    def restart_reason(self, host: str) -> Obstacle | None:
        """Why a move to this host needs a restart, if it does."""
        if self.kind == "restart":
            return self.obstacle or Obstacle("restart", "it cannot move while it runs")
        return self.restart_only.get(host)

    @property
    def busy(self) -> bool:
        """Another operation holds the VM, so that it cannot be stopped, marked or deleted either."""
        return self.obstacle is not None and self.obstacle.reason in ("locked", "migrating")

    @property
    def migrating(self) -> bool:
        return self.obstacle is not None and self.obstacle.reason == "migrating"


UNKNOWN_MOBILITY = Mobility("unknown")


@dataclass(frozen=True)
class Unfinished:
    """A creation or a move that some run began and has not confirmed. It holds room on `host`."""

    action: str
    host: str
    mode: str | None = None


@dataclass(frozen=True)
class Staging:
    """Space that a new VM borrows on its image's host, when it is bound for another."""

    host: str
    disks: Mapping[str, int]


@dataclass(frozen=True)
class Vm:
    id: str
    name: str
    host: str = ""  # empty for a VM that does not exist yet
    hostname: str | None = None  # what the provider calls it, if that is not the name in its marks
    uid: str | None = None  # tells it from a later VM under the same id; None until it is inspected
    cpu: int = 0
    memory: int = 0
    memory_used: int | None = None
    instance_type: str | None = None
    disks: Mapping[str, int] = field(default_factory=dict)  # by storage name; while half made, those still to come
    boot_disk: int | None = None
    networks: Names = NO_NAMES
    zones: Names | None = None  # the only ones that its network reaches
    own_host_tags: Names = NO_NAMES  # for the host that is to be added for it
    addresses: tuple[str, ...] = ()
    running: bool = True
    in_doubt: bool = False  # it may be running, but no quorum may count on it
    ha: bool = False
    protected: bool = False
    nameless: bool = False  # its host is down and its name went with it
    tags: Names = NO_NAMES
    marks: Marks = Marks()
    implied: Rules = NO_RULES  # rules that the provider or another tool keeps for it
    rules: Rules = NO_RULES  # all that are in force; `Policy.govern` works them out
    mobility: Mobility = UNKNOWN_MOBILITY
    unfinished: Unfinished | None = None
    staging: Staging | None = None

    @property
    def owned(self) -> bool:
        return self.marks.name is not None

    def usable(self, allow: Names) -> Names:
        """Of these consents, the ones that count. A stop that wipes disks needs a consent for that as well."""
        wipes = self.running and self.mobility.erases and "erase_local_disks" not in allow
        return allow - {"restart", "shutdown"} if wipes else allow

    def consent_to(self, stop: str) -> str:
        """What a user must write to permit a `restart` or a `shutdown`."""
        return (
            f"`allow: [{stop}, erase_local_disks]`" if self.running and self.mobility.erases else f"`allow: [{stop}]`"
        )

    @property
    def half_made(self) -> bool:
        return self.unfinished is not None and self.unfinished.action == "create"

    @property
    def hosts(self) -> tuple[str, ...]:
        """Where it takes room: on both ends of a move that may still be under way."""
        if self.unfinished and self.unfinished.host != self.host:
            return (self.host, self.unfinished.host)
        return (self.host,)


by_name = attrgetter("name", "id")


@dataclass(frozen=True)
class Cordon:
    owner: str = "manual"
    reason: str = ""
    drained: bool = False  # the host may go down at any moment
    native: bool = False  # the provider's own maintenance mode, which Berth cannot lift


@dataclass(frozen=True)
class Load:
    """VMs that are known only by their sum."""

    vms: int = 0
    cpu: int = 0
    memory: int = 0


@dataclass(frozen=True)
class Host:
    name: str
    label: str | None = None  # what people call it, where its name is an id
    cpu: int = 0
    memory: int = 0
    memory_used: int | None = None
    slots: Mapping[str, int] | None = None  # free count by instance type, in place of cpu and memory
    slots_unknown: bool = False  # those counts are a guess, until the host is ready
    hardware: Hardware | None = None
    zone: str | None = None
    pool: str | None = None
    tags: Names = NO_NAMES
    reserved_for: Names = NO_NAMES
    networks: Names | None = None  # None: not known, so not checked
    unlisted: Load = Load()  # the VMs on it that the fleet does not hold
    online: bool = True
    closed: Obstacle | None = None  # why the provider's own state rules out new VMs
    failed: bool = False  # it will never take a VM again
    pending: bool = False  # it will take VMs once it is ready
    off_limits: bool = False  # it takes VMs only if the policy names it
    managed: bool = False
    purchase: Purchase | None = None
    former_vms: Names = NO_NAMES  # the names of Berth's VMs that were deleted from it lately
    settings: Mapping[str, bool] = field(default_factory=dict)
    cordons: tuple[Cordon, ...] = ()
    cordon_incomplete: bool = False  # other tools cannot see Berth's cordon until it is set again
    votes: int = 0
    cpu_overcommit: Fraction = Fraction(1)
    memory_overcommit: Fraction = Fraction(1)
    overcommit_enforced: bool = False  # the provider refuses VMs beyond these ratios, and counts stopped ones
    reserved_cpu: int = 0
    reserved_memory: int = 0

    @property
    def planned(self) -> bool:
        return self.purchase is not None and self.purchase.planned_as == self.name

    def is_from(self, offer: Offer) -> bool:
        """Whether it counts towards the offer's `max`."""
        if self.purchase is None or (self.purchase.offer, self.purchase.kept_for) != (offer.name, offer.kept_for):
            return False
        # A VM's own host for another type is of no use, and is released.
        return not offer.kept_for or (self.hardware or Hardware()).kind == (offer.hardware or Hardware()).kind

    @property
    def on_demand(self) -> bool:
        """It was added because VMs needed it, and is released when none does."""
        return self.purchase is not None and not self.purchase.pool

    @property
    def kept_for(self) -> str | None:
        return self.purchase.kept_for if self.purchase else None

    @property
    def drained(self) -> bool:
        return any(cordon.drained for cordon in self.cordons)

    @property
    def in_native_maintenance(self) -> bool:
        return any(cordon.native for cordon in self.cordons)

    def cordon_of(self, owner: str) -> Cordon | None:
        return next((cordon for cordon in self.cordons if cordon.owner == owner and not cordon.native), None)


@dataclass(frozen=True)
class Storage:
    """One body of space. Local storages of one name on three hosts are three of these."""

    name: str
    hosts: Names
    free: int
    shared: bool = False
    takes_new_vms: bool = True
    default: bool = False  # where a disk goes that names no storage

    @cached_property
    def key(self) -> str:
        return f"{self.name} on {min(self.hosts)}"


@dataclass(frozen=True)
class Image:
    """What new VMs are copied from, where it lies on one of the site's own hosts."""

    name: str
    id: str
    host: str
    disks: Mapping[str, int]
    boot_storage: str
    boot_disk: int
    networks: tuple[str, ...] = ()  # in the order of its interfaces; a request's `network` replaces the first
    implied: Rules = NO_RULES
    pinned: Obstacle | None = None  # why copies cannot leave its host


@dataclass(frozen=True)
class Witness:
    """A voter that is not a host."""

    votes: int
    online: bool = True


@dataclass(frozen=True)
class Fleet:
    site: str
    hosts: Mapping[str, Host]
    vms: Mapping[str, Vm]
    storages: tuple[Storage, ...] = ()
    images: tuple[Image, ...] = ()
    witness: Witness | None = None
    elastic: bool = False  # its hosts are paid for one by one, and come and go
    released: Names = NO_NAMES  # the hosts that went lately
    offers: tuple[Offer, ...] = ()
    sold_out: frozenset[tuple[str | None, str | None]] = frozenset()  # the offers, each in a zone, that were refused

    def __post_init__(self) -> None:
        # Sorted once here, so that no plan can depend on the order of the input.
        object.__setattr__(self, "hosts", dict(sorted(self.hosts.items())))
        object.__setattr__(self, "vms", {vm.id: vm for vm in sorted(self.vms.values(), key=by_name)})
        object.__setattr__(self, "storages", tuple(sorted(self.storages, key=lambda storage: storage.key)))
        object.__setattr__(self, "images", tuple(sorted(self.images, key=lambda image: (image.name, image.id))))

    def with_vms(self, vms: Iterable[Vm]) -> Fleet:
        return replace(self, vms={**self.vms, **{vm.id: vm for vm in vms}})

    def with_hosts(self, hosts: Iterable[Host]) -> Fleet:
        changed = {host.name: host for host in hosts}
        return replace(self, hosts={**self.hosts, **changed}) if changed else self

    def storage(self, name: str, host: str) -> Storage | None:
        if (own := self._storages_by_host.get(host)) is not None:
            return own.get(name)
        if host.startswith(PLANNED):  # it is taken to reach the shared ones, and to bring enough of its own
            return next((storage for storage in self.storages if storage.shared and storage.name == name), None)
        return None

    def storages_on(self, host: str) -> Mapping[str, Storage]:
        return self._storages_by_host.get(host, {})

    def vms_on(self, hosts: Names) -> list[Vm]:
        return [vm for vm in self.vms.values() if vm.host in hosts]

    def named(self, name: str) -> list[Vm]:
        return self._vms_by_name.get(name, [])

    def matching(self, reference: str) -> list[Vm]:
        """The VMs that a name or an id could mean. A replacement answers to the id of the VM before it."""
        by_id = [self.vms[reference]] if reference in self.vms else []
        by_id += [self._successors[reference]] if reference in self._successors else []
        return by_id + [vm for vm in self.named(reference) if vm not in by_id]

    def find(self, reference: str, path: str) -> Vm | None:
        """The one VM with this id or, failing that, this name."""
        return self.vms.get(reference) or only_one(self.answering_to(reference), path)

    def answering_to(self, name: str) -> list[Vm]:
        """The VMs of this name, with a VM and its replacement counted as one."""
        return [vm for vm in self.named(name) if vm.id not in self.spares]

    def replacement_of(self, vm: Vm) -> Vm | None:
        return self._replacements.get(vm.id)

    @cached_property
    def spares(self) -> Names:
        """Of each VM and its replacement, the one that does not count: the new until it is ready, and then the old."""
        return frozenset(new.id if new.marks.awaits else old for old, new in self._replacements.items())

    def ha_preference(self, vm: Vm) -> Names:
        """The hosts where HA would leave a VM. From any other it would fetch it back. Empty: no preference."""
        for tier in vm.mobility.ha_tiers if vm.running else ():
            hosts = (self.hosts[name] for name in tier if name in self.hosts)
            if usable := frozenset(host.name for host in hosts if host.online and not host.in_native_maintenance):
                return usable
        return NO_NAMES

    def nameless(self) -> list[Vm]:
        """The VMs that could have any name, since their hosts cannot be asked."""
        return [vm for vm in self.vms.values() if vm.nameless]

    def not_found(self, reference: str, path: str) -> BerthError:
        """The error for a VM that is needed. What cannot be seen is not called absent."""
        if hidden := sorted({vm.host for vm in self.nameless()}):
            return BerthError(
                "search_incomplete",
                f"{path}: no VM named '{reference}' was seen, but it may be on {', '.join(hidden)}, "
                "which cannot be reached. Try again when that is back.",
            )
        return BerthError("not_found", f"{path}: no VM is named '{reference}'; {suggest(reference, self._vms_by_name)}")

    def still_there(self, hosts: Names) -> Names:
        """Draining or restoring a host that has been released since is no fault."""
        return hosts - (self.released - self.hosts.keys())

    def require_hosts(self, names: Iterable[str], path: str) -> None:
        if unknown := sorted(name for name in names if name not in self.hosts):
            raise InputError(*(f"{path}: no host is named '{name}'; {suggest(name, self.hosts)}" for name in unknown))

    @cached_property
    def _successors(self) -> dict[str, Vm]:
        return {vm.marks.replaces: vm for vm in self.vms.values() if vm.marks.replaces}

    @cached_property
    def _replacements(self) -> dict[str, Vm]:
        pairs = ((self.vms.get(vm.marks.replaces or ""), vm) for vm in self.vms.values() if vm.marks.replaces)
        return {old.id: new for old, new in pairs if old and old.name == new.name}

    @cached_property
    def _vms_by_name(self) -> dict[str, list[Vm]]:
        index = defaultdict(list)
        for vm in self.vms.values():
            index[vm.name].append(vm)
        return dict(index)

    @cached_property
    def _storages_by_host(self) -> dict[str, dict[str, Storage]]:
        index: dict[str, dict[str, Storage]] = defaultdict(dict)
        for storage in sorted(self.storages, key=lambda storage: (not storage.default, -storage.free)):
            for host in storage.hosts:
                index[host][storage.name] = storage
                if storage.takes_new_vms:
                    index[host].setdefault(ANY_STORAGE, storage)
        return dict(index)


def only_one(vms: list[Vm], path: str) -> Vm | None:
    if len(vms) > 1:
        found = ", ".join(f"id {vm.id} on {vm.host}" for vm in vms)
        raise BerthError("ambiguous_name", f"{path}: {len(vms)} VMs are named '{vms[0].name}' ({found}); give an id")
    return vms[0] if vms else None
