"""What an earlier release stored, and what was written against it, works with this one. See tests/samples."""

from pathlib import Path

import pytest
import yaml

from samples.views import interface, outcome, stored, without_waiting
from support.modules import Site
from support.snapshots import LABS

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "samples"
# The promises, as `promises` spells them, that the upgrade steps in CHANGELOG.md take back.
WITHDRAWN = {("roles rolling_maintenance", "berth_ceph_noout", "default", "False")}


def each(pattern):
    paths = sorted(SAMPLES.glob(pattern))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=[str(path.relative_to(SAMPLES)) for path in paths])


def load(path):
    return yaml.safe_load(path.read_text())


def lost(old, new, path=""):
    """Where `new` lacks a value that `old` has. It may have further keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [one for key in old for one in lost(old[key], new.get(key), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [one for at, pair in enumerate(zip(old, new, strict=True)) for one in lost(*pair, f"{path}[{at}]")]
    return [] if old == new else [f"{path}: {old!r} is now {new!r}"]


@each("*/*/*.yml")
def test_a_site_is_read_whole_and_its_task_ends_as_it_did(path, clock):
    sample, writes = load(path), []
    with LABS[path.parent.name]() as lab:
        lab.plant(without_waiting(sample["site"]))
        assert stored(lab.call("fleet_info")["fleet"]) == sample["reads"]

        result = lab.call(**sample["task"])
        assert result.get("msg") is None
        assert outcome(result, lab.call("fleet_info")["fleet"], lab) == sample["outcome"]

        lab.on_write = writes.append
        again = lab.call(**{key: value for key, value in sample["task"].items() if key != "plan"})
        assert (again.get("msg"), again["changed"], writes) == (None, False, [])


@each("*/*/create-intent.yml")
def test_a_lease_that_it_holds_keeps_this_release_out(path, clock):
    sample = load(path)
    with LABS[path.parent.name]() as lab:
        lab.plant(sample["site"])

        result = lab.call(**sample["task"], lease_wait=0)

        assert (result["error"]["code"], lab.take()) == ("lease_busy", sample["site"])


@each("*/*-fleet.yml")
def test_every_key_of_an_export_keeps_its_value(path):
    fleet = Site({"provider": "file", "fleet_file": str(path)}).call("fleet_info")["fleet"]

    assert lost(load(path), fleet) == []


def promises(parts):
    for part, entries in parts.items():
        for name, entry in entries.items():
            yield part, name, "default", str(entry.get("default"))
            yield from ((part, name, "choice", choice) for choice in entry.get("choices", ()))
            yield from [] if entry.get("required") else [(part, name, "optional")]


@each("*/interface.yml")
def test_its_playbooks_options_results_and_variables_are_all_still_there(path):
    released = set(promises(load(path)))

    assert ("roles drain", "berth_owner", "default", "manual") in released
    assert released - set(promises(interface(ROOT))) == WITHDRAWN & released
