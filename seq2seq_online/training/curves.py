"""A run's scores, as a picture and as TensorBoard's logs."""

from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from seq2seq_online.files import write_atomically
from seq2seq_online.runs.history import Scores


def draw_curves(passes: Sequence[Scores], path: Path) -> None:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    losses, quality = figure.subplots(1, 2, sharex=True)
    lines = [
        (losses, "train_loss", "training (with dropout and smoothing)", "C0"),
        (losses, "dev_loss", "dev", "C1"),
        (quality, "dev_bleu", "dev", "C1"),
    ]
    for axes, name, label, colour in lines:
        if points := [(scores["pass"], scores[name]) for scores in passes if name in scores]:
            axes.plot(*zip(*points, strict=True), "o-", color=colour, markersize=3, label=label)
            axes.legend(frameon=False)
    for axes, title in ((losses, "Loss per token"), (quality, "BLEU")):
        axes.set(title=title, xlabel="pass")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
    with write_atomically(path) as file:
        figure.savefig(file, format="png", dpi=120)


class EventLog:
    """tf.summary.scalar would need TensorBoard itself, which only the reader has to install."""

    def __init__(self, folder: Path) -> None:
        self._writer = tf.summary.create_file_writer(str(folder))

    def add(self, step: int, scores: Scores) -> None:
        summary = tf.compat.v1.Summary()
        for name, value in scores.items():
            summary.value.add(tag=name, simple_value=value)
        with self._writer.as_default():
            tf.summary.experimental.write_raw_pb(summary.SerializeToString(), step)
        self._writer.flush()
