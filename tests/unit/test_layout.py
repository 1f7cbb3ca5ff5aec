"""Rules about the collection's own shape."""

import ast
import re
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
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


def imported_files(path):
    """The files that a file's relative imports name, wherever in it they stand."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for name in (alias.name for alias in node.names):
                choices = (base / f"{name}.py", base / name / "__init__.py", base.with_suffix(".py"))
                yield next(filter(Path.exists, choices), base / "__init__.py")


def import_cycle(root):
    """A cycle among the entries of some folder. An import into or out of a package counts for the whole package."""
    graph = defaultdict(set)
    for path in root.rglob("*.py"):
        for other in imported_files(path):
            ours, theirs = path.relative_to(root).parts, other.relative_to(root).parts
            depth = next((at + 1 for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), 0)
            if depth:
                graph["/".join(ours[:depth])].add("/".join(theirs[:depth]))
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return set(error.args[1])
    return set()


def test_no_files_or_packages_import_each_other():
    assert import_cycle(ROOT / "plugins") == set()


def test_a_cycle_is_found_between_packages_and_under_type_checking(tmp_path):
    sources = {
        "a/one.py": "from ..b import two",
        "a/three.py": "",
        "b/two.py": "",
        "b/four.py": "if TYPE_CHECKING:\n    from ..a.three import Thing",
    }
    for name, source in sources.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source)

    assert import_cycle(tmp_path) == {"a", "b"}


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
    source = "".join(path.read_text() for path in (ROOT / "plugins").rglob("*.py"))
    raised = set(re.findall(r'(?:(?:BerthError|NoEffect|super\(\).__init__)\(\s*|\bcode=)"(\w+)"', source))
    codes, _, _ = (ROOT / "docs" / "errors.md").read_text().partition("## Blockers")
    documented = set(re.findall(r"^\| `(\w+)`", codes, re.MULTILINE))

    assert raised - documented == set()
    assert [code for code in documented if f'"{code}"' not in source] == []
