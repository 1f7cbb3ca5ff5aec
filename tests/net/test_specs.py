"""What the modules, the roles and the inventory take."""

import gc
import json
from importlib import import_module
from pathlib import Path

import pytest
import yaml
from ansible.module_utils.basic import AnsibleModule

ROOT = Path(__file__).parents[2]
PLUGINS = "ansible_collections.berth.placement.plugins"


class Declared(BaseException):
    """Ends a module as soon as it has told Ansible its options."""


def declare(_, argument_spec, **constraints):
    raise Declared({"options": argument_spec, **constraints})


def spec_of(module):
    thresholds = gc.get_threshold()
    with pytest.raises(Declared) as declared:
        import_module(f"{PLUGINS}.modules.{module}").main()
    gc.set_threshold(*thresholds)
    return json.loads(json.dumps(declared.value.args[0], default=lambda function: function.__name__))


def without_prose(value):
    if not isinstance(value, dict):
        return value
    return {key: without_prose(one) for key, one in value.items() if key not in ("description", "short_description")}


def test_specs(hold, monkeypatch):
    monkeypatch.setattr(AnsibleModule, "__init__", declare)
    cases = {f"module-{path.stem}": spec_of(path.stem) for path in sorted(ROOT.glob("plugins/modules/*.py"))}
    for path in sorted(ROOT.glob("roles/*/meta/argument_specs.yml")):
        role = path.parents[1]
        files = {"specs": path, "defaults": role / "defaults" / "main.yml"}
        read = {key: yaml.safe_load(file.read_text()) for key, file in files.items() if file.exists()}
        cases[f"role-{role.name}"] = without_prose(read)
    for path in sorted(ROOT.glob("plugins/inventory/*.py")):
        documentation = yaml.safe_load(import_module(f"{PLUGINS}.inventory.{path.stem}").DOCUMENTATION)
        cases[f"inventory-{path.stem}"] = without_prose(documentation["options"])

    hold("specs", cases)
