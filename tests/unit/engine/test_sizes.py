"""Sizes as people write them, and as results show them."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.model import units


@pytest.mark.parametrize(
    ("written", "cpu"), [(2, 2000), ("2", 2000), (0.25, 250), (".5", 500), ("250m", 250), (0.1, 100), ("0.0001", 1)]
)
def test_cpu(written, cpu):
    assert units.parse_cpu(written) == cpu


@pytest.mark.parametrize("unit", ["G", "g", "GB", "gb", "Gi", "GiB", "GIB", " GB"])
def test_every_spelling_of_a_unit_is_a_power_of_1024(unit):
    assert units.parse_mib(f"16{unit}", "m") == 16384


@pytest.mark.parametrize(
    ("written", "bare_unit", "mib"),
    [(512, "m", 512), (" 512 ", "m", 512), (2, "g", 2048), ("1.5T", "g", 1572864), ("2048K", "g", 2), ("1K", "m", 1)],
)
def test_memory_and_disk(written, bare_unit, mib):
    assert units.parse_mib(written, bare_unit) == mib


@pytest.mark.parametrize("junk", [True, None, -1, "", "1e3", "1,5", "two", "4 PB", float("nan"), float("inf"), [1]])
def test_what_is_no_size(junk):
    assert (units.parse_cpu(junk), units.parse_mib(junk, "m")) == (None, None)


def test_a_capital_m_is_not_thousandths_of_a_core():
    assert units.parse_cpu("250M") is None


def test_shown_sizes_are_never_rounded():
    shown = [units.show_mib(mib) for mib in (0, 512, 1536, 16383, 16384)]
    assert shown == ["0 GiB", "512 MiB", "1.5 GiB", "16383 MiB", "16 GiB"]
    assert [units.show_cpu(cpu) for cpu in (250, 1000, 2000)] == ["0.25 cores", "1 core", "2 cores"]
