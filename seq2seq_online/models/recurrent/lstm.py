"""The reversed-source deep LSTM (Sutskever, Vinyals and Le, 2014)."""

from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from seq2seq_online.config.settings import LstmSettings
from seq2seq_online.graph import Nest, dimensions
from seq2seq_online.models.base import Encoded, Seq2Seq, Step, lengths
from seq2seq_online.models.layers import Linear, Noise, Part, no_noise, reverse
from seq2seq_online.models.products import Map, Matrix
from seq2seq_online.models.recurrent.fast_path import scan
from seq2seq_online.models.recurrent.placement import Placement, local_devices
from seq2seq_online.models.softmax import joined_cross_entropy, shard_sums

LayerState = tuple[tf.Tensor, tf.Tensor]  # hidden and cell, each [B, H]


def lstm(recurrent: Map, state: LayerState, projected: tf.Tensor) -> LayerState:
    """One transition. `projected` is the input's share in the four gates, with the biases."""
    hidden, cell = state
    write, forget, output, candidate = tf.split(projected + recurrent(hidden), 4, axis=1)
    cell = tf.sigmoid(forget) * cell + tf.sigmoid(write) * tf.tanh(candidate)
    return tf.sigmoid(output) * tf.tanh(cell), cell


class Lstm(Part):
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
    """Its state is flat: (hidden, cell) of the first layer, then of the second, and so on.

    With `model_parallel`, each depth of both stacks has a device, and so has each softmax shard.
    """

    settings: LstmSettings

    def __init__(self, settings: LstmSettings, source_size: int, target_size: int) -> None:
        skips, initializer = settings.skip_connections, _uniform(settings.init_range)
        features = settings.cells * (settings.layers if skips else 1)
        super().__init__(settings, source_size, target_size, features, initializer)
        above = settings.cells + (settings.embedding if skips else 0)

        def layer(stack: str, depth: int) -> Lstm:
            with self._placement().on(depth):
                return Lstm(above if depth else settings.embedding, settings, f"{stack}_{depth}")

        self.encoder = [layer("encoder", depth) for depth in range(settings.layers)]
        self.decoder = [layer("decoder", depth) for depth in range(settings.layers)]

    def encode(self, source: tf.Tensor, noise: Noise = no_noise) -> Encoded:
        counts, ids = lengths(source), tf.transpose(source)
        if self.settings.reverse_source:
            ids = reverse(ids, counts - 1)  # the end mark stays last
        positions, sentences = dimensions(ids)
        last = tf.one_hot(counts - 1, positions, axis=0)[:, :, None]  # [S, B, 1]
        zeros = [tf.zeros([sentences, self.settings.cells])] * (2 * self.settings.layers)
        embedded = noise(self.source_embedding.apply(ids))
        states = self._read(self.encoder, embedded, zeros, tf.reduce_max(counts), noise)
        return Encoded(tuple(tf.reduce_sum(steps * last, axis=0) for steps in states), ())

    def stepper(self, context: Nest) -> Step:
        maps = [
            (each.recurrent.for_search(), each.projection.for_search()) for each in self.decoder
        ]

        def step(embedded: tf.Tensor, state: Nest) -> tuple[tf.Tensor, Nest]:
            advanced: list[tf.Tensor] = []
            for depth, (recurrent, project) in enumerate(maps):
                inputs = self._above(advanced[-2], embedded) if depth else embedded
                advanced += lstm(recurrent, state[2 * depth : 2 * depth + 2], project(inputs))
            return self._features(advanced), tuple(advanced)

        return step

    def force(
        self, embedded: tf.Tensor, length: tf.Tensor, encoded: Encoded, noise: Noise
    ) -> tf.Tensor:
        return self._features(self._read(self.decoder, embedded, encoded.state, length, noise))

    def _read(
        self, stack: list[Lstm], embedded: tf.Tensor, start: Nest, length: tf.Tensor, noise: Noise
    ) -> list[tf.Tensor]:
        """The flat state at every step, each [T, B, H]."""
        states: list[tf.Tensor] = []
        for depth, layer in enumerate(stack):
            inputs = self._above(noise(states[-2]), embedded) if depth else embedded
            first = start[2 * depth], start[2 * depth + 1]
            reads = [inputs, *first, *(weight.value for weight in layer.weights)]
            states += self._placement().run(
                depth, partial(layer.read, inputs, first, length), reads
            )
        return states

    def _above(self, hidden: tf.Tensor, embedded: tf.Tensor) -> tf.Tensor:
        """What an upper layer reads. After Graves (2013), the input feeds every layer."""
        return tf.concat([hidden, embedded], -1) if self.settings.skip_connections else hidden

    def _features(self, state: list[tf.Tensor]) -> tf.Tensor:
        """And every layer feeds the output."""
        return tf.concat(state[::2], -1) if self.settings.skip_connections else state[-2]

    def _placement(self) -> Placement:
        return Placement(local_devices() if self.settings.model_parallel else ())

    def _add_output(self, features: int, size: int, initializer: Any) -> None:
        if (count := self.settings.softmax_shards) == 1:
            return super()._add_output(features, size, initializer)
        self.shards = []
        for index, part in enumerate(
            np.array_split(initializer((features, size), "float32"), count, 1)
        ):
            with self._placement().on(self.settings.layers + index):
                start = keras.initializers.Constant(part)
                self.shards.append(self.add_weight(part.shape, start, name=f"output_{index}"))

    def _output(self) -> Matrix:
        if self.settings.softmax_shards == 1:
            return super()._output()
        return Matrix(tf.concat([shard.value for shard in self.shards], axis=1))

    def _cross_entropy(self, features: tf.Tensor, labels: tf.Tensor, smoothing: float) -> tf.Tensor:
        if self.settings.softmax_shards == 1:
            return super()._cross_entropy(features, labels, smoothing)
        bias = self.output_bias.value

        def of_shard(kernel: tf.Tensor, first: int) -> list[tf.Tensor]:
            logits = Matrix(kernel)(features) + bias[first : first + kernel.shape[1]]
            return shard_sums(logits, labels - first)

        sums: list[tf.Tensor] = []
        first = 0
        for part, shard in enumerate(self.shards, self.settings.layers):
            kernel = shard.value
            sums += self._placement().run(
                part, partial(of_shard, kernel, first), [features, kernel, bias]
            )
            first += shard.shape[1]
        return joined_cross_entropy(sums, first, smoothing)


def _uniform(limit: float) -> Any:
    # A function, because a Keras initializer that is used twice repeats its numbers.
    return lambda shape, dtype: keras.random.uniform(shape, -limit, limit, dtype)
