"""Tags, and the nodes that carry them."""

from __future__ import annotations

import re
from dataclasses import asdict, replace

from lab.maas.composing import TAG_NAME
from lab.maas.errors import ApiError, invalid, missing
from lab.maas.model import API, Json, Machine, Tag
from lab.maas.node_records import node
from lab.maas.routing import Call, Resource

TAGS = Resource("Tags", "tags/")
TAG = Resource("Tag", "tags/{name}/")
LONGEST_NAME = 256


def _record(tag: Tag) -> Json:
    return asdict(tag) | {"resource_uri": f"{API}tags/{tag.name}/"}


def _tag(call: Call) -> Tag:
    if call.key not in call.maas.tags:
        raise missing("Tag")
    return call.maas.tags[call.key]


def _carriers(call: Call) -> list[Machine]:
    name = _tag(call).name
    return [machine for machine in call.maas.machines.values() if name in machine.tags]


def _edited(call: Call, old: Tag) -> Tag:
    """Fields that are left out keep their value, and those given lose the white space around them."""
    given = {name: value.strip() for name, value in call.data.items() if name in asdict(old)}
    for name, value in given.items():
        if "\0" in value:
            raise invalid(name, "Null characters are not allowed.")
    tag = replace(old, **given)
    if not tag.name:
        raise invalid("name", "This field is required.")
    if len(tag.name) > LONGEST_NAME:
        raise invalid("name", f"Ensure this value has at most {LONGEST_NAME} characters (it has {len(tag.name)}).")
    if not re.fullmatch(TAG_NAME, tag.name):
        raise invalid("name", "Enter a valid value.")
    if tag.name != old.name and tag.name in call.maas.tags:
        raise invalid("name", "Tag with this Name already exists.")
    return tag


@TAGS.on("GET")
def list_tags(call: Call) -> list[Json]:
    return [_record(tag) for tag in call.maas.tags.values()]


@TAGS.on("POST")
def create(call: Call) -> Json:
    call.need_admin()
    tag = _edited(call, Tag(""))
    call.maas.tags[tag.name] = tag
    return _record(tag)


@TAG.on("GET")
def read(call: Call) -> Json:
    return _record(_tag(call))


@TAG.on("PUT")
def update(call: Call) -> Json:
    call.need_admin()
    tag = _edited(call, _tag(call))
    for machine in _carriers(call):
        machine.tags.remove(call.key)
        machine.tags.add(tag.name)
    del call.maas.tags[call.key]
    call.maas.tags[tag.name] = tag
    return _record(tag)


@TAG.on("DELETE")
def delete(call: Call) -> None:
    """A VM host keeps the word, so the next compose there brings the tag back."""
    call.need_admin()
    for machine in _carriers(call):
        machine.tags.remove(call.key)
    del call.maas.tags[call.key]


@TAG.on("POST", "update_nodes")
def update_nodes(call: Call) -> Json:
    """Takes any node, controllers and locked machines included, and counts matches rather than changes."""
    call.need_admin()
    tag, machines, data = _tag(call), call.maas.machines, call.request.data or {}
    if call.data.get("definition", tag.definition) != tag.definition:
        raise ApiError(409, "Definition supplied doesn't match current definition")
    added, removed = ({machines[key] for key in data.get(name, []) if key in machines} for name in ("add", "remove"))
    for machine in added:
        machine.tags.add(tag.name)
    for machine in removed:
        machine.tags.discard(tag.name)
    return {"added": len(added), "removed": len(removed)}


@TAG.on("GET", "nodes")
def nodes(call: Call) -> list[Json]:
    return [node(call.maas, machine) for machine in _carriers(call) if machine.visible_to(call.user)]


@TAG.on("GET", "machines")
def machines(call: Call) -> list[Json]:
    return [record for record in nodes(call) if record["node_type_name"] == "Machine"]
