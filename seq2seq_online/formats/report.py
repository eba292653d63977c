"""The account of what was used and what was skipped."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from seq2seq_online.formats.units import Data, Reason, Skip
from seq2seq_online.grammar.checks import Problem

PLACES_KEPT = 3
_ALL_LISTED = (Reason.OUTDATED, Reason.NOT_WRITTEN)  # since each needs a person


class Finding(NamedTuple):
    """A problem with the translation of a job's unit."""

    place: str
    problem: Problem
    written: bool


class Report:
    """Counts of units, and the first places at which each reason for skipping applied."""

    def __init__(self, verb: str = "used") -> None:
        self.verb = verb
        self.used = 0
        self.skipped: Counter[Reason] = Counter()
        self.places: dict[Reason, list[str]] = {}
        self.findings: list[Finding] = []

    def add(self, skip: Skip) -> None:
        self._count(skip.reason, 1, [skip.place])

    def include(self, other: "Report") -> None:
        self.used += other.used
        self.findings += other.findings
        for reason, count in other.skipped.items():
            self._count(reason, count, other.places[reason])

    def _count(self, reason: Reason, count: int, places: list[str]) -> None:
        self.skipped[reason] += count
        kept = self.places.setdefault(reason, [])
        kept += places if reason in _ALL_LISTED else places[: PLACES_KEPT - len(kept)]

    def reasons(self) -> str:
        """On one line, for an error."""
        return "; ".join(
            f"{reason}: {count}, first at {self.places[reason][0]}"
            for reason, count in self.skipped.most_common()
        )

    def __str__(self) -> str:
        lines = [f"{self.verb}: {self.used}", *self._by_kind(written=True, indent="  ")]
        lines.append(f"skipped: {self.skipped.total()}")
        for reason, count in self.skipped.most_common():
            lines.append(f"  {reason}: {count}")
            if reason is Reason.DAMAGED and (found := self._by_kind(written=False, indent="    ")):
                lines += found
                continue
            lines += [f"    {place}" for place in self.places[reason]]
            if count > len(self.places[reason]):
                lines.append("    ...")
        return "\n".join(lines)

    def _by_kind(self, written: bool, indent: str) -> list[str]:
        """Every place is given, since each needs a person."""
        chosen, lines = [each for each in self.findings if each.written == written], []
        for kind, count in Counter(each.problem.kind for each in chosen).most_common():
            lines.append(f"{indent}{'to check, ' * written}{kind}: {count}")
            lines += [f"{indent}  {at}: {what}" for at, what, _ in chosen if what.kind == kind]
        return lines


@contextmanager
def reporting(data: Data) -> Iterator[Report]:
    """A report for reading `data`, shown on standard error if more than headers was skipped."""
    report = Report()
    yield report
    if report.skipped.keys() - {Reason.HEADING}:
        print(f"{data}\n{report}", file=sys.stderr)
