"""The reversed-source deep LSTM (Sutskever, Vinyals and Le, 2014)."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from seq2seq_online.config import LstmSettings
from seq2seq_online.models.base import Encoded, Seq2Seq, Step, lengths
from seq2seq_online.models.fast_path import Nest, scan
from seq2seq_online.models.layers import Linear, Noise, no_noise, reverse
from seq2seq_online.models.products import Map, dimensions

LayerState = tuple[tf.Tensor, tf.Tensor]  # hidden and cell, each [B, H]


def lstm(recurrent: Map, state: LayerState, projected: tf.Tensor) -> LayerState:
    """One transition. `projected` is the input's share in the four gates, with the biases."""
    hidden, cell = state
    write, forget, output, candidate = tf.split(projected + recurrent(hidden), 4, axis=1)
    cell = tf.sigmoid(forget) * cell + tf.sigmoid(write) * tf.tanh(candidate)
    return tf.sigmoid(output) * tf.tanh(cell), cell


class Lstm(keras.Layer):
    def __init__(self, inputs: int, settings: LstmSettings, name: str) -> None:
        super().__init__(name=name)
        cells, initializer = settings.cells, _uniform(settings.init_range)
        bias = np.repeat([0.0, settings.forget_bias, 0.0, 0.0], cells)
        self.projection = Linear(
            inputs,
            4 * cells,
            f"{name}_projection",
            initializer,
            lambda _, dtype: tf.constant(bias, dtype),
        )
        self.recurrent = Linear(cells, 4 * cells, f"{name}_recurrent", initializer)

    def read(self, inputs: tf.Tensor, state: LayerState, length: tf.Tensor) -> LayerState:
        """[T, B, I] -> the hidden and cell states of every step, each [T, B, H]."""
        recurrent, projected = self.recurrent.matrix(), self.projection.apply(inputs)
        states, _ = scan(
            lambda *arguments: (lstm(*arguments), ()), recurrent, state, projected, length
        )
        return states


class LstmModel(Seq2Seq):
    """Its state is flat: (hidden, cell) of the first layer, then of the second, and so on."""

    def __init__(self, settings: LstmSettings, source_size: int, target_size: int) -> None:
        initializer = _uniform(settings.init_range)
        super().__init__(settings, source_size, target_size, settings.cells, initializer)
        self.settings = settings
        widths = [settings.embedding] + [settings.cells] * (settings.layers - 1)
        self.encoder = [Lstm(width, settings, f"encoder_{i}") for i, width in enumerate(widths)]
        self.decoder = [Lstm(width, settings, f"decoder_{i}") for i, width in enumerate(widths)]

    def encode(self, source: tf.Tensor, noise: Noise = no_noise) -> Encoded:
        counts, ids = lengths(source), tf.transpose(source)
        if self.settings.reverse_source:
            ids = reverse(ids, counts - 1)  # the end mark stays last
        positions, sentences = dimensions(ids)
        last = tf.one_hot(counts - 1, positions, axis=0)[:, :, None]  # [S, B, 1]
        zeros = tf.zeros([sentences, self.settings.cells])
        hidden = self.source_embedding.apply(ids)
        state: list[tf.Tensor] = []
        for layer in self.encoder:
            hidden, cell = layer.read(noise(hidden), (zeros, zeros), tf.reduce_max(counts))
            state += [tf.reduce_sum(steps * last, axis=0) for steps in (hidden, cell)]
        return Encoded(tuple(state), ())

    def stepper(self, context: Nest) -> Step:
        maps = [
            (each.recurrent.for_search(), each.projection.for_search()) for each in self.decoder
        ]

        def step(embedded: tf.Tensor, state: Nest) -> tuple[tf.Tensor, Nest]:
            hidden, advanced = embedded, []
            for depth, (recurrent, project) in enumerate(maps):
                hidden, cell = lstm(recurrent, state[2 * depth : 2 * depth + 2], project(hidden))
                advanced += [hidden, cell]
            return hidden, tuple(advanced)

        return step

    def force(
        self, embedded: tf.Tensor, length: tf.Tensor, encoded: Encoded, noise: Noise
    ) -> tf.Tensor:
        hidden = embedded
        for depth, layer in enumerate(self.decoder):
            start = encoded.state[2 * depth], encoded.state[2 * depth + 1]
            hidden, _ = layer.read(noise(hidden) if depth else hidden, start, length)
        return hidden


def _uniform(limit: float) -> Any:
    # A function, because a Keras initializer that is used twice repeats its numbers.
    return lambda shape, dtype: keras.random.uniform(shape, -limit, limit, dtype)
