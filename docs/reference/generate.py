"""Writes the reference from the plugins' documentation and the roles' argument specs.

`make docs` runs it. With a folder as its argument, it writes there instead.
"""

from __future__ import annotations

import ast
import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml
from antsibull_docs_parser import dom
from antsibull_docs_parser.parser import Context, parse

Doc = dict[str, Any]

ROOT = Path(__file__).parents[2]
PREFIX = "berth.placement."
NOTICE = "<!-- Written by `make docs`. Change the source, not this page. -->"
# These fragments get a section of one page, so that a module's own options stand out on its page.
SHARED = {"common": "Connection and policy", "changing": "Changing a site"}
PLUGINS = {"modules": "Modules", "inventory": "Inventory plugins"}
ATTRIBUTES = {"check_mode": "Check mode", "diff_mode": "Diff", "idempotent": "Reruns", "action_group": "Defaults"}


def strings(path: Path) -> dict[str, str]:
    """The upper-case strings of a plugin or a fragment. It is not imported, so nothing has to be installed."""
    return {
        ast.unparse(node.targets[0]): node.value.value
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
    }


def fragment(name: str) -> Doc:
    file, _, part = name.partition(".")
    return dict(yaml.safe_load(strings(ROOT / f"plugins/doc_fragments/{file}.py")[part.upper() or "DOCUMENTATION"]))


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def page_of(kind: str, name: str) -> str:
    return f"{name}_{kind.removesuffix('s')}.md"


def plugin_link(kind: str, name: str) -> str:
    short = name.removeprefix(PREFIX)
    return f"`{name}`" if short == name else f"[`{short}`]({page_of(kind, short)})"


def rendered(part: dom.AnyPart) -> str:
    match part:
        case dom.TextPart():
            return re.sub(r"([*<\[\\])", r"\\\1", part.text)
        case dom.BoldPart():
            return f"**{part.text}**"
        case dom.ItalicPart():
            return f"*{part.text}*"
        case dom.CodePart():
            return f"`{part.text}`"
        case dom.OptionValuePart():
            return f"`{part.value}`"
        case dom.EnvVariablePart() | dom.OptionNamePart() | dom.ReturnValuePart():
            value = getattr(part, "value", None)
            return f"`{part.name}`" if value is None else f"`{part.name}: {value}`"
        case dom.ModulePart():
            return plugin_link("module", part.fqcn)
        case dom.PluginPart():
            return plugin_link(part.plugin.type, part.plugin.fqcn)
    raise ValueError(f"generate.py has no Markdown for {part}")


def paragraphs(text: Any) -> list[str]:
    """Ansible's markup, as Markdown."""
    return ["".join(map(rendered, parts)).strip() for parts in parse(listed(text), Context(), errors="exception")]


def literal(value: Any) -> str:
    return f"`{value if isinstance(value, str) and value else json.dumps(value)}`"


def literals(values: Iterable[Any]) -> str:
    return ", ".join(map(literal, values))


def table(heads: list[str], rows: Iterable[list[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def flattened(entries: Doc, parent: str = "") -> Iterator[tuple[str, Doc]]:
    for name, entry in entries.items():
        yield parent + name, entry
        inner = entry.get("suboptions") or entry.get("options") or entry.get("contains") or {}
        yield from flattened(inner, f"{parent}{name}{'[]' if entry.get('type') == 'list' else ''}.")


def type_of(entry: Doc) -> str:
    kind = entry.get("type", "str").replace("raw", "any")
    return kind if entry.get("elements", "raw") == "raw" else f"{kind} of {entry['elements']}"


def meaning(entry: Doc) -> str:
    details = {
        "Choices": entry.get("choices"),
        "Aliases": entry.get("aliases"),
        "Environment": [variable["name"] for variable in entry.get("env", ())],
        "Example": [entry["sample"]] if "sample" in entry else None,
    }
    notes = [f"{label}: {literals(values)}." for label, values in details.items() if values]
    return "<br>".join(paragraphs(entry["description"]) + notes)


def default(option: Doc) -> str:
    return "required" if option.get("required") else literal(option["default"]) if "default" in option else ""


def options_table(options: Doc, head: str = "Option") -> str:
    rows = ([f"`{name}`", type_of(one), default(one), meaning(one)] for name, one in flattened(options))
    return table([head, "Type", "Default", "Meaning"], rows)


def results_table(results: Doc) -> str:
    rows = (
        [f"`{name}`", type_of(one), "".join(paragraphs(one.get("returned"))), meaning(one)]
        for name, one in flattened(results)
    )
    return table(["Key", "Type", "Returned", "Meaning"], rows)


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def section(title: str, *blocks: str) -> list[str]:
    return [f"## {title}", *filter(None, blocks)] if any(blocks) else []


def borrowed_options(fragments: list[str]) -> list[str]:
    """Ansible's own fragments are only named, since their text changes with its version."""
    shared = [title for name, title in SHARED.items() if PREFIX + name in fragments]
    links = [f"[{title.lower()}](shared_options.md#{title.lower().replace(' ', '-')})" for title in shared]
    foreign = [f"Ansible's `{name.rpartition('.')[2]}`" for name in fragments if not name.startswith(PREFIX)]
    return [f"It also takes the options for {' and for '.join(links + foreign)}."] if links or foreign else []


def plugin_page(path: Path) -> tuple[Doc, list[str]]:
    source = strings(path)
    doc = yaml.safe_load(source["DOCUMENTATION"])
    fragments = listed(doc.get("extends_documentation_fragment"))
    options, attributes = doc.get("options") or {}, doc.get("attributes") or {}
    for name in (name.removeprefix(PREFIX) for name in fragments if name.startswith(PREFIX)):
        part = fragment(name)
        attributes = part.get("attributes", {}) | attributes
        for option, entry in part["options"].items():
            if name not in SHARED or option in options:
                options[option] = entry | options.get(option, {})
    behaviour = [
        f"**{label}.** {' '.join(paragraphs(attributes[key]['description']))}"
        for key, label in ATTRIBUTES.items()
        if key in attributes
    ]
    results = yaml.safe_load(source.get("RETURN", ""))
    return doc, [
        *section("Options", options_table(options) if options else "", *borrowed_options(fragments)),
        *section("Behaviour", bullets(behaviour + paragraphs(doc.get("notes")))),
        *section("Examples", f"```yaml\n{source['EXAMPLES'].strip()}\n```"),
        *section("Results", results_table(results) if results else ""),
    ]


def role_page(path: Path) -> tuple[Doc, list[str]]:
    doc = yaml.safe_load((path / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]
    guide = f"[The role's own page](../../roles/{path.name}/README.md) has examples."
    return doc, [guide, *section("Variables", options_table(doc["options"], "Variable"))]


def shared_page() -> list[str]:
    blocks = ["# Shared options"]
    for name, title in SHARED.items():
        blocks += section(title, options_table(fragment(name)["options"]))
    return blocks + section("Requirements", bullets(paragraphs(fragment("common")["requirements"])))


def pages() -> Iterator[tuple[str, list[str]]]:
    index = ["# Reference", "The options that modules have in common are on [one page](shared_options.md)."]
    roles = [spec.parents[1] for spec in ROOT.glob("roles/*/meta/argument_specs.yml")]
    groups = [(kind, title, list(ROOT.glob(f"plugins/{kind}/*.py")), plugin_page) for kind, title in PLUGINS.items()]
    for kind, title, paths, write in [*groups, ("roles", "Roles", roles, role_page)]:
        rows = []
        for path in sorted(paths):
            doc, blocks = write(path)
            heading = [f"# {PREFIX}{path.stem}", f"{doc['short_description']}."]
            yield page_of(kind, path.stem), [*heading, *paragraphs(doc["description"]), *blocks]
            rows.append([plugin_link(kind, PREFIX + path.stem), doc["short_description"]])
        index += section(title, table(["Name", "Does"], rows) if rows else "")
    yield "shared_options.md", shared_page()
    yield "README.md", index


def main(folder: Path) -> None:
    texts = {name: "\n\n".join([NOTICE, *blocks]) + "\n" for name, blocks in pages()}
    for old in folder.glob("*.md"):
        if old.read_text().startswith(NOTICE):
            old.unlink()
    for name, text in texts.items():
        (folder / name).write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
