"""Credential types: what AWX accepts as one, and what it puts into a job's environment."""

from __future__ import annotations

import re
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from jinja2 import StrictUndefined, TemplateError, Undefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from lab.awx.errors import Refusal

Json = dict[str, Any]

_NAME = re.compile(r"[a-zA-Z_]\w*", re.ASCII)
_TYPES = {"string": str, "boolean": bool}
_FOR_STRINGS = {"choices", "multiline", "format", "secret"}
_FIELD_KEYS = {"id", "label", "type", "help_text", "default", *_FOR_STRINGS}
_BLOCKED = re.compile(r"ANSIBLE_.*|VIRTUAL_ENV|(PYTHON)?PATH|JOB_ID|INVENTORY_(\w+_)?ID|AWX_HOST|CACHE|REST_API_\w+")


def _managed(name: str, kind: str, plain: list[str], secret: list[str], required: list[str]) -> Json:
    fields = [{"id": id, "label": id, "type": "string", "secret": id in secret} for id in plain + secret]
    return {"name": name, "kind": kind, "managed": True, "inputs": {"fields": fields, "required": required}}


AWS = "Amazon Web Services"
BUILT_IN = (
    _managed(AWS, "cloud", ["username"], ["password", "security_token"], ["username", "password"]),
    _managed("Machine", "ssh", ["username"], ["password"], []),
    _managed("Source Control", "scm", ["username"], ["password"], []),
    _managed("Container Registry", "registry", ["host", "username"], ["password"], ["host"]),
)


def check_type(type_: Json) -> None:
    if type_["kind"] not in ("cloud", "net"):
        raise Refusal("kind", "Must be 'cloud' or 'net'")
    if unknown := type_["inputs"].keys() - {"fields", "required"}:
        raise Refusal("inputs", f"Additional properties are not allowed: {unknown}")
    ids = [_checked_field(field) for field in type_["inputs"].get("fields", [])]
    if len(set(ids)) < len(ids):
        raise Refusal("inputs", "field IDs must be unique")
    _check_injectors(type_["injectors"], ids)


def _checked_field(field: Json) -> str:
    field.setdefault("type", "string")
    if not {"id", "label"} <= field.keys() <= _FIELD_KEYS or field["type"] not in _TYPES:
        raise Refusal("inputs", f"not a valid field: {field}")
    if not _NAME.fullmatch(field["id"]) or field["id"] == "tower":
        raise Refusal("inputs", f"{field['id']} is an invalid variable name")
    if field["type"] != "string" and field.keys() & _FOR_STRINGS:
        raise Refusal("inputs", f"{field.keys() & _FOR_STRINGS} not allowed for boolean type")
    return field["id"]


def _check_injectors(injectors: Json, ids: list[str]) -> None:
    if unknown := injectors.keys() - {"file", "env"}:
        raise Refusal("injectors", f"the lab does not know {unknown}")
    files, variables = injectors.get("file", {}), injectors.get("env", {})
    if not all(re.fullmatch(r"template\.[a-zA-Z_]\w*", label) for label in files):
        raise Refusal("injectors", "the lab knows only files that are named template.NAME")
    if refused := [name for name in variables if _BLOCKED.fullmatch(name) or not _NAME.fullmatch(name)]:
        raise Refusal("injectors", f"Environment variable {refused[0]} is not allowed to be used in credentials.")
    paths = SimpleNamespace(**{label.partition(".")[2]: "EXAMPLE_FILENAME" for label in files})
    examples = dict.fromkeys(ids, "EXAMPLE") | {"tower": SimpleNamespace(filename=paths)}
    for key, template in (files | variables).items():
        if not isinstance(template, str):
            raise Refusal("injectors", f"{key} is not of type 'string'")
        try:
            _render(template, examples, StrictUndefined)
        except TemplateError as error:
            raise Refusal("injectors", f"{key} uses an undefined field ({error})") from None


def check_inputs(type_: Json, inputs: Json) -> None:
    kinds = {field["id"]: _TYPES[field["type"]] for field in type_["inputs"]["fields"]}
    for id, value in inputs.items():
        if id not in kinds:
            raise Refusal("inputs", f"Additional properties are not allowed ('{id}' was unexpected)")
        if not isinstance(value, kinds[id]):
            raise Refusal("inputs", f"{value!r} is of the wrong type for {id}")


def concealed(type_: Json, inputs: Json) -> Json:
    secret = {field["id"] for field in type_["inputs"]["fields"] if field.get("secret")}
    return {id: "$encrypted$" if id in secret and value else value for id, value in inputs.items()}


def inject(type_: Json, inputs: Json, folder: Path) -> dict[str, str]:
    if type_["name"] == AWS:
        names = {"username": "AWS_ACCESS_KEY_ID", "password": "AWS_SECRET_ACCESS_KEY"}
        names |= {"security_token": "AWS_SESSION_TOKEN"}
        return {names[id]: value for id, value in inputs.items()}
    paths = SimpleNamespace()
    values = {field["id"]: False for field in type_["inputs"]["fields"] if field["type"] == "boolean"}
    values |= {id: value for id, value in inputs.items() if value != ""} | {"tower": SimpleNamespace(filename=paths)}
    for label, template in type_["injectors"].get("file", {}).items():
        path = folder / f"{type_['id']}-{label}"
        path.write_text(_render(template, values))
        setattr(paths, label.partition(".")[2], str(path))
    return {name: _render(template, values) for name, template in type_["injectors"].get("env", {}).items()}


def _render(template: str, values: Json, undefined: type[Undefined] = Undefined) -> str:
    return ImmutableSandboxedEnvironment(undefined=undefined).from_string(template).render(values)
