"""The benchmarks' replay, and the formats that they write for the peers. No peer is run."""

import ast
import time
from dataclasses import replace
from pathlib import Path

import pytest
from benchmarks import claims, measure, replay
from benchmarks.batches import MIXES, STRATEGIES, batch
from benchmarks.case import Case, Host, Vm
from benchmarks.measure import Result
from benchmarks.planners import baseline, berth, ganeti, proxlb
from benchmarks.suites import balance, waves

CASE = Case(
    {name: Host((8, 8192)) for name in "abc"},
    {
        "web1": Vm((1, 2048), "a", ("web",)),
        "big": Vm((2, 4096), "a"),
        "web2": Vm((1, 1024), "b", ("web",)),
        "busy": Vm((6, 1024), "b"),
        "db": Vm((1, 6144), "c"),
    },
    drained=frozenset("a"),
)
ROOMY = replace(CASE, hosts={name: Host((16, 16384)) for name in "abc"})
SOUND = [("web1", "c"), ("big", "b")]


@pytest.mark.parametrize(
    ("move", "fault"),
    [
        (("big", "c"), "the host is overfull"),
        (("big", "b"), "the host is overfull"),
        (("web1", "b"), "anti-affinity is broken"),
        (("busy", "a"), "the host is drained"),
        (("big", "a"), "no such move"),
        (("big", "z"), "no such move"),
        (("ghost", "b"), "no such move"),
    ],
)
def test_the_replay_rejects_a_bad_move(move, fault):
    assert f"{move[0]} to {move[1]}: {fault}" in replay.faults(CASE, [move])


def test_the_replay_counts_every_storage():
    case = Case({"a": Host((8, 8, 8, 8))}, {name: Vm((0, 0, 1, 5)) for name in "xy"})

    assert replay.faults(case, [("x", "a"), ("y", "a")]) == ["y to a: the host is overfull"]


@pytest.mark.parametrize(
    ("moves", "status"),
    [
        (SOUND, measure.GOOD),
        (SOUND[:1], measure.NO_PLAN),
        ([("web1", "b"), ("big", "b")], measure.BROKE),
        ([("web1", "b"), ("big", "b"), ("web2", "c")], measure.BROKE_ON_THE_WAY),
        ([("web2", "c"), ("web1", "b"), ("big", "b")], measure.GOOD),
    ],
)
def test_a_plan_must_be_whole_and_in_a_safe_order(moves, status):
    assert measure.status_of(ROOMY, moves) == status


def test_the_replay_counts_groups_that_are_not_spread():
    case = Case({zone: Host((8, 8), zone) for zone in "ab"}, {name: Vm((1, 1), spread="s") for name in "xy"})

    assert [replay.uneven_groups(case, [("x", "a"), ("y", host)]) for host in "ab"] == [1, 0]


def test_the_replay_imports_no_planner():
    nodes = ast.walk(ast.parse(Path(replay.__file__).read_text()))

    assert {node.module for node in nodes if isinstance(node, ast.ImportFrom)} == {"collections", "statistics", "case"}


def test_berths_verifier_judges_a_peers_moves():
    assert berth.verifier_faults(ROOMY, SOUND) == []
    assert berth.verifier_faults(ROOMY, [("web1", "b"), ("big", "b")])


@pytest.mark.parametrize(
    ("split", "max_hosts", "status"),
    [
        (["a", "b", "c"], 1, measure.GOOD),
        (["a", "b"], None, "not every host is in one wave"),
        (["ab", "c"], 1, "a wave is too large"),
        (["ab", "c"], None, "1 waves do not drain"),
    ],
)
def test_waves_must_cover_the_hosts_and_drain(split, max_hosts, status):
    assert claims.waves_status(ROOMY.draining([]), [list(wave) for wave in split], max_hosts) == status


@pytest.mark.parametrize(("case", "named"), [(ROOMY, ["a"]), (CASE, [])])
def test_a_wrong_failover_verdict_is_caught(case, named):
    assert not claims.at_risk(lambda _: lambda: named, case.draining([]), 5).good


@pytest.mark.parametrize(("ours", "rejected", "holds"), [(4, 0, True), (5, 0, False), (5, 2, True), (6, 2, False)])
def test_one_more_wave_is_allowed_only_where_hroller_breaks_a_rule(ours, rejected, holds):
    assert waves.holds(Result(answer=ours), Result(answer=(4, rejected))) is holds


@pytest.mark.parametrize("planner", [berth.place, baseline.assign])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_batch_is_placed_and_spread(planner, strategy):
    result = measure.replayed(planner, batch(30, MIXES[1], strategy), 30)

    assert (result.status, result.moves, result.uneven) == (measure.GOOD, 30, 0)


def test_berth_packs_by_every_storage_and_takes_sizes_of_zero():
    vms = {f"vm{number}": Vm((0, 0, 0, 512)) for number in range(4)}
    case = Case({name: Host((8, 8192, 1024, 1024)) for name in "abcd"}, vms, strategy="pack")
    result = measure.replayed(berth.pack, case, 30)

    assert (result.status, result.hosts) == (measure.GOOD, 2)


def test_the_replay_measures_memory_and_cpu_apart():
    case = Case({name: Host((10, 100)) for name in "ab"}, {"x": Vm((2, 40), "a"), "y": Vm((6, 40), "a")})

    assert (replay.deviations(case, []), replay.deviations(case, [("y", "b")])) == ((40, 40), (0, 20))


@pytest.mark.parametrize(("moves", "holds"), [([("x", "b")], False), ([("y", "b")], True)])
def test_balance_holds_only_if_no_peer_is_more_even_with_as_many_moves(moves, holds):
    case = Case(
        {name: Host((10, 100)) for name in "ab"},
        {n: Vm((s, 10 * s), "a") for n, s in zip("xyz", (1, 4, 3), strict=True)},
    )
    outcome = balance.against(lambda _: lambda: [("y", "b")], case, ours=lambda *_, **__: lambda: moves)

    assert balance.holds([outcome]) is holds


def test_berth_balances_with_no_more_moves_than_the_peer_made():
    outcome = balance.against(lambda _: lambda: [("web1", "c")], ROOMY.draining([]))

    assert [(match.moves, match.sound) for match in outcome.answer] == [(1, True)]


def test_a_slow_peer_is_stopped():
    assert measure.timed(lambda _: lambda: time.sleep(30), CASE, 0.01).status == "no answer in 0.01 s"


def test_a_missing_ganeti_is_marked(monkeypatch):
    monkeypatch.setattr(ganeti.shutil, "which", lambda *_, **__: None)

    assert measure.replayed(ganeti.drain, CASE, 1).status == "not installed"
    assert "apt-get install" in ganeti.version()


def test_the_ganeti_cluster_file():
    _, hosts, vms, tags, policies = (section.splitlines() for section in ganeti.cluster_file(CASE).split("\n\n"))

    assert hosts[:2] == [
        "a|8193|0|2049|1000000|1000000|8|M|g1|1000|zone:z0|N|0|0|1.0",
        "b|8193|0|6145|1000000|1000000|8|N|g1|1000|zone:z0|N|0|0|1.0",
    ]
    assert vms[0] == "web1|2048|1024|1|running|Y|a||sharedfile|aa:web|1|-|N"
    assert tags == ["htools:iextags:aa"]
    assert [policy.split("|")[-2] for policy in policies] == ["1.0", "1.0"]


def test_the_request_for_hail():
    case = Case({"a": Host((8, 8192))}, {"new": Vm((2, 4096), apart=("web",), spread="s")})
    request = ganeti.allocation_request(case)
    (vm,) = request["request"]["instances"]

    assert (vm["name"], vm["vcpus"], vm["memory"], vm["tags"]) == ("new", 2, 4096, ["aa:web"])
    assert request["cluster_tags"] == ["htools:iextags:aa", "htools:nlocation:zone"]
    assert "\n\n\nhtools:iextags:aa\n" in ganeti.cluster_file(case)


def test_ganetis_reports_are_read():
    hbal = "Initial score: 20.02\n    1. v1 h1    => h3      0.00000000 a=fa:h3\nSolution length=1\n"

    assert ganeti.read_moves(hbal) == [("v1", "h3")]
    assert ganeti.read_waves("h3\nh2,h1\n  v1 h3\n") == [(["h3"], []), (["h2", "h1"], [("v1", "h3")])]


def test_the_records_for_proxlb():
    records = proxlb.records(CASE, balanciness=1)
    node, guest = records["nodes"]["a"], records["guests"]["web1"]

    assert [name for name, one in records["nodes"].items() if one["maintenance"]] == ["a"]
    assert [node["memory"][key] // 2**30 for key in ("total", "used", "free", "assigned")] == [8, 6, 2, 0]
    assert (guest["node_current"], guest["memory"]["total"], guest["anti_affinity_groups"]) == ("a", 2**31, ["web"])
    assert records["meta"]["balancing"]["cpu_overcommit"] == 1
    assert records["meta"]["proxmox_api"]["hosts"] == []
