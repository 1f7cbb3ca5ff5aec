"""The step that switches Ceph's flag belongs to one task, and cannot be slipped into another's plan."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import InputError
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.plans import read_plan
from ansible_collections.berth.placement.plugins.module_utils._engine.plan.draft import Draft
from ansible_collections.berth.placement.plugins.module_utils._engine.steps.noout import Noout, SwitchNoout
from ansible_collections.berth.placement.plugins.module_utils._engine.verifier import faults
from support.fleets import governed, site

STEP = SwitchNoout(id=1, owner="rolling", wanted=False, before=Noout(True, frozenset({"rolling"})))
REFUSED = ["step 1 (clear noout for rolling): the task does not call for a change of this owner's hold"]


@pytest.mark.parametrize(("owner", "found"), [("rolling", []), ("manual", REFUSED), (None, REFUSED)])
def test_only_its_owners_task_may_take_it(owner, found):
    assert faults(Draft(*governed(site("a")), noout_for=owner), [STEP]) == found


def test_a_saved_plan_cannot_hold_it():
    with pytest.raises(InputError, match=r"plan\.steps\[0\]\.action"):
        read_plan({"version": 1, "site": "test", "steps": [{"id": 1, "action": "noout"}]})
