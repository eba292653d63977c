"""What a simulation leaves: a summary, its hypotheses, a JSON result and a plot."""

import io
import json
import statistics
from collections import Counter
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from seq2seq_online.corpus import one_line, write_atomically
from seq2seq_online.experiments.simulate import Simulation
from seq2seq_online.metrics import bleu_signature, running_bleu

FORMAT_VERSION = 1


def summary(simulation: Simulation) -> str:
    lines = [
        f"segments      {len(simulation.pairs)}",
        f"static BLEU   {simulation.static_bleu:.1f}",
    ]
    times = f"{statistics.median(simulation.translate_ms):.0f} ms to translate"
    if learner := simulation.learner:
        gain = simulation.adapted_bleu - simulation.static_bleu
        settings = ", ".join(f"{key}={value:g}" for key, value in learner.settings.items())
        lines.append(f"adapted BLEU  {simulation.adapted_bleu:.1f} ({gain:+.1f})")
        lines.append(f"learner       {learner.name}: {settings}")
        times += f", {statistics.median(simulation.update_ms):.0f} ms to learn"
    lines.append(f"median time   {times}")
    if simulation.truncated:
        lines.append(f"cut           {len(simulation.truncated)}, at a length limit")
    for code, count in Counter(simulation.refused.values()).items():
        lines.append(f"not learnt    {count}, refused as {code}")
    return "\n".join(lines)


def write_report(simulation: Simulation, folder: Path) -> Path:
    """Returns the plot's path."""
    picture = io.BytesIO()
    _plot(simulation).savefig(picture, format="png", dpi=130)
    files = {
        "static.txt": _as_lines(simulation.static),
        "adapted.txt": _as_lines(simulation.adapted),
        "reference.txt": _as_lines(simulation.references),
        "result.json": json.dumps(_result(simulation), indent=2).encode() + b"\n",
        "simulation.png": picture.getvalue(),
    }
    for name, content in files.items():
        with write_atomically(folder / name) as file:
            file.write(content)
    return folder / "simulation.png"


def _as_lines(texts: list[str]) -> bytes:
    return "".join(one_line(text) + "\n" for text in texts).encode()


def _result(simulation: Simulation) -> dict[str, Any]:
    learner = simulation.learner
    return {
        "format_version": FORMAT_VERSION,
        "segments": len(simulation.pairs),
        "learner": learner.name if learner else "none",
        "settings": learner.settings if learner else {},
        "static_bleu": simulation.static_bleu,
        "adapted_bleu": simulation.adapted_bleu,
        "bleu_signature": bleu_signature(),
        "median_translate_ms": statistics.median(simulation.translate_ms),
        "median_update_ms": statistics.median(simulation.update_ms) if learner else None,
        "truncated": simulation.truncated,
        "refused": simulation.refused,
    }


def _plot(simulation: Simulation) -> Figure:
    figure = Figure(figsize=(8, 6), layout="constrained")
    quality, speed = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    numbers = range(1, len(simulation.pairs) + 1)
    settled = len(numbers) // 20  # BLEU over the first few segments swings too wildly to draw

    systems = [("static", simulation.static, "tab:gray")]
    timings = [("translate", simulation.translate_ms, "tab:green")]
    if simulation.learner:
        systems.insert(0, (f"adapted ({simulation.learner.name})", simulation.adapted, "tab:blue"))
        timings.append(("learn", simulation.update_ms, "tab:orange"))
    for name, hypotheses, colour in systems:
        curve = running_bleu(hypotheses, simulation.references)
        label = f"{name}: {curve[-1]:.1f}"
        quality.plot(numbers[settled:], curve[settled:], color=colour, label=label)
    for name, times, colour in timings:
        label = f"{name}: median {statistics.median(times):.0f} ms"
        speed.plot(numbers, times, ".", color=colour, markersize=3, alpha=0.6, label=label)

    quality.set(title="Quality and time along the document", ylabel="BLEU of all segments so far")
    speed.set(xlabel="segment", ylabel="ms per segment", ylim=(0, None))
    speed.xaxis.set_major_locator(MaxNLocator(integer=True))
    for axes in (quality, speed):
        axes.legend(markerscale=3)
        axes.grid(alpha=0.3)
    return figure
