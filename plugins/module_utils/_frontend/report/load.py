"""Each host's measured load: as it was, and as it would have been with the VMs where the plan has them."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from ..._engine.analysis.heat import HOT_CPU, HOT_MEMORY, Heat, heat
from ..._engine.analysis.samples import mean
from ..._engine.forecast import Forecast
from ..._engine.model.measured import Measured, Samples
from .. import words
from .markup import section, tag
from .tables import Link

_MOST_BY_NAME = 24
_MOST_DRAWN = 200
_MOST_NAMED = 8
_RESOURCES = (("cpu", "CPU", HOT_CPU), ("memory", "Memory", HOT_MEMORY))
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


class LoadCharts:
    def __init__(self, forecast: Forecast, measured: Measured, window: int) -> None:
        self.before, self.after = heat(forecast.before.fleet, measured), heat(forecast.after.fleet, measured)
        self._forecast = forecast
        self._measured = measured
        self._window = next(words.counted(window // size, unit) for unit, size in _UNITS if window % size == 0)

    @property
    def hot(self) -> tuple[set[str], set[str]]:
        """The hot hosts, before and after."""
        old, new = ({name for name, one in side.items() if one.hot} for side in (self.before, self.after))
        return old, new

    def section(self, link: Link) -> Element | None:
        if not self.before:
            return None
        names = words.in_order(self.before.keys() | self.after.keys())
        order = ""
        if len(names) > _MOST_BY_NAME:
            names.sort(key=self._interest)
            order = f" The hosts that {'change come first, and then those that ' * self._changes_any}are busiest"
            order += "." if self._changes_any else " come first."
        about = f"The last {self._window.removeprefix('1 ')}, from 0 to 100% of each host, with the mean. "
        about += f"A host is hot if a mean reaches the dotted line, or if work on it stalls.{order}"
        keys = [tag("li", tag(f"span.stroke.{side}"), side) for side in ("before", "after")] * self._changes_any
        rest = len(names) - _MOST_DRAWN
        return section(
            "load",
            "Measured load",
            tag("ul.legend", *keys, tag("li", about)),
            tag("div.cards", *(self._card(name, link) for name in names[:_MOST_DRAWN])),
            tag("p.others", f"{words.counted(rest, 'more host')} not drawn.") if rest > 0 else None,
            *(tag("p.others", note) for note in self._gaps()),
        )

    @property
    def _changes_any(self) -> bool:
        return self.before != self.after

    def _sides(self, name: str) -> list[Heat]:
        """One, if the plan leaves the host's load as it is."""
        return list(dict.fromkeys(side[name] for side in (self.before, self.after) if name in side))

    def _interest(self, name: str) -> tuple[bool, bool, float]:
        sides = self._sides(name)
        return len(sides) == 1, not any(one.hot for one in sides), -max(one.level for one in sides)

    def _card(self, name: str, link: Link) -> Element:
        sides = self._sides(name)
        charts = (_chart(title, [getattr(one, key) for one in sides], mark) for key, title, mark in _RESOURCES)
        return tag("article.card", tag("h4", link(name), _badge(sides)), *charts)

    def _gaps(self) -> list[str]:
        """What the lines leave out."""
        before, after = self._forecast.before.fleet, self._forecast.after.fleet
        arriving = (vm for vm in after.vms.values() if vm.running and vm.id not in self._measured.vms)
        unknown = [
            vm.name for vm in arriving if not ((old := before.vms.get(vm.id)) and old.running and old.host == vm.host)
        ]
        blank = words.in_order(name for name, host in before.hosts.items() if host.online and name not in self.before)
        told = (
            (unknown, "There are no figures for {}, so the lines do not follow what the plan does to them."),
            (blank, "There are no figures for the hosts {}."),
        )
        return [text.format(words.some(names, _MOST_NAMED)) for names, text in told if names]


def _badge(sides: Sequence[Heat]) -> Element | None:
    first, last = sides[0], sides[-1]
    if not last.hot:
        return tag("span.badge.good", "no longer hot") if first.hot else None
    stalls = f": {', '.join(last.pressure.stalls)} stalls" if last.pressure.stalls else ""
    return tag("span.badge.bad", ("hot" if first.hot else "becomes hot") + stalls)


def _chart(title: str, sides: Sequence[Samples], mark: float) -> Element:
    if not (drawn := [samples for samples in sides if samples]):
        return tag("figure", tag("figcaption", title), tag("p.blank", "not measured"))
    means = " → ".join(dict.fromkeys(f"{mean(samples):.0%}" for samples in drawn))
    peaks = " → ".join(dict.fromkeys(f"{max(samples):.0%}" for samples in drawn))
    lines = [tag("polygon.before", points=f"0,100 {_points(drawn[0])} 100,100")]
    lines.append(tag("polyline.mark", points=_points((mark,))))
    lines += [tag("polyline.after", points=_points(samples)) for samples in drawn[1:]]
    label = f"{title}: mean {means}, peak {peaks}"
    picture = tag("svg", *lines, viewBox="0 0 100 100", preserveAspectRatio="none", role="img", aria_label=label)
    return tag("figure", tag("figcaption", title, tag("b", means)), picture, title=label)


def _points(shares: Samples) -> str:
    """A single figure is a level line."""
    shares = shares * 2 if len(shares) == 1 else shares
    step = 100 / (len(shares) - 1)
    return " ".join(f"{place * step:.1f},{100 - 100 * min(share, 1):.0f}" for place, share in enumerate(shares))
