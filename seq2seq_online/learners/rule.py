"""What a learner supplies: arithmetic on one weight's gradient and explicit state."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

Change = Callable[[tf.Tensor, Sequence[tf.Tensor], tf.Tensor], list[tf.Tensor]]
ApplyInPlace = Callable[
    [tf.Variable, Sequence[tf.Variable], tf.Tensor, tf.Tensor, tf.Tensor], tf.Operation
]


class Rule(NamedTuple):
    # Names of the state kept for each weight. It has the weight's shape, and starts at 0.
    slots: tuple[str, ...]
    # (gradient, slots, rate) -> what to add to the weight, then to each slot.
    change: Change
    # Optional: (weight, slots, gradient, scale, rate) does the same for `scale * gradient` with
    # a fused kernel. An update is bound by memory traffic, and this spares most of it.
    apply_in_place: ApplyInPlace | None = None
