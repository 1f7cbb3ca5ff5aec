"""Builds HTML as a tree, so that no name can become markup."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

Content = Element | str | None


def tag(name: str, *content: Content, **attributes: str | None) -> Element:
    """`name` may end in classes, as in `div.bar.small`. What is None is left out."""
    name, *classes = name.split(".")
    given = {"class": " ".join(classes), **{key.replace("_", "-"): value for key, value in attributes.items()}}
    element = Element(name, {key: value for key, value in given.items() if value})
    for part in content:
        if isinstance(part, Element):
            element.append(part)
        elif part and len(element):
            element[-1].tail = (element[-1].tail or "") + part
        elif part:
            element.text = (element.text or "") + part
    return element


def table(headings: Sequence[str], rows: Iterable[Sequence[Content]]) -> Element:
    head = tag("thead", tag("tr", *(tag("th", heading, scope="col") for heading in headings)))
    return tag("table", head, tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows)))


def section(id: str, heading: str, *content: Content) -> Element:
    return tag("section", tag("h2", heading), *content, id=id)
