"""Tells the caller's Keras callbacks what `fit` would tell them. A pass is an epoch."""

import hashlib
from collections.abc import Sequence

import keras

from seq2seq_online.errors import ConfigError
from seq2seq_online.runs.history import Scores

_KERAS_NAMES = {"train_loss": "loss", "dev_loss": "val_loss", "dev_bleu": "val_bleu"}
_NEED_FIT = (
    keras.callbacks.BackupAndRestore,
    keras.callbacks.LearningRateScheduler,
    keras.callbacks.ReduceLROnPlateau,
    keras.callbacks.SwapEMAWeights,
)


def check_callbacks(callbacks: Sequence[keras.callbacks.Callback]) -> None:
    for callback in callbacks:
        if not isinstance(callback, keras.callbacks.Callback):
            raise ConfigError(f"callbacks must be Keras callbacks, not {callback!r}.")
        if isinstance(callback, _NEED_FIT):
            raise ConfigError(
                f"{type(callback).__name__} needs a Keras optimizer. `train` takes its rate from "
                "the recipe, and resumes by itself. Leave it out, or use `build_model` and `fit`."
            )


class Callbacks:
    def __init__(
        self,
        callbacks: Sequence[keras.callbacks.Callback],
        model: keras.Model,
        passes: int,
        steps_per_pass: int,
    ) -> None:
        self._model, self._is_empty = model, not callbacks
        model.stop_training = False
        model.optimizer = None  # TensorBoard looks there for the rate
        self._all = keras.callbacks.CallbackList(
            list(callbacks), True, model=model, epochs=passes, steps=steps_per_pass, verbose=1
        )
        self._logs: Scores = {}
        self._steps: dict[bytes, int] = {}  # of the weights that callbacks saw, by fingerprint

    @property
    def ask_to_stop(self) -> bool:
        return bool(self._model.stop_training)

    def begin(self) -> None:
        self._all.on_train_begin()

    def begin_pass(self, number: int) -> None:
        self._all.on_epoch_begin(number - 1)

    def begin_step(self, index: int) -> None:
        if not self._is_empty:  # or Keras would still hand each step to a thread
            self._all.on_train_batch_begin(index)

    def end_step(self, index: int, mean_loss: float) -> None:
        if not self._is_empty:
            self._all.on_train_batch_end(index, {"loss": mean_loss})

    def end_pass(self, number: int, step: int, scores: Scores) -> None:
        self._steps[self._fingerprint()] = step
        self._logs = {
            theirs: scores[ours] for ours, theirs in _KERAS_NAMES.items() if ours in scores
        }
        self._all.on_epoch_end(number - 1, self._logs)

    def end(self, step: int) -> int | None:
        """Returns the step whose weights the callbacks leave in the model, if it is of any.

        EarlyStopping, for one, may put an earlier pass's back.
        """
        before = self._fingerprint()
        self._all.on_train_end(self._logs)
        after = self._fingerprint()
        return step if after == before else self._steps.get(after)

    def _fingerprint(self) -> bytes:
        digest = hashlib.sha256()
        for weight in [] if self._is_empty else self._model.weights:
            digest.update(weight.numpy().tobytes())
        return digest.digest()
