"""A cell is one learner's pass over one document. Each is stored under a digest of what made it."""

import hashlib
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from seq2seq_online.artifact.folder import Export
from seq2seq_online.config.settings import DEFAULT_BEAM
from seq2seq_online.corpus import Pair
from seq2seq_online.experiments.simulate import Simulation
from seq2seq_online.experiments.sweep.grid import Limits
from seq2seq_online.files import write_atomically
from seq2seq_online.metrics import chrf
from seq2seq_online.runtime.learner_choice import LearnerChoice

FORMAT_VERSION = 1
_KEPT = ("adapted", "translate_ms", "update_ms", "truncated")
_CHECK_EVERY, _WINDOW = 10, 20  # segments
_HOPELESS = 2  # times max_ms, at which a cell is given up before its end


@dataclass(frozen=True)
class Document:
    """A dev or test set, with the model that is to translate it."""

    label: str
    export: Export
    pairs: Sequence[Pair]

    @cached_property
    def digests(self) -> dict[str, str]:
        """Of contents, so that files can move, and a changed one never passes for the old."""
        folder, files = self.export.folder, []
        for path in [folder / "saved_model.pb", *sorted(folder.glob("variables/variables.*"))]:
            with path.open("rb") as file:
                files.append(hashlib.file_digest(file, "sha256").hexdigest())
        return {"model": _digest(files), "data": _digest(self.pairs)}


@dataclass(frozen=True)
class Cell:
    document: Document
    learner: LearnerChoice | None = None  # None is the static system
    static: Sequence[str] = ()  # what that system wrote, for a learner's cell

    @property
    def identity(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            **self.document.digests,
            "beam_size": DEFAULT_BEAM,
            "learner": self.learner.name if self.learner else "none",
            "settings": self.learner.settings if self.learner else {},
        }

    @property
    def file_name(self) -> str:
        return f"{self.identity['learner']}-{_digest(self.identity)[:20]}.json"


class Verdict(StrEnum):
    """A cell that is not OK is given up, and cannot be chosen."""

    OK = "ok"
    DIVERGED = "diverged"
    TOO_SLOW = "too slow"


def is_whole(simulation: Simulation) -> bool:
    return len(simulation.adapted) == len(simulation.pairs)


def verdict(simulation: Simulation, limits: Limits) -> Verdict:
    """On the segments so far. It is never stored, so that other limits judge a cell afresh."""
    done, whole = len(simulation.adapted), is_whole(simulation)
    if "NOT_FINITE" in simulation.refused.values():
        return Verdict.DIVERGED
    if whole or done % _CHECK_EVERY == 0:
        # chrF, since BLEU over so few segments is often 0 for a sound model.
        recent = slice(max(0, done - _WINDOW), done)
        static, adapted = (
            chrf(hypotheses[recent], simulation.references[recent])
            for hypotheses in (simulation.static, simulation.adapted)
        )
        if adapted < limits.diverged_below * static:
            return Verdict.DIVERGED
    # A cell may be slow at first, on a few long segments, and still meet the cap in the end.
    allowance = 1 if whole else _HOPELESS * max(1, _WINDOW / done)
    if limits.max_ms and simulation.mean_ms > allowance * limits.max_ms:
        return Verdict.TOO_SLOW
    return Verdict.OK


def store(cell: Cell, simulation: Simulation, folder: Path) -> None:
    record = {key: getattr(simulation, key) for key in (*_KEPT, "refused")}
    with write_atomically(folder / cell.file_name) as file:
        file.write(json.dumps(cell.identity | record, ensure_ascii=False).encode() + b"\n")


def stored(cell: Cell, folder: Path) -> Simulation | None:
    """It is shorter than its document if it was stopped early."""
    path = folder / cell.file_name
    if not path.exists():
        return None
    try:
        record = json.loads(path.read_bytes())
        if any(record[key] != value for key, value in cell.identity.items()):
            raise ValueError("another cell's file")
        done = len(record["adapted"])
        timed = {len(record["translate_ms"]), len(record["update_ms"])}
        if not 0 < done <= len(cell.document.pairs) or timed != {done if cell.learner else 0}:
            raise ValueError("segments are missing")
        return Simulation(
            cell.document.pairs,
            cell.learner,
            static=list(cell.static if cell.learner else record["adapted"]),
            refused={int(number): code for number, code in record["refused"].items()},
            language=cell.document.export.languages[1],
            **{key: record[key] for key in _KEPT},
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        print(f"{path} is damaged, so its cell runs again", file=sys.stderr)
        return None


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
