"""What a learner supplies: arithmetic on gradients and explicit state."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

Change = Callable[[tf.Tensor, Sequence[tf.Tensor], tf.Tensor], list[tf.Tensor]]
ApplyInPlace = Callable[
    [tf.Variable, Sequence[tf.Variable], tf.Tensor, tf.Tensor, tf.Tensor], tf.Operation
]


class Rule(NamedTuple):
    """Descends −log p(post-edit | source), one weight at a time."""

    # Names of the state kept for each weight. It has the weight's shape, and starts at 0.
    slots: tuple[str, ...]
    # (gradient, slots, rate) -> what to add to the weight, then to each slot.
    change: Change
    # Optional: (weight, slots, gradient, scale, rate) does the same for `scale * gradient` with
    # a fused kernel. An update is bound by traffic to RAM, and this spares most of it.
    apply_in_place: ApplyInPlace | None = None
    # Whether the post-edit also goes into the translation memory.
    remembers: bool = False


class MarginRule(NamedTuple):
    """Reduces ℓ = log p(hypothesis | source) − log p(post-edit | source) + margin, in rounds.

    It sees all the weights as one vector θ, which is θ₀ before the update.
    """

    # (θ − θ₀, ℓ at θ, ∇ℓ at θ, its own settings by name) -> the next θ − θ₀.
    move: Callable[..., tf.Tensor]
    # Whether the rounds end at the first θ with ℓ ≤ 0.
    stops_when_met: bool
