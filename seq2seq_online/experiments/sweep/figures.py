"""The thesis's two figures, ΔBLEU and time per segment on dev, with a panel for each learner."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from seq2seq_online.experiments.pages import shown
from seq2seq_online.experiments.sweep.cells import Verdict
from seq2seq_online.experiments.sweep.study import Findings, Layout, Trial, layouts

_MOST_ACROSS = 4  # panels
_LEAST_RANGE = 2.0  # of BLEU, below zero
_ROW_WIDTH = 0.8  # of the space between two rows' bars


def gain_figure(findings: Findings) -> Figure:
    gains = [trial.gain for trial in findings.trials if trial.gain is not None]
    top = max([*gains, _LEAST_RANGE / 4])
    # One collapse must not flatten the gains, so its bar is cut and its value written.
    floor = max(min([*gains, 0]), -max(top, _LEAST_RANGE))
    title = (
        f"{findings.task.name}: gain on dev over static BLEU {findings.static_dev.static_bleu:.1f}"
    )
    margin = (top - floor) / 20
    limits = (floor - margin, top + 3 * margin)
    return _figure(findings, title, "ΔBLEU", lambda trial: trial.gain, limits, {})


def time_figure(findings: Findings, max_ms: float) -> Figure:
    def time(trial: Trial) -> float | None:
        return None if trial.verdict == Verdict.DIVERGED else trial.mean_ms

    translating = float(np.median([trial.translate_ms for trial in findings.trials]))
    lines = {"translating alone": (translating, ":")}
    if max_ms:
        lines["cap"] = (max_ms, "--")
    top = max([*(time(trial) or 0 for trial in findings.trials), *(y for y, _ in lines.values())])
    title = f"{findings.task.name}: mean time to translate and learn, on dev"
    return _figure(findings, title, "ms per segment", time, (0, 1.15 * top), lines)


def _figure(
    findings: Findings,
    title: str,
    unit: str,
    value: Callable[[Trial], float | None],
    limits: tuple[float, float],
    lines: dict[str, tuple[float, str]],
) -> Figure:
    learners = layouts(findings)
    down = math.ceil(len(learners) / _MOST_ACROSS)
    across = math.ceil(len(learners) / down)
    figure = Figure(figsize=(max(8, 3.2 * across), 2.7 * down + 1), layout="constrained")
    counts = sorted({count for layout in learners for count in layout.columns})
    shades = colormaps["Blues"](np.linspace(0.95, 0.4, len(counts))[::-1])
    colours = dict(zip(counts, map(tuple, shades), strict=True))
    for place, layout in enumerate(learners):
        axes = figure.add_subplot(down, across, place + 1, ylim=limits)
        axes.set_ylabel("" if place % across else unit)
        _panel(axes, layout, value, colours)
        for height, style in [(0.0, "-"), *lines.values()]:
            axes.axhline(height, color="black", linestyle=style, linewidth=0.8)

    legend = [
        *(Patch(color=c, label=f"{n} iteration{'s' * (n > 1)}") for n, c in colours.items()),
        Line2D([], [], linestyle="", marker="*", color="tab:orange", markersize=10, label="chosen"),
        *(Line2D([], [], c="black", ls=ls, lw=0.8, label=name) for name, (_, ls) in lines.items()),
    ]
    figure.legend(handles=legend, loc="outside lower center", ncols=8, frameon=False, fontsize=9)
    figure.suptitle(title)
    return figure


def _panel(
    axes: Axes,
    layout: Layout,
    value: Callable[[Trial], float | None],
    colours: dict[int, tuple[float, ...]],
) -> None:
    bottom, top = axes.get_ylim()
    width, gap = _ROW_WIDTH / len(layout.columns), (top - bottom) / 18
    for place, row in enumerate(layout.rows.values()):
        for column, count in enumerate(layout.columns):
            trial, x = row[count], place + (column + 0.5) * width - _ROW_WIDTH / 2
            height = value(trial)
            notes = [f"{height:.1f}"] if height is not None and height < bottom else []
            if height is not None:
                faint = 1.0 if trial.verdict == Verdict.OK else 0.35
                axes.bar(x, height, 0.92 * width, color=colours[count], alpha=faint)
            if trial.verdict != Verdict.OK:
                notes.append(trial.verdict)
            axes.text(x, gap / 3, " ".join(notes), rotation=90, ha="center", va="bottom", size=7)
            if trial is layout.best:
                above = max(height or 0, 0) + gap * (4 if notes else 1)
                axes.plot(x, above, "*", color="tab:orange", markersize=10)
    labels = ["\n".join(map(shown, values)) for values in layout.rows]
    axes.set_xticks(range(len(labels)), labels, fontsize=8 if len(labels) < 8 else 6)
    spare = max(0, 3 - len(labels)) / 4  # or a lone bar would fill its panel
    axes.set_xlim(-0.5 - spare, len(labels) - 0.5 + spare)
    axes.set(title=layout.learner, xlabel=" / ".join(layout.varied))
    axes.grid(axis="y", alpha=0.3)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
