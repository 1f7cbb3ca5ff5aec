"""What was written against an earlier release, or stored by it, works with this one."""

import ast
import json
from functools import partial

import pytest
import yaml

from support.arenas import ARENAS
from support.modules import Site
from support.releases import RELEASES, ROOT, modules_of, unpacked


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    return unpacked(request.param, tmp_path_factory.mktemp("release"))


@pytest.mark.parametrize("provider", ARENAS)
def test_its_marks_export_and_half_applied_plan_are_carried_on(release, provider, tmp_path):
    with ARENAS[provider]() as arena, modules_of(release) as call:
        connection = {**arena.connection, arena.url_option: arena.server.url}
        then, now = partial(call, **connection), Site(connection)
        vms = [arena.entry("apart", count=2, spread_groups="web", tags=["shop"])]
        home, other = then("vm", vms=vms)["placements"].values()
        before = arena.settled()
        drain = {"hosts": [home], "state": "drained", "owner": "ops", **arena.emptying}
        export = then("fleet_info")["fleet"]
        plan = then("host_maintenance", check=True, **drain)["plan"]
        then("host_maintenance", plan=plan, only_steps=[1], **drain)
        (tmp_path / "fleet.json").write_text(json.dumps(export))
        on_paper = Site({"provider": "file", "fleet_file": str(tmp_path / "fleet.json")})

        assert on_paper.call("fleet_info")["fleet"] == export
        assert on_paper.call("host_maintenance", check=True, policy=connection.get("policy"), **drain)["plan"] == plan
        assert not now.provision(*vms)["changed"]
        steps = now.call("host_maintenance", plan=plan, **drain)["steps"]
        assert [step["state"] for step in steps] == ["skipped", "done"]

        now.restore(home, owner="ops")
        then("host_maintenance", **drain | {"hosts": [other]})
        assert arena.settled() != before
        now.restore(other, owner="ops")
        assert (arena.settled(), arena.faults) == (before, [])


def texts(path):
    """The YAML that a module or a doc fragment holds."""
    assigned = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Assign))
    kept = (node for node in assigned if isinstance(node.value, ast.Constant) and node.targets[0].id != "EXAMPLES")
    return {node.targets[0].id: yaml.safe_load(node.value.value) for node in kept}


def promises(path, entries):
    for name, entry in entries.items():
        yield path, name, "default", str(entry.get("default"))
        yield from ((path, name, "choice", choice) for choice in entry.get("choices", ()))
        yield from [] if entry.get("required") else [(path, name, "optional")]


def interface(tree):
    found = {("playbook", path.name) for path in tree.glob("playbooks/*.yml")}
    for path in [*tree.glob("plugins/modules/*.py"), *tree.glob("plugins/doc_fragments/*.py")]:
        for name, text in texts(path).items():
            found.update(promises(f"{path.stem} {name}", text if name == "RETURN" else text.get("options", {})))
    for path in tree.glob("roles/*/meta/argument_specs.yml"):
        found.update(promises(path.parts[-3], yaml.safe_load(path.read_text())["argument_specs"]["main"]["options"]))
    return found


def test_its_playbooks_options_results_and_variables_are_all_still_there(release):
    released = interface(release)

    assert ("drain", "berth_owner", "default", "manual") in released
    assert released - interface(ROOT) == set()
