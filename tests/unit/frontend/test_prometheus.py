"""The filter `from_prometheus`."""

import pytest
from ansible.errors import AnsibleFilterError

from ansible_collections.berth.placement.plugins.filter.from_prometheus import from_prometheus

END = 1_800_000_000


def answer(*series):
    """Each series is a VM's name, and its values by the minutes before the end."""
    result = [
        {"metric": {"vm": vm} if vm else {}, "values": [[END - 60 * ago, str(value)] for ago, value in values.items()]}
        for vm, values in series
    ]
    return {"status": "success", "data": {"resultType": "matrix", "result": result}}


def converted(**answers):
    return from_prometheus(answers, label="vm", end=str(END), step=60)


def test_series_are_lined_up_with_their_gaps_and_in_berths_units():
    found = converted(
        load=answer(("web", {3: 1.5, 2: "NaN", 0: 2}), ("new", {1: 0.5})),
        memory_used=answer(("web", {1: 2**31, 0: 2**30})),
        io_pressure=answer(("web", {0: 0.25})),
    )

    assert found == {
        "web": {
            "load": [1.5, None, None, 2],
            "memory_used": [None, None, 2048, 1024],
            "pressure": {"io": [None, None, None, 25]},
        },
        "new": {"load": [None, None, 0.5, None]},
    }


def test_a_series_that_has_ended_is_left_out():
    assert converted(load=answer(("gone", {9: 8, 2: 8}), ("blank", {0: "NaN"}))) == {}


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        ({"lod": answer()}, "did you mean 'load'"),
        ({"load": {"status": "error"}}, "expected the JSON answer"),
        ({"load": {"data": {"resultType": "vector"}}}, "query_range"),
        ({"load": answer((None, {0: 1}))}, r"sum by \(vm\)"),
        ({"load": answer(("web", {0: 1}), ("web", {0: 2}))}, "one series for each VM"),
    ],
)
def test_another_kind_of_answer_is_refused(answers, said):
    with pytest.raises(AnsibleFilterError, match=said):
        converted(**answers)
