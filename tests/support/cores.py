"""Keeps a process's threads on one core.

A run and its lab are threads that take turns at Python's lock with every request. To hand it to another core costs
about as much as the request.
"""

import os
from contextlib import contextmanager

# macOS has no way to choose.
_CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def on_one_core(number):
    """This thread, and those that it starts. Processes with different numbers are spread over the cores."""
    return _on([_CORES[number % len(_CORES)]] if _CORES else [])


def on_every_core():
    return _on(_CORES)


@contextmanager
def _on(cores):
    if not cores:
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
