"""Says what Ceph's health lacks before a host may go down."""

from __future__ import annotations

from collections.abc import Iterator

from ..._engine.model import Names
from ..._engine.model.storage_cluster import Daemon
from ..._providers.interface import CephState

# States that go with a full set of copies. Any other, such as `stale`, makes `active+clean` worthless.
_HARMLESS = frozenset({"active", "clean", "scrubbing", "deep", "snaptrim", "snaptrim_wait", "remapped"})
_SHORT_OF_A_COPY = frozenset({"undersized", "degraded"})
# What Proxmox's own rolling restart of Ceph passes over, as long as it is only a warning.
_HARMLESS_CHECKS = frozenset(
    {
        "AUTH_INSECURE_GLOBAL_ID_RECLAIM",
        "AUTH_INSECURE_GLOBAL_ID_RECLAIM_ALLOWED",
        "BLUESTORE_DISK_SIZE_MISMATCH",
        "BLUESTORE_SLOW_OP_ALERT",
        "LARGE_OMAP_OBJECTS",
        "MON_CLOCK_SKEW",
        "PG_NOT_DEEP_SCRUBBED",
        "PG_NOT_SCRUBBED",
        "RECENT_CRASH",
        "TELEMETRY_CHANGED",
    }
)
_HARMLESS_FLAGS = frozenset({"noout", "noscrub", "nodeep-scrub", "notieragent"})
_CAUSED_BY_OSDS = frozenset({"OSD_DOWN", "OSD_HOST_DOWN", "PG_DEGRADED"})
_MOST_NAMES = 8


def ceph_lacks(state: CephState, ignored: Names, excused: Names) -> list[str]:
    """What the `excused` hosts cause by being down is passed over: working on them takes nothing more away."""
    osds_excused = any(osd.host in excused for osd in state.osds_down)
    monitors_excused = any(monitor.host in excused for monitor in state.monitors_down)
    expected = set(_CAUSED_BY_OSDS if osds_excused else ())
    if monitors_excused:
        expected.add("MON_DOWN")
    if osds_excused or monitors_excused:
        expected.add("MDS_INSUFFICIENT_STANDBY")
    if _HARMLESS_FLAGS.issuperset(state.checks.get("OSDMAP_FLAGS", "").removesuffix(" flag(s) set").split(",")):
        expected.add("OSDMAP_FLAGS")
    checks = sorted(state.checks.keys() - ignored - expected - (_HARMLESS_CHECKS - state.errors))
    return [
        *groups_lack(state, excused),
        *_daemons(() if "OSD_DOWN" in ignored and not osds_excused else state.osds_down, excused),
        *_daemons(() if "MON_DOWN" in ignored and not monitors_excused else state.monitors_down, excused),
        *(f"Ceph's {name} to clear ({state.checks[name]})" for name in checks),
    ]


def groups_lack(state: CephState, excused: Names) -> Iterator[str]:
    may_lack_a_copy = any(osd.host in excused for osd in state.osds_down)

    def settled(words: set[str]) -> bool:
        if may_lack_a_copy:
            return "active" in words and words <= _HARMLESS | _SHORT_OF_A_COPY
        return {"active", "clean"} <= words <= _HARMLESS

    groups = sorted(state.placement_groups.items())
    if unsettled := [f"{count} {name}" for name, count in groups if count and not settled(set(name.split("+")))]:
        yield f"placement groups to be active and clean ({', '.join(unsettled)})"


def _daemons(down: tuple[Daemon, ...], excused: Names) -> Iterator[str]:
    if names := [daemon.name for daemon in down if daemon.host not in excused]:
        more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
        yield f"{', '.join(names[:_MOST_NAMES])}{more} to be up"
