"""The answers to Prometheus range queries, as the option `metrics` takes them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ..module_utils._engine.errors import InputError, suggest

# From Prometheus's base units to Berth's.
_FACTORS = {"load": 1, "memory_used": 2**-20, "cpu_pressure": 100, "memory_pressure": 100, "io_pressure": 100}

Series = dict[int, float]  # by the number of steps before the end


def metrics_from(answers: Mapping[str, Any], label: str, end: float, step: float) -> dict[str, dict[str, Any]]:
    if not step > 0:
        raise InputError("step: expected the queries' step, in seconds")
    found = {(vm, key): one for key in answers for vm, one in _series_in(answers[key], key, label, end, step)}
    # The newest sample may be yet to be scraped.
    current = {name: one for name, one in found.items() if min(one, default=math.inf) <= 1}
    oldest = max((max(one) for one in current.values()), default=0)
    metrics: dict[str, dict[str, Any]] = defaultdict(dict)
    for (vm, key), one in current.items():
        resource, is_pressure, _ = key.partition("_pressure")
        figures = metrics[vm].setdefault("pressure", {}) if is_pressure else metrics[vm]
        figures[resource] = [one.get(ago) for ago in range(oldest, -1, -1)]
    return dict(metrics)


def _series_in(answer: Any, key: str, label: str, end: float, step: float) -> Iterator[tuple[str, Series]]:
    if key not in _FACTORS:
        raise InputError(f"{key}: no such figure; {suggest(key, _FACTORS)}")
    data = answer.get("data") if isinstance(answer, Mapping) else None
    if not isinstance(data, Mapping) or data.get("resultType") != "matrix":
        raise InputError(f"{key}: expected the JSON answer of /api/v1/query_range")
    seen = set()
    for series in data["result"]:
        if (vm := series["metric"].get(label)) is None or vm in seen:
            raise InputError(f"{key}: expected one series for each VM; wrap the query in `sum by ({label}) (...)`")
        seen.add(vm)
        samples = ((round((end - float(time)) / step), float(value)) for time, value in series["values"])
        yield vm, {ago: round(value * _FACTORS[key], 3) for ago, value in samples if 0 <= value < math.inf and ago >= 0}
