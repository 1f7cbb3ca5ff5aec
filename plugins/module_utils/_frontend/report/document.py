"""Puts the page together. It has no script, link to elsewhere or date, so the same site gives the same bytes."""

from __future__ import annotations

from collections.abc import Callable
from xml.etree.ElementTree import Element, tostring

from ..._engine.forecast import Forecast
from ..words import counted
from . import headline, tables
from .file import GENERATOR
from .load import LoadCharts
from .markup import tag
from .style import STYLE
from .zones import Zones

_NOTHING_FROM_OUTSIDE = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def render(forecast: Forecast, load: LoadCharts, title: str, provider: str, presentable: Callable[[str], str]) -> str:
    """`presentable` sees every text that could have come from the site."""
    heading, body = tag("title", title), _body(forecast, load, title, provider)
    for element in (heading, *body.iter()):
        element.text = element.text and presentable(element.text)
        element.tail = element.tail and presentable(element.tail)
        if tip := element.get("title"):
            element.set("title", presentable(tip))
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_NOTHING_FROM_OUTSIDE),
        Element("meta", {"name": "generator", "content": GENERATOR}),
        Element("meta", {"name": "viewport", "content": "width=device-width, initial-scale=1"}),
        tag("link", rel="icon", href="data:,"),  # or a browser asks the server for one
        heading,
        tag("style", STYLE),
    )
    return f"<!DOCTYPE html>\n{tostring(tag('html', head, body, lang='en'), 'unicode', method='html')}\n"


def _body(forecast: Forecast, load: LoadCharts, title: str, provider: str) -> Element:
    plan, fleet, zones = forecast.plan, forecast.before.fleet, Zones(forecast)
    about = " · ".join(
        [provider, f"site {fleet.site}", counted(len(fleet.hosts), "host"), counted(len(fleet.vms), "VM")]
    )
    verdict = tag("p.verdict.bad" if plan.blockers else "p.verdict", headline.verdict(forecast)) if plan else None
    main = tag(
        "main",
        tables.blockers(plan, zones.link) if plan else None,
        tables.notes(forecast),
        zones.section(),
        load.section(zones.link),
        tables.steps(forecast, plan, zones.link) if plan else None,
        tables.violations(forecast),
        tables.failover(forecast, zones.link),
    )
    return tag(
        "body", tag("header", tag("p.about", about), tag("h1", title), verdict, headline.tiles(forecast, load)), main
    )
