"""Training's update rules, on TensorFlow's fused kernels.

Keras's optimizers make several passes over the weights where these make one, and under
tf.distribute they clip each replica's gradient, not the sum.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.config.settings import TrainingSettings

_LEAST_SIZE = 1e-3  # or a weight that is 0 would stay so


class Optimizer(NamedTuple):
    slots: int  # variables of the weight's shape, which start at 0
    # (weight, slots, gradient, learning rate, step counted from 1)
    apply: Callable[[tf.Variable, Sequence[tf.Variable], tf.Tensor, tf.Tensor, tf.Tensor], None]


def _adam(
    weight: tf.Variable,
    slots: Sequence[tf.Variable],
    gradient: tf.Tensor,
    rate: tf.Tensor,
    step: tf.Tensor,
) -> None:
    beta1, beta2 = 0.9, 0.98
    tf.raw_ops.ResourceApplyAdam(
        var=weight.handle,
        m=slots[0].handle,
        v=slots[1].handle,
        beta1_power=beta1**step,
        beta2_power=beta2**step,
        lr=rate,
        beta1=beta1,
        beta2=beta2,
        epsilon=1e-8,
        grad=gradient,
    )


def _sgd(
    weight: tf.Variable,
    slots: Sequence[tf.Variable],
    gradient: tf.Tensor,
    rate: tf.Tensor,
    step: tf.Tensor,
) -> None:
    tf.raw_ops.ResourceApplyGradientDescent(var=weight.handle, alpha=rate, delta=gradient)


def _adadelta(
    weight: tf.Variable,
    slots: Sequence[tf.Variable],
    gradient: tf.Tensor,
    rate: tf.Tensor,
    step: tf.Tensor,
) -> None:
    tf.raw_ops.ResourceApplyAdadelta(
        var=weight.handle,
        accum=slots[0].handle,
        accum_update=slots[1].handle,
        lr=rate,
        rho=0.95,
        epsilon=1e-6,
        grad=gradient,
    )


OPTIMIZERS = {
    "adam": Optimizer(2, _adam),
    "sgd": Optimizer(0, _sgd),
    "adadelta": Optimizer(2, _adadelta),
}


def relative(optimizer: Optimizer, xla: bool) -> Optimizer:
    """Multiplies each step by the weight's size, as Adafactor does (Shazeer and Stern, 2018)."""
    stretched = tf.function(_stretched, jit_compile=xla, autograph=False)

    def apply(
        weight: tf.Variable,
        slots: Sequence[tf.Variable],
        gradient: tf.Tensor,
        rate: tf.Tensor,
        step: tf.Tensor,
    ) -> None:
        before = tf.convert_to_tensor(weight)
        optimizer.apply(weight, slots, gradient, rate, step)  # whose kernel takes only one rate
        after = stretched(before, tf.convert_to_tensor(weight))
        tf.raw_ops.AssignVariableOp(resource=weight.handle, value=after)

    return Optimizer(optimizer.slots, apply)


def _stretched(before: tf.Tensor, after: tf.Tensor) -> tf.Tensor:
    """A size is a column's root mean square: queries and values share a matrix, but no scale."""
    size = tf.maximum(tf.sqrt(tf.reduce_mean(tf.square(before), axis=0)), _LEAST_SIZE)
    if before.shape.rank == 1:  # an output bias rules tokens out with entries that are no scale
        size = tf.minimum(size, 1.0)
    return before + size * (after - before)


def learning_rate(settings: TrainingSettings, step: int, total_steps: int) -> float:
    """Rises over the first `warmup` share of the steps, and falls to 0 over the last `decay`.

    It is halved once `halve_after` passes have ended, and again with every `halve_every` more.
    """
    rising = (step + 1) / max(1.0, settings.warmup * total_steps)
    falling = (total_steps - step) / max(1.0, settings.decay * total_steps)
    beyond = step * settings.passes / total_steps - settings.halve_after
    halvings = max(0, beyond // settings.halve_every + 1) if settings.halve_every else 0
    return settings.learning_rate * min(1.0, rising, falling) * 0.5**halvings
