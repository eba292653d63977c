"""The account of what was used and what was skipped."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from seq2seq_online.formats.units import Data, Reason, Skip

PLACES_KEPT = 3


class Report:
    """Counts of units, and the first places at which each reason for skipping applied."""

    def __init__(self, verb: str = "used") -> None:
        self.verb = verb
        self.used = 0
        self.skipped: Counter[Reason] = Counter()
        self.places: dict[Reason, list[str]] = {}

    def add(self, skip: Skip) -> None:
        self.skipped[skip.reason] += 1
        if self.skipped[skip.reason] <= PLACES_KEPT:
            self.places.setdefault(skip.reason, []).append(skip.place)

    def __str__(self) -> str:
        lines = [f"{self.verb}: {self.used}", f"skipped: {self.skipped.total()}"]
        for reason, count in self.skipped.most_common():
            lines.append(f"  {reason}: {count}")
            lines += [f"    {place}" for place in self.places[reason]]
            if count > PLACES_KEPT:
                lines.append("    ...")
        return "\n".join(lines)


@contextmanager
def reporting(data: Data) -> Iterator[Report]:
    """A report for reading `data`, shown on standard error if more than headers was skipped."""
    report = Report()
    yield report
    if report.skipped.keys() - {Reason.HEADING}:
        print(f"{data}\n{report}", file=sys.stderr)
