import re
from pathlib import Path

import pytest

from support.modules import Site, moves

MANUAL = Path(__file__).parents[3] / "docs" / "fleet-file.md"
EXAMPLE = re.search(r"```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "fleet.yml"
    path.write_text(EXAMPLE)
    return path


@pytest.fixture
def site(path):
    return Site({"provider": "file", "fleet_file": str(path)})


def test_the_manuals_example_plans(site):
    selected = site.select({"name": "db-2", "cpu": 4, "memory": "16 GB", "anti_affinity": "db"}, explain=True)

    assert (selected["host"], selected["changed"], selected["policy"]["strategy"]) == ("b1", False, "spread")
    assert selected["verdicts"] == {"db-2": {"a1": "barred by anti_affinity (holds db-1 of db)", "b1": "fits"}}
    assert moves(site.drain("a1", check=True)) == {"db-1": ("b1", "live")}


def test_a_change_needs_check_mode(site, path):
    result = site.drain("a1", fails="read_only")

    assert ("--check" in result["msg"], result["changed"], path.read_text()) == (True, False, EXAMPLE)


def test_what_does_not_fit_is_left_out_on_request(site):
    huge = {"name": "huge", "cpu": 1, "memory": "1TiB"}

    assert site.select(huge, fails="no_fit")["plan"]["blockers"][0]["reason"] == "host_memory"
    result = site.select(huge, all_or_nothing=False)
    assert (result["host"], result["placements"], len(result["warnings"])) == (None, {}, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        (b"", "is empty"),
        (b"- a1", "fleet_file: a list is not accepted; expected a dictionary"),
        (b"hosts: [", "is neither YAML nor JSON"),
        (b"\xff\x00\xfe", "is not UTF-8 or UTF-16 text"),
        (b"host: []", "fleet_file.host: unknown key; did you mean 'hosts'?"),
    ],
)
def test_a_bad_file_gets_a_message(site, path, content, message):
    path.unlink() if content is None else path.write_bytes(content)

    assert message in site.call("fleet_info", fails="invalid_input")["msg"]


@pytest.mark.parametrize("hosts", ["a1", " a1 ,", "a1\n", ["a1", "a1"]])
def test_lists_as_surveys_send_them(site, hosts):
    result = site.call("host_maintenance", hosts=hosts, state="drained", allow="", check=True)

    assert moves(result) == {"db-1": ("b1", "live")}


def test_a_misspelt_host_in_an_override_is_refused(site):
    policy = {"vm_overrides": [{"name": "db-*", "not_hosts": "b11"}]}

    message = site.drain("a1", policy=policy, check=True, fails="invalid_input")["msg"]

    assert message == "policy.vm_overrides[0].not_hosts: no host is named 'b11'; did you mean 'b1'?"
