"""What a sample says of a site and of the interface. The recorder and the tests must look in the same way."""

import ast
import json
import re

import yaml

STORED_KEYS = {"hosts": ("cordons", "purchase", "former_vms"), "vms": ("marks", "unfinished")}


def stored(fleet):
    """The parts of an export that come from marks and records."""
    return {
        kind: {one.get("id", one["name"]): {key: one[key] for key in keys if key in one} for one in fleet[kind]}
        for kind, keys in STORED_KEYS.items()
    }


def outcome(result, fleet, lab):
    """What a task did and left. Tokens are left out, since each run draws its own."""
    kinds = (re.match(r"/?berth[-/](intent|origin|noout)-", name) for name in lab.take()["records"])
    found = stored(fleet)
    for host in found["hosts"].values():
        if "purchase" in host:
            host["purchase"] = {key: value for key, value in host["purchase"].items() if key != "token"}
    for vm in fleet["vms"]:
        found["vms"][vm["id"]] |= {key: vm[key] for key in ("name", "host", "running", "cpu", "memory")}
    return {"changed": result["changed"], **found, "records": sorted(kind[1] for kind in kinds if kind)}


def without_waiting(site):
    """Spares the next run the minute that it would watch a dead run's lease for."""
    records = site["records"].items()
    spent = {name: json.dumps(json.loads(text) | {"lifetime": 0}) for name, text in records if "lease-" in name}
    return site | {"records": site["records"] | spent}


def interface(tree):
    """The playbooks, and each option, result and role variable with what a playbook may rely on."""
    found = {"playbooks": {path.stem: {} for path in sorted(tree.glob("playbooks/*.yml"))}}
    for path in sorted([*tree.glob("plugins/modules/*.py"), *tree.glob("plugins/doc_fragments/*.py")]):
        for name, text in _texts(path).items():
            entries = text if name == "RETURN" else text.get("options", {})
            found[f"{path.parent.name} {path.stem} {name}"] = _promises(entries)
    for path in sorted(tree.glob("roles/*/meta/argument_specs.yml")):
        specs = yaml.safe_load(path.read_text())["argument_specs"]
        found[f"roles {path.parts[-3]}"] = _promises(specs["main"]["options"])
    return found


def _texts(path):
    """The YAML that a module or a doc fragment holds."""
    assigned = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Assign))
    kept = (node for node in assigned if isinstance(node.value, ast.Constant) and node.targets[0].id != "EXAMPLES")
    return {node.targets[0].id: yaml.safe_load(node.value.value) for node in kept}


def _promises(entries):
    keys = ("default", "choices", "required")
    return {name: {key: entry[key] for key in keys if key in entry} for name, entry in entries.items()}
