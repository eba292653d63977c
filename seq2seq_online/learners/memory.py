"""The default learner: the post-edit goes into the translation memory, and the weights take a step.

The step is AdaGrad's, G ← G + g² and θ ← θ − ρ g / (√G + ε), with two changes against forgetting.
ε is large, or every weight would move by ρ the first time that it had any gradient at all. And G
and θ − θ₀ then fade a little, so the weights follow the last few hundred edits and never drift
far from the base model. What is older is the memory's to keep.
"""

from collections.abc import Sequence

import tensorflow as tf

from seq2seq_online.learners.rule import Rule

DAMPING = 0.3  # ε
FADING = 0.005


def change(gradient: tf.Tensor, slots: Sequence[tf.Tensor], rate: tf.Tensor) -> list[tf.Tensor]:
    squares, drift = slots
    summed = squares + tf.square(gradient)
    step = -(1 - FADING) * rate * gradient / (tf.sqrt(summed) + DAMPING) - FADING * drift
    return [step, (1 - FADING) * summed - squares, step]


RULE = Rule(slots=("squares", "drift"), change=change, remembers=True)
