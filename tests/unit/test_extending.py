"""The rule that docs/extending.md gives as its example."""

import re
from pathlib import Path

from ansible_collections.berth.placement.plugins.module_utils._engine.fit import rules
from ansible_collections.berth.placement.plugins.module_utils._engine.search import solver_input
from support.fleets import drain, host, landed, run, site, vm

PAGE = Path(__file__).parents[2] / "docs" / "extending.md"


def test_one_function_and_one_line_make_a_rule(monkeypatch):
    fleet = site(["a", host("b", 32), host("roomy", tags=["archive"])], [vm("on", "a"), vm("off", "a", running=False)])
    assert landed(run(fleet, drain("a")))["on"] == "roomy"
    names = dict(vars(rules))
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], names)

    monkeypatch.setattr(solver_input, "FIXED_RULES", (names["stopped_only"], *rules.FIXED_RULES))
    monkeypatch.setattr(rules, "RULES", (names["stopped_only"], *rules.RULES))

    assert landed(run(fleet, drain("a"))) == {"on": "b", "off": "roomy"}
