"""Rules about the collection's own shape."""

import ast
import re
import sys
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from ansible_collections.berth.placement.plugins.module_utils._frontend.options import COMMON

ROOT = Path(__file__).parents[2]
UTILS = ROOT / "plugins" / "module_utils"
LAYERS = ["_engine", "_providers", "_execution", "_frontend"]
MODULES = sorted(path.stem for path in (ROOT / "plugins" / "modules").glob("*.py"))
PLUGINS = "ansible_collections.berth.placement.plugins"


def imports(layer):
    """The layer or outside package that each import in a layer names."""
    for path in (UTILS / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                start = path.parents[node.level - 1].relative_to(UTILS).parts if node.level else ()
                yield (*start, *(node.module or node.names[0].name).split("."))[0]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    forbidden = {*LAYERS[LAYERS.index(layer) + 1 :], "ansible_collections"} | (
        {"ansible"} if layer != "_frontend" else set()
    )

    assert layer in set(imports(layer))
    assert set(imports(layer)) & forbidden == set()


def test_the_engine_uses_the_standard_library_alone_and_no_io_clock_or_provider():
    used = set(imports("_engine")) - {"_engine"}
    source = "".join(path.read_text() for path in (UTILS / "_engine").rglob("*.py"))

    assert used <= sys.stdlib_module_names
    assert not used & {"os", "io", "pathlib", "socket", "subprocess", "time", "datetime", "random", "secrets"}
    assert re.findall(r"(?i)\b(proxmox|maas|aws)\b", source) == []


def test_every_module_is_in_the_action_group_and_runs_through_the_action_plugin():
    runtime = yaml.safe_load((ROOT / "meta" / "runtime.yml").read_text())

    assert runtime["action_groups"]["all"] == list(runtime["plugin_routing"]["modules"]) == MODULES


@pytest.mark.parametrize("name", MODULES)
def test_the_documented_options_are_the_real_ones(name):
    module = import_module(f"{PLUGINS}.modules.{name}")
    documentation = yaml.safe_load(module.DOCUMENTATION)
    options = documentation["options"]
    for fragment in documentation["extends_documentation_fragment"]:
        file, _, part = fragment.removeprefix("berth.placement.").partition(".")
        text = getattr(
            import_module(f"{PLUGINS}.doc_fragments.{file}").ModuleDocFragment, part.upper() or "DOCUMENTATION"
        )
        options |= yaml.safe_load(text)["options"]

    def essentials(spec):
        keys = ("type", "elements", "default", "choices", "required")
        return {option: {key: values.get(key) for key in keys} for option, values in spec.items()}

    assert essentials(options) == essentials(COMMON | module.SPEC)


def test_every_obstacle_is_documented():
    source = "".join(path.read_text() for path in UTILS.rglob("*.py"))
    _, _, blockers = (ROOT / "docs" / "errors.md").read_text().partition("## Blockers")

    assert [reason for reason in re.findall(r'Obstacle\(\s*"(\w+)"', source) if f"`{reason}`" not in blockers] == []


def test_every_error_code_is_documented():
    source = "".join(path.read_text() for path in UTILS.rglob("*.py"))
    raised = set(re.findall(r'(?:BerthError|NoEffect|super\(\).__init__)\(\s*"(\w+)"', source))
    codes, _, _ = (ROOT / "docs" / "errors.md").read_text().partition("## Blockers")
    documented = set(re.findall(r"^\| `(\w+)`", codes, re.MULTILINE))

    assert raised - documented == set()
    assert [code for code in documented if f'"{code}"' not in source] == []
