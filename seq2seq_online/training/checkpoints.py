"""Saving and restoring a run's weights. A checkpoint counts only once it is complete."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import tensorflow as tf

from seq2seq_online.config import LstmSettings
from seq2seq_online.errors import ModelError, TrainingError
from seq2seq_online.models import Seq2Seq, build_model
from seq2seq_online.text.codec import Codec
from seq2seq_online.training.run import Run
from seq2seq_online.training.vocabularies import load_codec


class Checkpoints:
    """All that resuming needs: the step fixes the batch order, the dropout and the rate."""

    def __init__(
        self,
        run: Run,
        weights: Mapping[str, tf.Variable],
        slots: Mapping[str, Sequence[tf.Variable]],
        writes: bool = True,
    ) -> None:
        self._run, self._writes = run, writes
        self._step = tf.Variable(0, dtype=tf.int64)
        self._weights = dict(weights)
        self._averaged = tf.Variable(0)  # how many passes' weights `_means` holds
        averaged = weights if run.recipe.training.average_passes > 1 else {}
        self._means = {name: tf.Variable(tf.zeros(w.shape)) for name, w in averaged.items()}
        self._checkpoint = tf.train.Checkpoint(
            step=self._step,
            weights=self._weights,
            slots=dict(slots),
            averaged=self._averaged,
            means=self._means,
        )
        self._only_weights = tf.train.Checkpoint(weights=self._weights)
        self._newest = tf.train.CheckpointManager(self._checkpoint, run.checkpoints, max_to_keep=2)
        self._best = tf.train.CheckpointManager(self._only_weights, run.best, max_to_keep=1)

    def restore(self) -> int:
        """Loads the newest checkpoint, or the weights to start from, and returns the step."""
        if self._run.has_checkpoint():
            _restore(self._checkpoint, self._run, self._run.checkpoints)
        elif self._run.init_from:
            origin = Run.open(self._run.init_from)
            _restore(self._only_weights, origin, origin.checkpoints)
        return int(self._step)

    def save(self, step: int) -> None:
        if self._writes:
            self.check_finite(step)
            self._step.assign(step)
            _save(self._newest, step)

    def save_best(self, step: int) -> None:
        # A replayed pass must not overwrite the files that the folder still names.
        if not (self._best.latest_checkpoint or "").endswith(f"-{step}"):
            _save(self._best, step)

    def check_finite(self, step: int) -> None:
        if not all(tf.reduce_all(tf.math.is_finite(weight)) for weight in self._weights.values()):
            raise diverged(step)

    def add_to_average(self) -> None:
        count = float(self._averaged.assign_add(1))
        for name, mean in self._means.items():
            mean.assign_add((self._weights[name] - mean) / count)

    def adopt_average(self) -> None:
        for name, mean in self._means.items():
            self._weights[name].assign(mean)

    def adopt_best(self) -> None:
        if self._best.latest_checkpoint:
            _restore(self._only_weights, self._run, self._run.best)


def diverged(step: int) -> TrainingError:
    return TrainingError(
        f"Training diverged at step {step}: its numbers are no longer finite. Any earlier "
        "checkpoint is kept. Lower training.learning_rate, in a new --run_dir."
    )


def load_model(run: Run, best: bool = False) -> tuple[Seq2Seq, Codec]:
    """The newest weights of a run, or those with the `best` dev BLEU, and its tokenizers."""
    run.check_trained(best)
    codec, settings = load_codec(run), run.recipe.model
    if isinstance(settings, LstmSettings):  # an export must not name the trainer's devices
        settings = dataclasses.replace(settings, model_parallel=False)
    model = build_model(settings, codec.source.size, codec.target.size)
    checkpoint = tf.train.Checkpoint(weights=model.named_variables())
    _restore(checkpoint, run, run.best if best else run.checkpoints)
    return model, codec


def _save(manager: tf.train.CheckpointManager, step: int) -> None:
    try:
        manager.save(step)
    except tf.errors.OpError as error:
        raise TrainingError(
            f"{manager.directory} cannot be written ({_first_line(error)}). "
            "Check its permissions and free space, then run `train` again."
        ) from error


def _restore(checkpoint: tf.train.Checkpoint, run: Run, folder: Path) -> None:
    with _reading(folder):
        newest = tf.train.latest_checkpoint(folder)
        if newest is None:
            raise ValueError("its files are missing")
        _check_vocabularies(run, checkpoint.weights, dict(tf.train.list_variables(newest)))
        checkpoint.read(newest).expect_partial().assert_existing_objects_matched()


def _check_vocabularies(
    run: Run, weights: Mapping[str, tf.Variable], shapes: Mapping[str, Sequence[int]]
) -> None:
    for side, path in zip(("source", "target"), run.vocabularies, strict=True):
        if stored := shapes.get(f"weights/{side}_embedding.Stable/.ATTRIBUTES/VARIABLE_VALUE"):
            size = weights[f"{side}_embedding/table"].shape[0]
            if size != stored[0]:
                raise ModelError(
                    f"{path} does not fit the checkpoint: it has {size:,} entries, and the model "
                    f"was trained with {stored[0]:,}. Restore the vocabulary from a backup."
                )


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (tf.errors.OpError, ValueError, AssertionError, IndexError) as error:
        raise ModelError(
            f"The newest checkpoint in {folder} is damaged, or does not fit the run's "
            f"recipe and vocabulary ({_first_line(error)}). Restore the run from a backup."
        ) from error


def _first_line(error: Exception) -> str:
    return str(error).strip().splitlines()[0]
