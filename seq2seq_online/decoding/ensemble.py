"""Several models as one, whose probability for each next token is the mean of theirs."""

import math
from collections.abc import Sequence

import tensorflow as tf

from seq2seq_online.graph import Nest
from seq2seq_online.models import Seq2Seq
from seq2seq_online.models.base import Begun, Encoded, Reading, Step


class Ensemble:
    """Has what searching and scoring need of a `Seq2Seq`. Its members share their vocabularies."""

    name = "ensemble"

    def __init__(self, members: Sequence[Seq2Seq]) -> None:
        self.members = list(members)
        self.attends = any(member.attends for member in members)
        self.search_compiles = all(member.search_compiles for member in members)

    def encode(self, source: tf.Tensor) -> Encoded:
        return Encoded(tuple(s for member in self.members for s in member.encode(source).state), ())

    def begin(self, source: tf.Tensor) -> Begun:
        members = [member.begin(source) for member in self.members]

        def together(results: Sequence[tuple[Nest, Nest]]) -> tuple[Nest, Nest]:
            outputs, states = zip(*results, strict=True)
            return self._mean(outputs), states

        def step_for(sentences: tf.Tensor) -> Step:
            steps = [member.step_for(sentences) for member in members]
            return lambda previous, states: together(
                [step(previous, state) for step, state in zip(steps, states, strict=True)]
            )

        return Begun(
            tuple(member.state for member in members),
            step_for,
            lambda target: together([member.along(target) for member in members]),
        )

    def predict_along(self, source: tf.Tensor, target: tf.Tensor) -> Nest:
        return self._mean([member.predict_along(source, target) for member in self.members])

    def read_along(self, source: tf.Tensor, target: tf.Tensor) -> Reading:
        log_probs, attention = self.predict_along(source, target)
        return Reading.of(log_probs, attention, target)

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        return tf.reduce_sum(_log_mean([-each.token_losses(*inputs) for each in self.members]), 1)

    def count_params(self) -> int:
        return sum(member.count_params() for member in self.members)

    def named_variables(self) -> dict[str, tf.Variable]:
        return {
            f"member_{index}/{name}": variable
            for index, member in enumerate(self.members)
            for name, variable in member.named_variables().items()
        }

    def _mean(self, outputs: Sequence[Nest]) -> Nest:
        """Of each member's log-probabilities and attention."""
        log_probs, alignments = zip(*outputs, strict=True)
        attending = max(sum(member.attends for member in self.members), 1)
        return _log_mean(log_probs), tf.add_n(alignments) / attending


def _log_mean(log_probs: Sequence[tf.Tensor]) -> tf.Tensor:
    return tf.reduce_logsumexp(tf.stack(log_probs), axis=0) - math.log(len(log_probs))
