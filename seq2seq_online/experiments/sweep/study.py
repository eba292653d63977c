"""The order of a sweep: the static systems, the grid on dev, the choice, and then test."""

import operator
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from seq2seq_online.api.loading import open_translator
from seq2seq_online.experiments.pages import listed
from seq2seq_online.experiments.simulate import Simulation
from seq2seq_online.experiments.sweep.cells import (
    Cell,
    Document,
    Verdict,
    is_whole,
    store,
    stored,
    verdict,
)
from seq2seq_online.experiments.sweep.grid import Grid, Limits, Task
from seq2seq_online.experiments.sweep.workers import Opener, RunCells, workers
from seq2seq_online.runtime.learner_choice import LearnerChoice

_ACROSS = "iterations"
_LABELS = ("learning_rate", "aggressiveness", "margin")  # for a lone row, the first that it has


class Trial(NamedTuple):
    """One cell of the grid on dev. It has no BLEU if it was stopped early."""

    choice: LearnerChoice
    verdict: Verdict
    bleu: float | None
    gain: float | None
    mean_ms: float
    translate_ms: float  # its part of that
    segments: int
    not_learnt: int


@dataclass(frozen=True)
class Findings:
    task: Task
    static_dev: Simulation
    static_test: Simulation | None  # None if the sweep was to stop before test
    trials: list[Trial]
    tests: dict[str, Simulation]  # of each learner's best

    @property
    def best(self) -> dict[str, Trial]:
        return _best_of_each(self.trials)

    @property
    def winner(self) -> Trial | None:
        """The best of all on dev, if it beat the static system."""
        best = max(self.best.values(), key=_merit, default=None)
        return best if best and (best.gain or 0) > 0 else None


def run_sweep(
    grid: Grid,
    folder: Path,
    jobs: int = 1,
    opener: Opener = open_translator,
    dev_only: bool = False,
) -> list[Findings]:
    """Runs the cells that `folder` does not hold yet."""
    with workers(jobs, opener) as run_cells:
        runner = _Runner(run_cells, folder / "cells")
        return [_study(task, grid.limits, runner, dev_only) for task in grid.tasks]


def _study(task: Task, limits: Limits, runner: "_Runner", dev_only: bool) -> Findings:
    if all(map(operator.eq, task.dev, task.test)):
        _tell(f"{task.name}: dev and test are the same text, so the test scores will flatter")
    dev = Document(f"{task.name} dev", task.export, task.dev)
    test = Document(f"{task.name} test", task.export, task.test)
    statics = runner.results([Cell(dev)] if dev_only else [Cell(dev), Cell(test)])
    static_dev, static_test = statics[0], statics[-1]

    tried = runner.results([Cell(dev, each, static_dev.static) for each in task.choices], limits)
    trials = [
        _trial(choice, result, static_dev.static_bleu, limits)
        for choice, result in zip(task.choices, tried, strict=True)
    ]
    if dev_only:
        return Findings(task, static_dev, None, trials, {})
    best = _best_of_each(trials)
    tests = runner.results([Cell(test, each.choice, static_test.static) for each in best.values()])
    return Findings(task, static_dev, static_test, trials, dict(zip(best, tests, strict=True)))


def _trial(choice: LearnerChoice, result: Simulation, static: float, limits: Limits) -> Trial:
    bleu = result.adapted_bleu if is_whole(result) else None
    gain = None if bleu is None else bleu - static
    return Trial(
        choice,
        verdict(result, limits),
        bleu,
        gain,
        result.mean_ms,
        translate_ms=statistics.fmean(result.translate_ms),
        segments=len(result.adapted),
        not_learnt=len(result.refused),
    )


def _merit(trial: Trial) -> tuple[float | None, float]:
    return trial.bleu, -trial.mean_ms


def _best_of_each(trials: Sequence[Trial]) -> dict[str, Trial]:
    sound: dict[str, list[Trial]] = {}
    for trial in trials:
        if trial.verdict == Verdict.OK:
            sound.setdefault(trial.choice.name, []).append(trial)
    return {learner: max(each, key=_merit) for learner, each in sound.items()}


@dataclass(frozen=True)
class _Runner:
    run_cells: RunCells
    folder: Path

    def results(self, cells: Sequence[Cell], limits: Limits | None = None) -> list[Simulation]:
        results, missing = {}, {}
        for cell in cells:
            result = stored(cell, self.folder)
            # One that was stopped early stands only while the limits would stop it there.
            if result and (is_whole(result) or (limits and verdict(result, limits) != Verdict.OK)):
                results[cell.file_name] = result
            else:
                missing[cell.file_name] = cell
        if limits:
            _tell(f"{cells[0].document.label}: {len(results)} cells stored, {len(missing)} to run")
        for place, (cell, result) in enumerate(self.run_cells([*missing.values()], limits), 1):
            store(cell, result, self.folder)
            results[cell.file_name] = result
            _tell(f"[{place}/{len(missing)}] {cell.document.label}, {_outcome(result, limits)}")
        return [results[cell.file_name] for cell in cells]


def _outcome(result: Simulation, limits: Limits | None) -> str:
    learner = result.learner
    facts = [f"BLEU {result.adapted_bleu:.1f}"] if is_whole(result) else []
    if limits and (judged := verdict(result, limits)) != Verdict.OK:
        facts.append(f"{judged} after {len(result.adapted)} of {len(result.pairs)} segments")
    if learner:
        facts.append(f"{result.mean_ms:.0f} ms a segment")
    if result.refused:
        facts.append(f"{len(result.refused)} not learnt")
    name = f"{learner.name} ({listed(learner.settings)})" if learner else "static"
    return f"{name}: {', '.join(facts)}"


def _tell(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Layout:
    """One learner's trials, as the thesis lays them out: iterations across, all else down."""

    learner: str
    varied: list[str]  # the settings that tell the rows apart
    fixed: dict[str, Any]
    columns: list[int]
    rows: dict[tuple[Any, ...], dict[int, Trial]]
    best: Trial | None


def layouts(findings: Findings) -> list[Layout]:
    learners = dict.fromkeys(trial.choice.name for trial in findings.trials)
    return [_layout(findings, learner) for learner in learners]


def _layout(findings: Findings, learner: str) -> Layout:
    trials = [trial for trial in findings.trials if trial.choice.name == learner]
    first = {key: value for key, value in trials[0].choice.settings.items() if key != _ACROSS}
    varied = [key for key in first if any(t.choice.settings[key] != first[key] for t in trials)]
    varied = varied or [key for key in _LABELS if key in first][:1]
    rows: dict[tuple[Any, ...], dict[int, Trial]] = {}
    for trial in trials:
        settings = trial.choice.settings
        rows.setdefault(tuple(settings[k] for k in varied), {})[settings.get(_ACROSS, 1)] = trial
    return Layout(
        learner,
        varied,
        {key: value for key, value in first.items() if key not in varied},
        sorted({column for row in rows.values() for column in row}),
        dict(sorted(rows.items())),
        findings.best.get(learner),
    )
