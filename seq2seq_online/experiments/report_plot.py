"""A simulation's quality and time along the document."""

import statistics
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from seq2seq_online.experiments.simulate import Simulation
from seq2seq_online.metrics import bleu, running_bleu

_MOST_PARTS, _FEWEST_SEGMENTS = 10, 20  # BLEU over fewer segments is mostly noise


def plot(simulation: Simulation) -> Figure:
    heights = [3, 2, 2] if simulation.learner else [3, 2]
    figure = Figure(figsize=(8, sum(heights) + 0.5), layout="constrained")
    panels = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    _quality(panels[0], simulation)
    if simulation.learner:
        _gain(panels[1], simulation)
    _time(panels[-1], simulation)
    for axes in panels:
        axes.grid(alpha=0.3)
        axes.set_axisbelow(True)
    return figure


def _quality(axes: Axes, simulation: Simulation) -> None:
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


def _gain(axes: Axes, simulation: Simulation) -> None:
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


def _time(axes: Axes, simulation: Simulation) -> None:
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
