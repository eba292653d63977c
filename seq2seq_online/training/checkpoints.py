"""Saving and restoring a run's weights. A checkpoint counts only once it is complete."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import tensorflow as tf

from seq2seq_online.errors import ModelError, TrainingError
from seq2seq_online.models import Seq2Seq, build_model
from seq2seq_online.text.codec import Codec
from seq2seq_online.text.spans import SpanFinder
from seq2seq_online.text.tokenizer import Tokenizer
from seq2seq_online.training.run import Run


class Checkpoints:
    """All that resuming needs: the step fixes the batch order, the dropout and the rate."""

    def __init__(
        self,
        run: Run,
        weights: Mapping[str, tf.Variable],
        slots: Mapping[str, Sequence[tf.Variable]],
    ) -> None:
        self._run = run
        self._step = tf.Variable(0, dtype=tf.int64)
        self._weights = dict(weights)
        self._averaged = tf.Variable(0)  # how many passes' weights `_means` holds
        self._means = {name: tf.Variable(tf.zeros(w.shape)) for name, w in weights.items()}
        self._checkpoint = tf.train.Checkpoint(
            step=self._step,
            weights=self._weights,
            slots=dict(slots),
            averaged=self._averaged,
            means=self._means,
        )
        self._manager = tf.train.CheckpointManager(self._checkpoint, run.checkpoints, max_to_keep=2)

    def restore(self) -> int:
        """Loads the newest checkpoint, if there is one, and returns its step."""
        if self._run.has_checkpoint():
            _restore(self._checkpoint, self._run)
        return int(self._step)

    def save(self, step: int) -> None:
        if not all(tf.reduce_all(tf.math.is_finite(weight)) for weight in self._weights.values()):
            raise diverged(step)
        self._step.assign(step)
        try:
            self._manager.save(step)
        except tf.errors.OpError as error:
            raise TrainingError(
                f"{self._run.checkpoints} cannot be written ({_first_line(error)}). "
                "Check its permissions and free space, then run `train` again."
            ) from error

    def add_to_average(self) -> None:
        count = float(self._averaged.assign_add(1))
        for name, mean in self._means.items():
            mean.assign_add((self._weights[name] - mean) / count)

    def adopt_average(self) -> None:
        for name, mean in self._means.items():
            self._weights[name].assign(mean)


def diverged(step: int) -> TrainingError:
    return TrainingError(
        f"Training diverged at step {step}: its numbers are no longer finite. Any earlier "
        "checkpoint is kept. Lower training.learning_rate, in a new --run_dir."
    )


def load_codec(run: Run) -> Codec:
    tokenizers = {}
    for path in dict.fromkeys(run.vocabularies):
        try:
            tokenizers[path] = Tokenizer(path.read_bytes())
        except (OSError, RuntimeError, ValueError) as error:
            raise ModelError(f"{path} is missing or damaged. Restore it from a backup.") from error
    source, target = run.vocabularies
    return Codec(tokenizers[source], tokenizers[target], SpanFinder(run.recipe.spans))


def load_model(run: Run) -> tuple[Seq2Seq, Codec]:
    """The newest weights of a run, with its tokenizers."""
    run.check_trained()
    codec = load_codec(run)
    model = build_model(run.recipe.model, codec.source.size, codec.target.size)
    _restore(tf.train.Checkpoint(weights=model.named_variables()), run)
    return model, codec


def _restore(checkpoint: tf.train.Checkpoint, run: Run) -> None:
    with _reading(run):
        newest = tf.train.latest_checkpoint(run.checkpoints)
        if newest is None:
            raise ValueError("its files are missing")
        checkpoint.read(newest).expect_partial().assert_existing_objects_matched()


@contextmanager
def _reading(run: Run) -> Iterator[None]:
    try:
        yield
    except (tf.errors.OpError, ValueError, AssertionError, IndexError) as error:
        raise ModelError(
            f"The newest checkpoint in {run.checkpoints} is damaged, or does not fit the run's "
            f"recipe and vocabulary ({_first_line(error)}). Restore the run from a backup."
        ) from error


def _first_line(error: Exception) -> str:
    return str(error).strip().splitlines()[0]
