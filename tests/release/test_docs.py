"""The manual's links lead somewhere, and its reference is what the source says."""

import os
import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "docs/reference"


def pages(root):
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(folder, name) for name in files if name.endswith(".md"))


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    for token in (child for block in tokens(page) for child in [block, *(block.children or ())]):
        yield from (token.attrs[name] for name in ("href", "src") if name in token.attrs)
        if token.type.startswith("html"):
            yield from re.findall(r'\b(?:href|src)="(.*?)"', token.content)


def anchors(page):
    """As GitHub and GitLab make them."""
    seen = Counter()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def leads_somewhere(page, link):
    parts = urlsplit(link)
    if parts.scheme or parts.netloc:
        return True
    target = page.parent / unquote(parts.path) if parts.path else page
    if not target.exists():
        return False
    return not parts.fragment or (target.suffix == ".md" and unquote(parts.fragment) in anchors(target))


def broken_links(root):
    found = ((page, link) for page in pages(root) for link in links(page))
    return sorted(f"{page.relative_to(root)}: {link}" for page, link in found if not leads_somewhere(page, link))


def test_every_relative_link_and_anchor_leads_somewhere():
    assert broken_links(ROOT) == []


def test_a_broken_link_is_noticed(tmp_path):
    (tmp_path / "b.md").write_text("# N+1, and `keep_failover`\n\n```sh\n# comment\n```\n")
    (tmp_path / "a.md").write_text(
        "[good](b.md#n1-and-keep_failover) `[code](no.md)` [bad](b.md#comment) ![bad](c.png)\n\n"
        "| x |\n| - |\n| [bad](#d) |"
    )

    assert broken_links(tmp_path) == ["a.md: #d", "a.md: b.md#comment", "a.md: c.png"]


@pytest.mark.playbook
def test_the_reference_is_up_to_date(new_user, tmp_path):
    new_user("checkers").run("python", REFERENCE / "generate.py", tmp_path)
    fresh, kept = ({page.name: page.read_text() for page in folder.glob("*.md")} for folder in (tmp_path, REFERENCE))

    assert sorted(name for name in fresh | kept if fresh.get(name) != kept.get(name)) == [], "run `make docs`"
