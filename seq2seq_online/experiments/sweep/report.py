"""What a sweep leaves for people: the thesis's tables and figures, as Markdown and as a page."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from seq2seq_online.experiments.pages import (
    PAGE,
    Page,
    Table,
    listed,
    number,
    shown,
)
from seq2seq_online.experiments.report import write_report
from seq2seq_online.experiments.sweep.cells import Verdict
from seq2seq_online.experiments.sweep.figures import gain_figure, time_figure
from seq2seq_online.experiments.sweep.grid import Limits
from seq2seq_online.experiments.sweep.records import export_flags, record_files, score_records
from seq2seq_online.experiments.sweep.study import Findings, Layout, Trial, layouts
from seq2seq_online.metrics import bleu_signature

_TEST_COLUMNS = {
    "BLEU": ("BLEU", ".1f"),
    "ΔBLEU": ("gain", "+.1f"),
    "p": ("p", ".3f"),
    **{name: (name, ".1f") for name in ("chrF", "TER", "R0", "R1")},
    "ms": ("mean_ms", ".0f"),
}


def sweep_summary(study: Sequence[Findings]) -> str:
    parts = []
    for each in study:
        parts += [f"{each.task.name}, chosen on dev", str(_chosen_table(each))]
        if each.static_test:
            parts += [f"{each.task.name}, on test", str(_test_table(each))]
        parts.append(_choice(each))
    return "\n\n".join(parts)


def write_sweep(study: Sequence[Findings], limits: Limits, folder: Path) -> Path:
    """Returns the page's path."""
    page = Page("Learning from post-edits")
    signatures = {bleu_signature(each.static_dev.language) for each in study}
    page.paragraph(f"BLEU is sacrebleu's: {', '.join(sorted(signatures))}")
    if any(findings.static_test for findings in study):
        page.paragraph("On test, with settings chosen on dev:")
        page.table(_overview(study))
    for findings in study:
        place = f"tasks/{findings.task.name}"
        page.heading(findings.task.name)
        page.paragraph(_choice(findings))
        if findings.static_test:
            page.heading(f"Test, {len(findings.task.test):,} segments", 3)
            page.table(_test_table(findings))
        if findings.tests:
            page.links("Full reports:", {name: f"{place}/{name}/{PAGE}" for name in findings.tests})
        for learner, test in findings.tests.items():
            write_report(test, folder / place / learner)

        page.heading(f"Dev, {len(findings.task.dev):,} segments", 3)
        page.table(_chosen_table(findings))
        page.picture(f"{place}/gain.png", "ΔBLEU", gain_figure(findings))
        page.picture(f"{place}/time.png", "Time per segment", time_figure(findings, limits.max_ms))
        _add_dev_tables(page, findings)
    return page.write(folder, record_files(study, limits) | {"tables.md": page.markdown().encode()})


def _choice(findings: Findings) -> str:
    if winner := findings.winner:
        flags = shlex.join(export_flags(winner.choice))
        return f"Best on dev ({winner.gain:+.1f} BLEU). Export with: {flags}"
    if findings.best:
        return "No learner beat the static system on dev."
    return "Every cell diverged or was too slow. Try smaller steps, or a higher max_ms."


def _overview(study: Sequence[Findings]) -> Table:
    learners = list(dict.fromkeys(trial.choice.name for each in study for trial in each.trials))
    rows = []
    for findings in study:
        bleu = {record["learner"]: record["BLEU"] for record in score_records(findings)}
        rows.append([findings.task.name, *(number(bleu.get(n)) for n in ["static", *learners])])
    return Table(["task", "static", *learners], rows)


def _test_table(findings: Findings) -> Table:
    rows = [
        [each["learner"], *(number(each[key], form) for key, form in _TEST_COLUMNS.values())]
        for each in score_records(findings)
    ]
    return Table(["system", *_TEST_COLUMNS], rows)


def _chosen_table(findings: Findings) -> Table:
    rows = [["static", "", number(findings.static_dev.static_bleu), "–", "–"]]
    for learner, trial in findings.best.items():
        scores = number(trial.bleu), number(trial.gain, "+.1f"), number(trial.mean_ms, ".0f")
        rows.append([learner, listed(trial.choice.settings), *scores])
    return Table(["system", "settings", "BLEU", "ΔBLEU", "ms"], rows)


def _add_dev_tables(page: Page, findings: Findings) -> None:
    page.paragraph(
        "BLEU, and the mean time per segment. A star marks each learner's choice. "
        f"The static system has {findings.static_dev.static_bleu:.1f}."
    )
    for layout in layouts(findings):
        fixed = f" ({listed(layout.fixed)})" if layout.fixed else ""
        header = [*layout.varied, *(f"{n} iteration{'s' * (n > 1)}" for n in layout.columns)]
        rows = [
            [*map(shown, values), *(_entry(row[count], layout) for count in layout.columns)]
            for values, row in layout.rows.items()
        ]
        page.heading(layout.learner + fixed, 4)
        page.table(Table(header, rows))


def _entry(trial: Trial, layout: Layout) -> str:
    if trial.bleu is None:
        return f"{trial.verdict} at segment {trial.segments}"
    entry = f"{trial.bleu:.1f} ({trial.mean_ms:.0f} ms)"
    if trial.verdict != Verdict.OK:
        return f"{entry}, {trial.verdict}"
    return f"{entry} ★" if trial is layout.best else entry
