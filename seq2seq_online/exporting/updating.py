"""The signatures that learn a post-edit."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import tensorflow as tf

from seq2seq_online.config import MAX_ITERATIONS, LearnerSettings
from seq2seq_online.exporting import guards
from seq2seq_online.exporting.reading import Outputs, PairReader, signature
from seq2seq_online.exporting.state import State
from seq2seq_online.learners.descent import Descent
from seq2seq_online.learners.gradients import PairGradients
from seq2seq_online.text.strings import is_blank

_TEXTS = {"source": tf.string, "target": tf.string, "expected_state": tf.string}
_SETTINGS = {"learning_rate": tf.float32, "clip_norm": tf.float32, "iterations": tf.int32}


def learner_signature(
    name: str, descent: Descent, gradients: PairGradients, read_pairs: PairReader, state: State
) -> Any:
    """`update_NAME`: one rule, with its settings as inputs."""

    def learn(*inputs: tf.Tensor) -> Outputs:
        with guards.one_row(*inputs):
            # A reshape would let the graph optimiser conclude that the check always passes.
            source, target, expected, *settings = (tensor[0] for tensor in inputs)
        with _sound_settings(*settings), state.expect(expected):
            *pair, _ = read_pairs(source[None], target[None])
        with (
            tf.control_dependencies(pair),
            guards.require(
                ~is_blank([source, target]), "EMPTY", "the source and the target must hold text."
            ),
        ):
            ids = [tf.identity(side) for side in pair]

        @contextmanager
        def permission(finite: tf.Tensor) -> Iterator[None]:
            reason = "this update would overflow the weights. Lower learning_rate."
            with guards.require(finite, "NOT_FINITE", reason), state.expect(expected):
                yield

        loss = descent(lambda weights: gradients(weights, *ids), permission, *settings)
        with tf.control_dependencies([loss]):
            advanced = state.advance([tf.constant(name), source, target, *settings])
        with tf.control_dependencies(advanced.values()):
            return {
                key: tf.reshape(value, [1]) for key, value in {"loss": loss, **advanced}.items()
            }

    return signature(learn, **_TEXTS, **_SETTINGS)


def default_signature(learn: Any, settings: LearnerSettings) -> Any:
    """`update`: one of the above, with its settings fixed."""

    def update(*texts: tf.Tensor) -> Outputs:
        values = asdict(settings)
        return learn(*texts, *(tf.constant([values[key]], kind) for key, kind in _SETTINGS.items()))

    return signature(update, **_TEXTS)


def _sound_settings(rate: tf.Tensor, clip_norm: tf.Tensor, iterations: tf.Tensor) -> guards.Guard:
    numbers = tf.stack([rate, clip_norm])
    counted = (iterations >= 1) & (iterations <= MAX_ITERATIONS)
    return guards.require(
        tf.math.is_finite(numbers) & (numbers >= 0) & counted,
        "BAD_SETTING",
        "learning_rate and clip_norm must be finite and not negative, "
        f"and iterations between 1 and {MAX_ITERATIONS}.",
    )
