"""What a sweep leaves for people: the thesis's tables and figures, as Markdown and as a page."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from seq2seq_online.experiments import pages
from seq2seq_online.experiments.report import PAGE, write_report
from seq2seq_online.experiments.sweep.figures import gain_figure, time_figure
from seq2seq_online.experiments.sweep.grid import Limits
from seq2seq_online.experiments.sweep.layout import Layout, layouts
from seq2seq_online.experiments.sweep.records import export_flags, record_files, score_records
from seq2seq_online.experiments.sweep.study import Findings, Trial
from seq2seq_online.experiments.sweep.verdicts import Verdict
from seq2seq_online.experiments.tables import Table, listed, number, shown
from seq2seq_online.metrics import bleu_signature

_TITLE = "Learning from post-edits"
_TEST_COLUMNS = {
    "BLEU": ("BLEU", ".1f"),
    "ΔBLEU": ("gain", "+.1f"),
    "p": ("p", ".3f"),
    **{name: (name, ".1f") for name in ("chrF", "TER", "R0", "R1")},
    "ms": ("mean_ms", ".0f"),
}


class _Part(NamedTuple):
    markdown: str
    html: str


def sweep_summary(study: Sequence[Findings]) -> str:
    parts = []
    for each in study:
        parts += [f"{each.task.name}, chosen on dev", _chosen_table(each).markdown()]
        if each.static_test:
            parts += [f"{each.task.name}, on test", _test_table(each).markdown()]
        parts.append(_choice(each))
    return "\n\n".join(parts)


def write_sweep(study: Sequence[Findings], limits: Limits, folder: Path) -> Path:
    """Returns the page's path."""
    files = record_files(study, limits)
    signatures = {bleu_signature(each.static_dev.language) for each in study}
    parts = [_text(f"BLEU is sacrebleu's: {', '.join(sorted(signatures))}")]
    if any(findings.static_test for findings in study):
        parts += [_text("On test, with settings chosen on dev:"), _table(_overview(study))]
    for findings in study:
        place = f"tasks/{findings.task.name}"
        parts += [_heading(findings.task.name, 2), _text(_choice(findings))]
        if findings.static_test:
            parts += [_heading(f"Test, {len(findings.task.test):,} segments", 3)]
            parts.append(_table(_test_table(findings)))
        if findings.tests:
            links = {learner: f"{place}/{learner}/{PAGE}" for learner in findings.tests}
            parts.append(_links("Full reports:", links))
        for learner, test in findings.tests.items():
            write_report(test, folder / place / learner)

        parts.append(_heading(f"Dev, {len(findings.task.dev):,} segments", 3))
        parts.append(_table(_chosen_table(findings)))
        for path, about, figure in (
            (f"{place}/gain.png", "ΔBLEU", gain_figure(findings)),
            (f"{place}/time.png", "Time per segment", time_figure(findings, limits.max_ms)),
        ):
            files[path] = pages.png(figure)
            parts.append(_Part(f"![{about}]({quote(path)})", pages.image(files[path], about)))
        parts += _dev_tables(findings)

    markdown = "\n\n".join([f"# {_TITLE}", *(part.markdown for part in parts)]) + "\n"
    page = pages.page(_TITLE, [part.html for part in parts])
    pages.write_files(folder, files | {"tables.md": markdown.encode(), PAGE: page})
    return folder / PAGE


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


def _dev_tables(findings: Findings) -> list[_Part]:
    static = findings.static_dev
    about = (
        "BLEU, and the mean time per segment. A star marks each learner's choice. "
        f"The static system has {static.static_bleu:.1f}."
    )
    parts = [_text(about)]
    for layout in layouts(findings):
        fixed = f" ({listed(layout.fixed)})" if layout.fixed else ""
        header = [*layout.varied, *(f"{n} iteration{'s' * (n > 1)}" for n in layout.columns)]
        rows = [
            [*map(shown, values), *(_entry(row[count], layout) for count in layout.columns)]
            for values, row in layout.rows.items()
        ]
        parts += [_heading(layout.learner + fixed, 4), _table(Table(header, rows))]
    return parts


def _entry(trial: Trial, layout: Layout) -> str:
    if trial.bleu is None:
        return f"{trial.verdict} at segment {trial.segments}"
    entry = f"{trial.bleu:.1f} ({trial.mean_ms:.0f} ms)"
    if trial.verdict != Verdict.OK:
        return f"{entry}, {trial.verdict}"
    return f"{entry} ★" if trial is layout.best else entry


def _heading(text: str, level: int) -> _Part:
    return _Part(f"{'#' * level} {text}", pages.heading(text, level))


def _text(text: str) -> _Part:
    return _Part(text, pages.paragraph(text))


def _table(table: Table) -> _Part:
    return _Part(table.markdown(), pages.table(*table))


def _links(text: str, paths: dict[str, str]) -> _Part:
    links = ", ".join(f"[{name}]({quote(path)})" for name, path in paths.items())
    return _Part(f"{text} {links}", pages.links(text, paths))
