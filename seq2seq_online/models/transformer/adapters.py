"""The small part of a Transformer that learns from post-edits, while its own weights stand still.

Each projection W becomes W + A·B·diag(s), as in LoRA (Hu et al., 2022). Only B learns: A stays
random (Zhang et al., 2023), which halves a client's state. s is the size of each column of W, so
one learning rate suits every matrix of every model, however its weights are scaled.
"""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from seq2seq_online.models.layers import Linear, Part
from seq2seq_online.models.products import Map

_GAIN = 12.0  # chosen on dev, so that the learners' usual rates suit adapters too


class Adapters(Part):
    """Those of one stack. Every B lies in one variable, which makes an update a few operations."""

    def __init__(self, projections: Sequence[Linear], rank: int, name: str) -> None:
        super().__init__(name=name)
        kernels = [each.kernel.numpy() for each in projections]
        self._names = [each.name for each in projections]
        self._inputs, self._outputs = (list(n) for n in zip(*map(np.shape, kernels), strict=True))
        random = np.random.default_rng(0)
        down = random.normal(0, rank**-0.5, [sum(self._inputs), rank]).astype(np.float32)
        sizes = np.concatenate([np.sqrt(np.mean(np.square(each), axis=0)) for each in kernels])
        self.down = self.add_weight(down.shape, "zeros", name="down", trainable=False)
        self.scales = self.add_weight(sizes.shape, "zeros", name="scales", trainable=False)
        self.up = self.add_weight((rank, len(sizes)), "zeros", name="up")
        self.down.assign(down)
        self.scales.assign(_GAIN * sizes)

    def added_to(self, maps: dict[str, Map]) -> dict[str, Map]:
        downs = tf.split(self.down.value, self._inputs)
        ups = tf.split(self.up.value * self.scales.value, self._outputs, axis=1)

        def adapted(own: Map, down: tf.Tensor, up: tf.Tensor) -> Map:
            def apply(x: tf.Tensor) -> tf.Tensor:
                change = tf.matmul(tf.matmul(x, down), up)
                # Side by side, they would only take the cores from each other's threads.
                with tf.control_dependencies([change]):
                    return own(x) + change

            return apply

        parts = zip(self._names, downs, ups, strict=True)
        return {name: adapted(maps[name], down, up) for name, down, up in parts}
