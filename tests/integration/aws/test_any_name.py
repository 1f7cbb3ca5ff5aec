"""Whatever the adapter writes in tags and parameters it can read, for any name or tag that AWS can give."""

import json
import random

import pytest
from integration.aws.shared import billed, die_before, intents, offer, where

from support.modules import Site, moves

PIECES = [
    *"\u3000\u00a0\u200b\u202e\u2028\ufeff\u0085\u007f\t\n ,=:*?\\\"'{}[]<>&#%/",
    *("web", "1", "e\u0301", "\u00e9", "\u212b", "\U0001f600", "\U000e0001", "\u0958", "\u4e2d"),
    *("{{", "}}", "{{ssm:a}}", "********", "null", "true", "new:", "intent:", '"of":"x"', "\\u0020"),
]
OPTIONS = {"allow": "restart", "host_offers": [offer()]}


def text(rng, most):
    length = rng.choice([1, 2, 3, 6, most])
    return "".join(rng.choices(rng.sample(PIECES, rng.choice([1, 3, 12])), k=length))[:most]


def test_a_name_with_an_ideographic_space_survives_a_drain_that_buys_a_host(aws, site):
    home = aws.add_host().id
    aws.add_instance("web\u30001", home, "m5.large")

    site.drain(home, **OPTIONS)
    site.restore(home)

    assert (where(aws), billed(aws)) == ([("web\u30001", home, "running")], [home])


def test_the_longest_names_leave_room_among_a_hosts_tags(aws, site):
    home = aws.add_host().id
    for number in range(8):
        aws.add_instance(f"{number}" + "\U0001f600" * 255, home, "m5.large", state="stopped")

    site.drain(home, **OPTIONS)
    site.restore(home)

    assert (len(aws.hosts), billed(aws)) == (2, [home])


@pytest.mark.parametrize("seed", range(8))
def test_a_drain_is_saved_killed_finished_exported_and_undone(aws, site, tmp_path, seed):
    rng = random.Random(seed)

    def tags():
        return {"Name": text(rng, 256), **{text(rng, 128): text(rng, 256) for _ in range(3)}}

    home = aws.add_host(tags=tags())
    for _ in range(3):
        aws.add_instance("", home, "m5.large", tags=tags(), affinity=rng.choice(["host", "default"]))
    before = [dict(one.tags) for one in (home, *aws.instances)]

    plan = site.drain(home.id, **OPTIONS, check=True)["plan"]
    options = {"hosts": home.id, "state": "drained", **OPTIONS}
    die_before("ModifyInstancePlacement", aws, site, "host_maintenance", **options, plan=plan)
    assert len(intents(aws)) >= 1
    site.call("host_maintenance", **options)

    exported = site.call("fleet_info")["fleet"]
    (tmp_path / "fleet.json").write_text(json.dumps(exported))
    from_file = Site({"provider": "file", "fleet_file": str(tmp_path / "fleet.json")})
    assert moves(from_file.restore(home.id, check=True)) == moves(site.restore(home.id, check=True))
    site.restore(home.id)
    assert ([one.tags for one in (home, *aws.instances)], billed(aws)) == (before, [home.id])
    assert ({one[1:] for one in where(aws)}, intents(aws)) == ({(home.id, "running")}, [])
