"""A sweep's numbers for programs and spreadsheets: JSON and CSV."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from seq2seq_online.experiments.pages import as_csv, as_json, listed
from seq2seq_online.experiments.report import result
from seq2seq_online.experiments.simulate import Simulation
from seq2seq_online.experiments.sweep.grid import Limits
from seq2seq_online.experiments.sweep.study import Findings, Trial, layouts
from seq2seq_online.runtime.learner_choice import LearnerChoice

FORMAT_VERSION = 1

Record = dict[str, Any]


def export_flags(choice: LearnerChoice) -> list[str]:
    settings = (f"--set={key}={json.dumps(value)}" for key, value in choice.settings.items())
    return [f"--learner={choice.name}", *settings]


def score_records(findings: Findings) -> list[Record]:
    """The static system, then each learner's best."""
    if not findings.static_test:
        return []
    # The static scores are the same in every comparison, so any will do.
    compared = next(iter(findings.tests.values()), findings.static_test)
    static = _scores(compared, "static") | dict.fromkeys(["gain", "low", "high", "p", "mean_ms"])
    records = [{"learner": "static", "settings": "", **static}]
    for learner, test in findings.tests.items():
        bleu = test.comparison.metrics["BLEU"]
        records.append(
            {"learner": learner, "settings": listed(findings.best[learner].choice.settings)}
            | _scores(test, "adapted")
            | {"gain": bleu.change, "low": bleu.interval[0], "high": bleu.interval[1]}
            | {"p": bleu.p, "mean_ms": test.mean_ms}
        )
    return records


def record_files(study: Sequence[Findings], limits: Limits) -> dict[str, bytes]:
    whole = {
        "format_version": FORMAT_VERSION,
        "limits": asdict(limits),
        "tasks": {findings.task.name: _task_record(findings) for findings in study},
    }
    files = {"sweep.json": as_json(whole)}
    tables = {"dev_grid": _grid_records, "dev_cells": _cell_records, "test_scores": score_records}
    for name, records in tables.items():
        rows = [{"task": each.task.name, **record} for each in study for record in records(each)]
        files[f"{name}.csv"] = as_csv(rows)
    return files


def _scores(test: Simulation, system: str) -> Record:
    scores = {name: getattr(each, system) for name, each in test.comparison.metrics.items()}
    for name, (static, adapted) in test.recall.items():
        scores[name] = (static if system == "static" else adapted).percent
    return scores


def _trial_record(trial: Trial) -> Record:
    facts = trial._asdict()
    choice = facts.pop("choice")
    return {"learner": choice.name, "settings": choice.settings, **facts}


def _task_record(findings: Findings) -> Record:
    winner, static = findings.winner, findings.static_dev
    return {
        "model": str(findings.task.export.folder),
        "static_dev": {"segments": len(static.pairs), "bleu": static.static_bleu},
        "dev": [_trial_record(trial) for trial in findings.trials],
        "winner": winner and _trial_record(winner) | {"export_flags": export_flags(winner.choice)},
        "test": {learner: result(test) for learner, test in findings.tests.items()},
    }


def _cell_records(findings: Findings) -> list[Record]:
    best, records = findings.best, []
    for trial in findings.trials:
        record = _trial_record(trial)
        record["chosen"] = trial is best.get(trial.choice.name)
        settings = record.pop("settings")
        records.append(record | settings)
    return records


def _grid_records(findings: Findings) -> list[Record]:
    learners = layouts(findings)
    counts = sorted({count for layout in learners for count in layout.columns})
    return [
        {
            "learner": layout.learner,
            "settings": listed(dict(zip(layout.varied, values, strict=True)) | layout.fixed),
            "static": findings.static_dev.static_bleu,
        }
        | {f"iterations={count}": _bleu_or_why_not(row.get(count)) for count in counts}
        for layout in learners
        for values, row in layout.rows.items()
    ]


def _bleu_or_why_not(trial: Trial | None) -> float | str | None:
    return trial and (trial.verdict if trial.bleu is None else trial.bleu)
