"""What a simulation leaves: a summary, its hypotheses, a JSON result, a plot and a page."""

import json
import statistics
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from seq2seq_online.experiments import pages
from seq2seq_online.experiments.report_plot import plot
from seq2seq_online.experiments.simulate import Simulation
from seq2seq_online.experiments.tables import Table, listed, number
from seq2seq_online.files import one_line
from seq2seq_online.metrics import bleu_signature
from seq2seq_online.metrics.comparison import RESAMPLES

FORMAT_VERSION = 1  # keys are only ever added
PAGE, _PLOT = "report.html", "simulation.png"
_SYSTEMS = ("static", "adapted", "reference")
_MOST_CHANGES = 10


def summary(simulation: Simulation) -> str:
    return "\n".join(f"{label:14}{text}" for label, text in _overview(simulation))


def details(simulation: Simulation) -> str:
    """Every score and time, for a terminal."""
    parts = [_scores(simulation).markdown(), _times(simulation).markdown()]
    if simulation.term_use:
        parts.insert(1, _term_shares(simulation).markdown())
    if held_out := simulation.held_out:
        parts.append(_forgetting(held_out).markdown())
    return "\n\n".join([*parts, "\n".join(f"{n:14}{text}" for n, text in _signatures(simulation))])


def write_report(simulation: Simulation, folder: Path) -> Path:
    """Returns the plot's path."""
    # The hypotheses come first: they took the longest, and all else follows from them.
    pages.write_files(folder, _texts(simulation))
    if simulation.held_out:
        pages.write_files(folder, _texts(simulation.held_out, "held_out_"))
    else:
        for system in _SYSTEMS:  # or an earlier run's would pass for this one's
            (folder / f"held_out_{system}.txt").unlink(missing_ok=True)
    picture = pages.png(plot(simulation))
    files = {
        "result.json": json.dumps(result(simulation), indent=2).encode() + b"\n",
        _PLOT: picture,
        PAGE: _page(simulation, picture),
    }
    pages.write_files(folder, files)
    return folder / _PLOT


def result(simulation: Simulation) -> dict[str, Any]:
    learner, held_out = simulation.learner, simulation.held_out
    return {
        "format_version": FORMAT_VERSION,
        "segments": len(simulation.pairs),
        "learner": learner.name if learner else "none",
        "settings": learner.settings if learner else {},
        "static_bleu": simulation.static_bleu,
        "adapted_bleu": simulation.adapted_bleu,
        "bleu_signature": bleu_signature(simulation.language),
        "median_translate_ms": statistics.median(simulation.translate_ms),
        "median_update_ms": statistics.median(simulation.update_ms) if learner else None,
        "truncated": simulation.truncated,
        "refused": simulation.refused,
        "metrics": _metrics(simulation),
        "recall": {
            name: {"static": static.percent, "adapted": adapted.percent, "words": static.words}
            for name, (static, adapted) in simulation.recall.items()
        },
        "terms": _terms(simulation),
        "translate_ms": _spread(simulation.translate_ms),
        "update_ms": _spread(simulation.update_ms) if learner else None,
        "held_out": held_out and {"segments": len(held_out.pairs), "metrics": _metrics(held_out)},
    }


def _metrics(simulation: Simulation) -> dict[str, Any]:
    differences = simulation.comparison.metrics.items()
    return {name: {"change": each.change, **each._asdict()} for name, each in differences}


def _terms(simulation: Simulation) -> dict[str, Any] | None:
    if not simulation.term_use:
        return None
    return {
        name: asdict(use)
        | {"honoured_percent": use.honoured_percent, "used_percent": use.used_percent}
        for name, use in zip(_SYSTEMS, simulation.term_use, strict=False)
    }


def _spread(times: list[float]) -> dict[str, float]:
    p50, p95 = np.percentile(times, [50, 95]).tolist()
    return {"mean": statistics.fmean(times), "p50": p50, "p95": p95}


def _texts(simulation: Simulation, prefix: str = "") -> dict[str, bytes]:
    systems = (simulation.static, simulation.adapted, simulation.references)
    return {
        f"{prefix}{name}.txt": "".join(one_line(text) + "\n" for text in texts).encode()
        for name, texts in zip(_SYSTEMS, systems, strict=True)
    }


def _overview(simulation: Simulation) -> list[tuple[str, str]]:
    rows = [
        ("segments", str(len(simulation.pairs))),
        ("static BLEU", f"{simulation.static_bleu:.1f}"),
    ]
    times = f"{statistics.median(simulation.translate_ms):.0f} ms to translate"
    if learner := simulation.learner:
        gain = simulation.adapted_bleu - simulation.static_bleu
        rows.append(("adapted BLEU", f"{simulation.adapted_bleu:.1f} ({gain:+.1f})"))
        rows.append(("learner", f"{learner.name}: {listed(learner.settings)}"))
        times += f", {statistics.median(simulation.update_ms):.0f} ms to learn"
    if simulation.term_use:
        last = simulation.term_use[1]
        rows.append(("terms", f"{_share(last.honoured, last.applied)} honoured"))
    rows.append(("median time", times))
    if simulation.truncated:
        rows.append(("cut", f"{len(simulation.truncated)}, at a length limit"))
    for code, count in Counter(simulation.refused.values()).items():
        rows.append(("not learnt", f"{count}, refused as {code}"))
    return rows


def _differences(simulation: Simulation) -> list[list[str]]:
    return [
        [
            name,
            f"{each.static:.1f}",
            f"{each.adapted:.1f}",
            f"{each.change:+.1f}",
            "{:+.1f} to {:+.1f}".format(*each.interval),
            f"{each.p:.3f}",
        ]
        for name, each in simulation.comparison.metrics.items()
    ]


def _scores(simulation: Simulation) -> Table:
    header = ["", "static", "adapted", "change", "95% interval", "p"]
    rows = _differences(simulation)
    for name, (static, adapted) in simulation.recall.items():
        change = 100 * (adapted.found - static.found) / static.words if static.words else None
        percents = [number(static.percent), number(adapted.percent), number(change, "+.1f")]
        rows.append([f"{name}, of {static.words:,} words", *percents, "", ""])
    columns = len(header) if simulation.learner else 2
    return Table(header[:columns], [row[:columns] for row in rows])


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,}" + (f" ({100 * part / whole:.1f}%)" if whole else "")


def _term_shares(simulation: Simulation) -> Table:
    uses = (simulation.term_use or ())[: 2 if simulation.learner else 1]
    rows = [
        ["honoured", *(_share(use.honoured, use.applied) for use in uses)],
        [
            "used where the reference uses them",
            *(_share(use.used_as_in_reference, use.in_reference) for use in uses),
        ],
        ["forbidden, but written", *(f"{use.forbidden_written:,}" for use in uses)],
    ]
    return Table(["terms", *_SYSTEMS[: len(uses)]], rows)


def _forgetting(held_out: Simulation) -> Table:
    header = ["held out", "before", "after", "change", "95% interval", "p"]
    return Table(header, _differences(held_out))


def _times(simulation: Simulation) -> Table:
    steps = {"translate": simulation.translate_ms, "learn": simulation.update_ms}
    rows = [[name, *map(number, _spread(ms).values())] for name, ms in steps.items() if ms]
    return Table(["ms per segment", "mean", "p50", "p95"], rows)


def _signatures(simulation: Simulation) -> list[tuple[str, str]]:
    return [(name, each.signature) for name, each in simulation.comparison.metrics.items()]


def _page(simulation: Simulation, picture: bytes) -> bytes:
    parts = [
        pages.paragraph(
            "Each segment was translated, in order, before its reference was seen. "
            "The static system is the same model without any update."
        ),
        pages.table((), _overview(simulation)),
        pages.heading("Quality"),
        pages.table(*_scores(simulation)),
        pages.paragraph(
            f"Lower is better for TER alone. Intervals and p come from {RESAMPLES:,} paired "
            "bootstrap resamples. R0 and R1 are the percentages of the references' words that a "
            "system had at their first occurrence, and at their second."
        ),
        pages.heading("Along the document"),
        pages.image(picture, "BLEU, its gain and the time per segment along the document"),
        pages.table(*_times(simulation)),
    ]
    if simulation.term_use:
        about = "A term counts once in each segment that has its source, and may be inflected."
        parts += [pages.heading("Terms"), pages.paragraph(about)]
        parts.append(pages.table(*_term_shares(simulation)))
    if held_out := simulation.held_out:
        about = f"{len(held_out.pairs):,} other segments, before and after all the learning."
        parts += [pages.heading("What was forgotten"), pages.paragraph(about)]
        parts.append(pages.table(*_forgetting(held_out)))
    if simulation.learner:
        parts += _changes(simulation, "Segments that gained most", 1)
        parts += _changes(simulation, "Segments that lost most", -1)
    parts += [pages.heading("sacrebleu's signatures"), pages.table((), _signatures(simulation))]
    return pages.page("Simulated post-editing", parts)


def _changes(simulation: Simulation, title: str, sign: int) -> list[str]:
    saved = simulation.comparison.edits_saved
    places: dict[str, int] = {}  # a source that recurs is shown once
    for index in sorted(range(len(saved)), key=lambda index: -sign * saved[index]):
        if sign * saved[index] > 0 and len(places) < _MOST_CHANGES:
            places.setdefault(simulation.pairs[index].source, index)
    about = "By TER's count of edits. Words that the reference lacks are marked."
    parts = [pages.heading(title), pages.paragraph(about if places else "There are none.")]
    for source, index in places.items():
        reference = simulation.pairs[index].target
        edits = f"edits to make: {abs(saved[index])} {'fewer' if sign > 0 else 'more'}"
        rows = [
            ("source", source),
            ("reference", reference),
            ("static", pages.Marked(simulation.static[index], reference)),
            ("adapted", pages.Marked(simulation.adapted[index], reference)),
        ]
        parts.append(pages.table([f"№ {index + 1}", edits], rows))
    return parts
