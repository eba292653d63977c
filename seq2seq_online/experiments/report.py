"""What a simulation leaves: a summary, its hypotheses, a JSON result, a plot and a page."""

import statistics
from collections import Counter
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from seq2seq_online.experiments.pages import (
    Marked,
    Page,
    Table,
    as_json,
    listed,
    number,
    write_files,
)
from seq2seq_online.experiments.simulate import Simulation
from seq2seq_online.files import one_line
from seq2seq_online.metrics import bleu, bleu_signature, running_bleu
from seq2seq_online.metrics.comparison import RESAMPLES

FORMAT_VERSION = 1  # keys are only ever added
_PLOT = "simulation.png"
_SYSTEMS = ("static", "adapted", "reference")
_MOST_CHANGES = 10
_MOST_PARTS, _FEWEST_SEGMENTS = 10, 20  # BLEU over fewer segments is mostly noise


def summary(simulation: Simulation) -> str:
    return _labelled(_overview(simulation))


def details(simulation: Simulation) -> str:
    """Every score and time, for a terminal."""
    tables = [_scores(simulation), _times(simulation)]
    if simulation.term_use:
        tables.insert(1, _term_shares(simulation))
    if simulation.held_out:
        tables.append(_forgetting(simulation.held_out))
    return "\n\n".join([*map(str, tables), _labelled(_signatures(simulation))])


def write_report(simulation: Simulation, folder: Path) -> Path:
    """Returns the plot's path."""
    # The hypotheses come first: they took the longest, and all else follows from them.
    write_files(folder, _texts(simulation))
    if simulation.held_out:
        write_files(folder, _texts(simulation.held_out, "held_out_"))
    else:
        for system in _SYSTEMS:  # or an earlier run's would pass for this one's
            (folder / f"held_out_{system}.txt").unlink(missing_ok=True)
    _page(simulation).write(folder, {"result.json": as_json(result(simulation))})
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


def _labelled(rows: list[tuple[str, str]]) -> str:
    return "\n".join(f"{label:14}{text}" for label, text in rows)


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


def _page(simulation: Simulation) -> Page:
    page = Page("Simulated post-editing")
    page.paragraph(
        "Each segment was translated, in order, before its reference was seen. "
        "The static system is the same model without any update."
    )
    page.table(Table((), _overview(simulation)))
    page.heading("Quality")
    page.table(_scores(simulation))
    page.paragraph(
        f"Lower is better for TER alone. Intervals and p come from {RESAMPLES:,} paired "
        "bootstrap resamples. R0 and R1 are the percentages of the references' words that a "
        "system had at their first occurrence, and at their second."
    )
    page.heading("Along the document")
    about = "BLEU, its gain and the time per segment along the document"
    page.picture(_PLOT, about, _plot(simulation))
    page.table(_times(simulation))
    if simulation.term_use:
        page.heading("Terms")
        page.paragraph(
            "A term counts once in each segment that has its source, and may be inflected."
        )
        page.table(_term_shares(simulation))
    if held_out := simulation.held_out:
        page.heading("What was forgotten")
        page.paragraph(
            f"{len(held_out.pairs):,} other segments, before and after all the learning."
        )
        page.table(_forgetting(held_out))
    if simulation.learner:
        _add_changes(page, simulation, "Segments that gained most", sign=1)
        _add_changes(page, simulation, "Segments that lost most", sign=-1)
    page.heading("sacrebleu's signatures")
    page.table(Table((), _signatures(simulation)))
    return page


def _add_changes(page: Page, simulation: Simulation, title: str, sign: int) -> None:
    saved = simulation.comparison.edits_saved
    places: dict[str, int] = {}  # a source that recurs is shown once
    for index in sorted(range(len(saved)), key=lambda index: -sign * saved[index]):
        if sign * saved[index] > 0 and len(places) < _MOST_CHANGES:
            places.setdefault(simulation.pairs[index].source, index)
    about = "By TER's count of edits. Words that the reference lacks are marked."
    page.heading(title)
    page.paragraph(about if places else "There are none.")
    for source, index in places.items():
        reference = simulation.pairs[index].target
        edits = f"edits to make: {abs(saved[index])} {'fewer' if sign > 0 else 'more'}"
        rows = [
            ("source", source),
            ("reference", reference),
            ("static", Marked(simulation.static[index], reference)),
            ("adapted", Marked(simulation.adapted[index], reference)),
        ]
        page.table(Table([f"№ {index + 1}", edits], rows))


def _plot(simulation: Simulation) -> Figure:
    """Quality and time along the document."""
    heights = [3, 2, 2] if simulation.learner else [3, 2]
    figure = Figure(figsize=(8, sum(heights) + 0.5), layout="constrained")
    panels = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    _draw_quality(panels[0], simulation)
    if simulation.learner:
        _draw_gain(panels[1], simulation)
    _draw_time(panels[-1], simulation)
    for axes in panels:
        axes.grid(alpha=0.3)
        axes.set_axisbelow(True)
    return figure


def _draw_quality(axes: Axes, simulation: Simulation) -> None:
    numbers = range(1, len(simulation.pairs) + 1)
    settled = len(numbers) // 20  # BLEU over the first few segments swings too wildly to draw
    systems = [("static", simulation.static, "tab:gray")]
    if simulation.learner:
        systems.insert(0, (f"adapted ({simulation.learner.name})", simulation.adapted, "tab:blue"))
    for name, hypotheses, colour in systems:
        curve = running_bleu(hypotheses, simulation.references, simulation.language)
        label = f"{name}: {curve[-1]:.1f}"
        axes.plot(numbers[settled:], curve[settled:], color=colour, label=label)
    axes.set(title="Quality and time along the document", ylabel="BLEU of all segments so far")
    axes.legend()


def _draw_gain(axes: Axes, simulation: Simulation) -> None:
    references, language = simulation.references, simulation.language
    parts = max(1, min(_MOST_PARTS, len(references) // _FEWEST_SEGMENTS))
    edges = np.linspace(0, len(references), parts + 1).round().astype(int)
    gains = [
        bleu(simulation.adapted[start:end], references[start:end], language)
        - bleu(simulation.static[start:end], references[start:end], language)
        for start, end in pairwise(edges)
    ]
    colours = ["tab:blue" if gain >= 0 else "tab:red" for gain in gains]
    bars = axes.bar(edges[:-1] + 0.5, gains, np.diff(edges), align="edge", color=colours, ec="w")
    axes.bar_label(bars, fmt="%+.1f", fontsize=9)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.use_sticky_edges = False
    axes.margins(y=0.2)
    axes.set(ylabel="ΔBLEU in each part")


def _draw_time(axes: Axes, simulation: Simulation) -> None:
    steps = [("translate", simulation.translate_ms, "tab:green")]
    if simulation.learner:
        steps.append(("learn", simulation.update_ms, "tab:orange"))
    for name, times, colour in steps:
        label = f"{name}: median {statistics.median(times):.0f} ms"
        numbers = range(1, len(times) + 1)
        axes.plot(numbers, times, ".", color=colour, markersize=3, alpha=0.6, label=label)
    axes.set(xlabel="segment", ylabel="ms per segment", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(markerscale=3)
