"""Every loop of a run ends, and a run that fails between steps says how far it got."""

import json
import os
import signal

import pytest

from ansible_collections.berth.placement.plugins.action import relay
from ansible_collections.berth.placement.plugins.module_utils._execution import cancelling
from lab.proxmox.model import Pool
from support.arenas import Proxmox
from support.modules import Site


@pytest.fixture
def arena():
    with Proxmox() as arena:
        arena.add("web", "pve1")
        yield arena


@pytest.fixture
def site(arena, clock, no_proxy):
    return Site({**arena.connection, "api_url": arena.server.url})


def plant(arena, record, **content):
    arena.state.pools.setdefault("berth", Pool())
    arena.state.pools[f"berth/{record}"] = Pool(comment=json.dumps({"version": 1, **content}))


def refuse_listings(arena):
    arena.state.faults.reply("GET", "/cluster/resources", status=400, times=None)


def test_a_failed_read_before_the_steps(arena, site):
    refuse_listings(arena)

    result = site.drain("pve1", fails="api_error")

    assert result["msg"].endswith("\nNo step was started. Fix the cause and run it again.")


def test_a_failed_read_after_the_steps(arena, site):
    arena.state.faults.call("POST", "/pools", lambda: refuse_listings(arena), skip=3)

    result = site.cordon("pve1", fails="api_error")

    assert result["msg"].endswith(
        "\nSteps done: 1, failed: 0, not started: 0. Fix the cause and run it again to finish."
    )
    assert result["changed"]


def test_a_lease_that_is_lost_before_the_steps(arena, site):
    plant(arena, "intent-t", action="move", name="gone", vm_id="7", host="pve2", token="t")
    arena.state.faults.call(
        "GET", "/cluster/resources", lambda: arena.records("lease") and plant(arena, "lease-9"), times=None
    )

    assert site.drain("pve1", fails="lease_lost")["msg"].endswith(
        "No step was started. Fix the cause and run it again."
    )


def test_a_step_that_fails_after_a_takeover_names_the_takeover_too(arena, site):
    arena.state.faults.call("POST", "/migrate", lambda: plant(arena, "lease-9"))
    arena.state.faults.fail_task("qmigrate", log="link down")

    message = site.drain("pve1", fails="lease_lost")["msg"]

    assert "link down" in message
    assert "another run has taken over" in message


@pytest.mark.parametrize(("vm_id", "work"), [("7", "delete the record intent-other"), ("501", "web")])
def test_an_intent_that_will_not_go_away(arena, site, vm_id, work):
    """It was copied to another name, so deleting it under its own does nothing."""
    uid = site.drain("pve1", check=True)["plan"]["steps"][1]["vm_uid"]
    plant(arena, "intent-copy", action="move", name="web", vm_id=vm_id, vm_uid=uid, host="pve1", token="other")

    result = site.drain("pve1", fails="no_progress")

    assert work in result["msg"].partition("after 3 tries, this is still to do: ")[2]
    assert arena.lease["released"]


def test_a_signal_that_reaches_another_thread_cancels_the_run_all_the_same(arena, site, clock):
    """The kernel picks another when two come close together, as they do on Ctrl-C."""
    arena.state.faults.hold_task("qmigrate")
    arena.state.faults.call("GET", "/tasks/.*/status", lambda: signal.raise_signal(signal.SIGTERM))

    with clock.stopped():
        result = site.drain("pve1", wait_timeout=60, fails="cancelled")

    assert result["steps"][1]["error"] == "the run was cancelled by SIGTERM"


def test_a_run_whose_result_nobody_would_read_is_cancelled(arena, site, monkeypatch):
    """That is all that a module learns of a worker that ends without passing a signal on."""
    reading, writing = os.pipe()
    arena.callback(os.close, writing)
    monkeypatch.setattr(cancelling, "_STDOUT", writing)
    arena.state.faults.hold_task("qmigrate")
    arena.state.faults.call("GET", "/tasks/.*/status", lambda: os.close(reading))

    result = site.drain("pve1", wait_timeout=60, fails="cancelled")

    assert result["steps"][1]["error"] == "the run was cancelled because its controller is gone"
    assert arena.lease["released"]


def test_the_action_plugins_threads_leave_signals_to_ansible():
    masks = []

    def note_mask(_=None):
        masks.append(signal.pthread_sigmask(signal.SIG_BLOCK, ()))

    with relay._in_background(note_mask):
        pass
    note_mask()

    assert masks == [{signal.SIGINT, signal.SIGTERM}, set()]


def test_a_run_puts_back_the_signal_handlers_that_it_found_and_leaves_an_ignored_signal_ignored(arena, site):
    def handlers():
        return [signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)]

    # Both are set, since tests that run in the background or under nohup inherit them as ignored.
    for number, handler in ((signal.SIGINT, signal.default_int_handler), (signal.SIGHUP, signal.SIG_IGN)):
        arena.callback(signal.signal, number, signal.signal(number, handler))
    before, during = handlers(), []
    arena.state.faults.call("POST", "/pools", lambda: during.extend(handlers()))

    site.cordon("pve1")

    assert handlers() == before
    assert [one == other for one, other in zip(before, during, strict=True)] == [False, False, True]
