"""Several models as one, whose probability for each next token is the mean of theirs."""

import math
from collections.abc import Sequence

import tensorflow as tf

from seq2seq_online.graph import Nest
from seq2seq_online.models import Seq2Seq
from seq2seq_online.models.base import Encoded, Step, without_alignment
from seq2seq_online.models.forced import Reading, read_by_steps


class Ensemble:
    """Has what searching and scoring need of a `Seq2Seq`. Its members share their vocabularies."""

    name = "ensemble"

    def __init__(self, members: Sequence[Seq2Seq]) -> None:
        self.members = list(members)
        self.attends = any(member.attends for member in members)
        self.search_compiles = all(member.search_compiles for member in members)

    def encode(self, source: tf.Tensor) -> Encoded:
        return Encoded(tuple(s for member in self.members for s in member.encode(source).state), ())

    def begin(self, source: tf.Tensor) -> tuple[Step, Nest]:
        step, state = self.begin_aligned(source)
        return without_alignment(step), state

    def begin_aligned(self, source: tf.Tensor) -> tuple[Step, Nest]:
        steps, first = zip(*(member.begin_aligned(source) for member in self.members), strict=True)
        attending = max(sum(member.attends for member in self.members), 1)

        def step(previous: tf.Tensor, states: Nest) -> tuple[Nest, Nest]:
            results = [each(previous, state) for each, state in zip(steps, states, strict=True)]
            outputs, states = zip(*results, strict=True)
            log_probs, alignments = zip(*outputs, strict=True)
            return (_log_mean(log_probs), tf.add_n(alignments) / attending), states

        return step, first

    def read_along(self, source: tf.Tensor, target: tf.Tensor) -> Reading:
        return read_by_steps(self, source, target)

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


def _log_mean(log_probs: Sequence[tf.Tensor]) -> tf.Tensor:
    return tf.reduce_logsumexp(tf.stack(log_probs), axis=0) - math.log(len(log_probs))
