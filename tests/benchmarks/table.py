"""The table of results, in Markdown."""

from dataclasses import dataclass

BERTH, GANETI, PROXLB, SOLVER, BASELINE = COLUMNS = ("Berth", "Ganeti", "ProxLB", "ProxLB with solver", "Baseline")
_VERDICTS = {True: "yes", False: "**no**", None: "-"}


@dataclass(frozen=True)
class Row:
    work: str
    target: str
    holds: bool | None  # None where there is no target, or nothing was measured
    cells: dict[str, str]  # by column; a planner that has no such function is left out


def markdown(rows):
    lines = [("Work", "Target", "Holds", *COLUMNS), ("---",) * (3 + len(COLUMNS))]
    lines += [(r.work, r.target, _VERDICTS[r.holds], *(r.cells.get(key, "-") for key in COLUMNS)) for r in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def duration(seconds):
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def cell(result, *details):
    """The time of an answer, and then its details or what was wrong with it."""
    if result.seconds is None:
        return result.status
    return ", ".join([duration(result.seconds), *(details if result.good else [result.status])])


def within(result, seconds):
    return result.good and result.seconds <= seconds


def ratio_row(work, most, seconds, baseline):
    """For work whose target is a multiple of the time that other work takes."""
    cells = {BERTH: f"{duration(seconds)}, {seconds / baseline:.2f} times", BASELINE: duration(baseline)}
    return Row(work, f"{most} times", seconds <= most * baseline, cells)
