"""`make bench`: measures Berth beside its peers, and prints one table."""

import argparse
import os
import platform
import sys
import time
from importlib import import_module, metadata
from pathlib import Path

from .bench import Bench
from .planners import ganeti
from .table import markdown

SUITES = (
    "peers",
    "place",
    "module",
    "playbooks",
    "lines",
    "packing",
    "drains",
    "large",
    "ratios",
    "waves",
    "balance",
    "load",
    "evacuation",
    "easy",
)


def main():
    options = _options()
    bench = Bench(options.quick, workers=min(2, _cores()))
    print(f"{_processor()}, {_cores()} cores, {platform.system()}, Python {platform.python_version()}.")
    print(f"{', '.join(map(_version, ('ansible-core', 'highspy', 'proxlb', 'proxlb-solver')))}, {ganeti.version()}.")
    if bench.quick:
        print("The cases are shrunk, so these verdicts say nothing about the targets.")
    rows, started = [], time.monotonic()
    for suite in options.suites or SUITES:
        rows += import_module(f"{__package__}.suites.{suite}").rows(bench)
        print(f"{suite}: done at {time.monotonic() - started:.0f} s", file=sys.stderr)
    print(f"\n{markdown(rows)}")


def _options():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="shrink the cases")
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}")
    options = parser.parse_args()
    if unknown := sorted(set(options.suites) - set(SUITES)):
        parser.error(f"no rows are named {', '.join(unknown)}; choose from {', '.join(SUITES)}")
    return options


def _cores():
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _processor():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())


def _version(package):
    return f"{package} {metadata.version(package)}"


if __name__ == "__main__":
    main()
