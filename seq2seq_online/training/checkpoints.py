"""Saving and restoring a run's weights. A checkpoint counts only once it is complete."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.errors import TrainingError
from seq2seq_online.keras_model import TranslationModel
from seq2seq_online.runs.loading import first_line, restore
from seq2seq_online.runs.run import Run


class PassLoss(NamedTuple):
    """The training loss of the pass so far."""

    total: float = 0.0
    tokens: float = 0.0

    @property
    def mean(self) -> float:
        return self.total / self.tokens

    def plus(self, mean: float, tokens: int) -> "PassLoss":
        return PassLoss(self.total + mean * tokens, self.tokens + tokens)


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
        self._trained = {name: weights[name] for name in slots}
        averaged = self._trained if run.recipe.training.average_passes > 1 else {}
        self._means = {name: tf.Variable(tf.zeros(w.shape)) for name, w in averaged.items()}
        self._loss = tf.Variable(PassLoss(), dtype=tf.float64)
        self._parts = {
            "step": self._step,
            "weights": self._weights,
            "slots": dict(slots),
            "averaged": self._averaged,
            "means": self._means,
        }
        self._checkpoint = tf.train.Checkpoint(**self._parts, pass_loss=self._loss)
        self._only_weights = tf.train.Checkpoint(weights=self._weights)
        self._newest = tf.train.CheckpointManager(self._checkpoint, run.checkpoints, max_to_keep=2)
        self._best = tf.train.CheckpointManager(self._only_weights, run.best, max_to_keep=1)

    def restore(self) -> tuple[int, PassLoss]:
        """Loads the newest checkpoint, or the weights to start from, and says where it is."""
        if self._run.has_checkpoint():
            folder = self._run.checkpoints
            restore(tf.train.Checkpoint(**self._parts), self._run, folder)
            # Runs of formats 1 and 2 did not store it.
            loss = tf.train.Checkpoint(pass_loss=self._loss)
            loss.read(tf.train.latest_checkpoint(folder)).expect_partial()
        elif self._run.init_from:
            origin = Run.open(self._run.init_from)
            restore(self._only_weights, origin, origin.checkpoints)
        elif self._run.imported_from:
            restore(self._only_weights, self._run, self._run.start)
        return int(self._step.numpy()), PassLoss(*self._loss.numpy().tolist())

    def save(self, step: int, loss: PassLoss) -> None:
        if self._writes:
            self.check_finite(step)
            self._step.assign(step)
            self._loss.assign(loss)
            _save(self._newest, step)
            self._run.drop_start()

    def save_best(self, step: int) -> None:
        # A replayed pass must not overwrite the files that the folder still names.
        if not (self._best.latest_checkpoint or "").endswith(f"-{step}"):
            _save(self._best, step)

    def check_finite(self, step: int) -> None:
        if not all(tf.reduce_all(tf.math.is_finite(weight)) for weight in self._trained.values()):
            raise diverged(step)

    def limit_average(self, passes: int) -> None:
        """Starts the mean afresh if it holds over `passes`, as it does in a lengthened run."""
        if self._averaged.numpy() > max(passes, 0):
            self._averaged.assign(0)
            for mean in self._means.values():
                mean.assign(tf.zeros_like(mean))

    def add_to_average(self) -> None:
        count = float(self._averaged.numpy() + 1)
        self._averaged.assign_add(1)
        for name, mean in self._means.items():
            mean.assign_add((self._weights[name] - mean) / count)

    def adopt_average(self) -> None:
        for name, mean in self._means.items():
            self._weights[name].assign(mean)

    def adopt_best(self) -> None:
        if self._best.latest_checkpoint:
            restore(self._only_weights, self._run, self._run.best)


def save_start(run: Run, model: TranslationModel) -> None:
    """Gives a new run all that it needs of a pretrained model, for every worker to read."""
    run.write_vocabularies(model.vocabularies)
    weights = tf.train.Checkpoint(weights=model.network.named_variables())
    _save(tf.train.CheckpointManager(weights, run.start, max_to_keep=1), 0)


def diverged(step: int) -> TrainingError:
    return TrainingError(
        f"Training diverged at step {step}: its numbers are no longer finite. Any earlier "
        "checkpoint is kept. Lower training.learning_rate, in a new --run_dir."
    )


def _save(manager: tf.train.CheckpointManager, step: int) -> None:
    try:
        manager.save(step)
    except tf.errors.OpError as error:
        raise TrainingError(
            f"{manager.directory} cannot be written ({first_line(error)}). "
            "Check its permissions and free space, then run `train` again."
        ) from error
