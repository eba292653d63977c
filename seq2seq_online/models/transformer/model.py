"""The Transformer (Vaswani et al., 2017), with the variants that Marian and T5 need.

B: sentences, R: their hypotheses, S and T: source and target length, E: embedding.
"""

from typing import NamedTuple

import keras
import tensorflow as tf

from seq2seq_online.config.settings import AdapterSettings, TransformerSettings
from seq2seq_online.graph import Nest, dimensions
from seq2seq_online.models.base import Encoded, Reading, Seq2Seq, Step, by_token
from seq2seq_online.models.history import ABSENT, History
from seq2seq_online.models.layers import Noise, no_noise
from seq2seq_online.models.products import IGNORED, permuted
from seq2seq_online.models.transformer.adapters import Adapters
from seq2seq_online.models.transformer.stack import (
    Attended,
    BoundStack,
    Earlier,
    Packing,
    Pass,
    Source,
    Stack,
)
from seq2seq_online.text.subwords import PAD


class _Context(NamedTuple):
    decoder: BoundStack
    source: Source


class Transformer(Seq2Seq):
    settings: TransformerSettings
    attends = True
    has_frozen_base = True
    search_compiles = False  # its state grows at each step

    def __init__(self, settings: TransformerSettings, source_size: int, target_size: int) -> None:
        width = settings.embedding
        super().__init__(
            settings,
            source_size,
            target_size,
            features=width,
            initializer=keras.initializers.RandomNormal(stddev=width**-0.5),
            embedding_scale=width**0.5 if settings.scaled else 1.0,
            by_column=True,
        )
        self.encoder, self.decoder = Stack(settings, "encoder"), Stack(settings, "decoder")
        self.output_shift, self._shift_gain = None, 0.0

    def freeze_base(self, settings: AdapterSettings | None) -> None:
        for weight in self.weights:
            weight.trainable = False
        for stack in (self.encoder, self.decoder):
            if settings and (rank := settings.adapter_rank):
                stack.adapters = Adapters(stack.projections, rank, f"{stack.name}_adapters")
            for projection in stack.projections:
                projection.freeze()
        if settings and settings.bias_gain:
            self._shift_gain = settings.bias_gain
            self.output_shift = self.add_weight(self.output_bias.shape, "zeros", name="shift")

    def encode(self, source: tf.Tensor, noise: Noise = no_noise) -> Encoded:
        """Its `state` is the mean of the encoder's outputs."""
        real = tf.cast(tf.not_equal(source, PAD), tf.float32)
        padding = ((1 - real) * IGNORED)[:, None, None]
        embedded = noise(self.source_embedding.apply(source))
        rows = self.encoder.bound()(embedded, padding, noise, packing=Packing.of(real > 0)).rows
        outputs = tf.reshape(rows, dimensions(embedded))
        total = tf.reduce_sum(outputs * real[:, :, None], axis=1)
        decoder = self.decoder.bound()
        return Encoded(
            state=(total / tf.reduce_sum(real, axis=1, keepdims=True),),
            context=_Context(decoder, decoder.source(rows, padding)),
        )

    def first_state(self, encoded: Encoded) -> Nest:
        """Each layer's keys and values of the tokens so far, of which there are none."""
        sentences, settings = dimensions(encoded.state[0])[0], self.settings
        empty = tf.zeros([sentences, settings.heads, 0, settings.head_width])
        return self._history(
            tf.zeros([sentences, 0], tf.int32), [Attended(empty, empty)] * settings.decoder_layers
        )

    def context_of(self, sentences: tf.Tensor, context: Nest) -> Nest:
        source = tf.nest.map_structure(lambda x: tf.gather(x, sentences), context.source)
        return context._replace(source=source)

    def aligning_stepper(self, context: Nest) -> Step:
        sentences = dimensions(context.source.padding)[0]

        def step(embedded: tf.Tensor, history: History) -> tuple[Nest, Nest]:
            rows, width = dimensions(embedded)
            each = rows // sentences
            position = tf.maximum(tf.reduce_max(history.places), ABSENT) + 1
            is_own = tf.equal(tf.range(rows)[:, None] % each, tf.range(each))
            places = tf.concat([history.places, tf.where(is_own, position, ABSENT)], axis=1)
            by_sentence = tf.reshape(places, [sentences, 1, each, -1])
            read = context.decoder(
                tf.reshape(embedded, [sentences, each, width]),
                tf.where(by_sentence > ABSENT, 0.0, IGNORED),
                no_noise,
                context.source,
                Earlier(history.entries, position, by_sentence),
            )
            alignment = tf.reshape(self._alignment(read), [rows, -1])
            return (read.rows, alignment), History(places, read.seen)

        return step

    def force(
        self, embedded: tf.Tensor, length: tf.Tensor, encoded: Encoded, noise: Noise
    ) -> tf.Tensor:
        by_sentence = tf.transpose(embedded, [1, 0, 2])
        rows = self._decode(by_sentence, encoded, noise).rows
        return tf.transpose(tf.reshape(rows, dimensions(by_sentence)), [1, 0, 2])

    def read_along(self, source: tf.Tensor, target: tf.Tensor) -> Reading:
        log_probs, alignment = self.predict_along(source, target)
        return Reading.of(log_probs, alignment, target)

    def alignments(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """The aligning head's attention for ids [B, S] and [B, T], as [B, T, S]."""
        return self.predict_along(source, target)[1]

    def predict_along(
        self, source: tf.Tensor, target: tf.Tensor, noise: Noise = no_noise
    ) -> list[tf.Tensor]:
        """Log-probabilities [B, T, V] for each place in `target`, and the alignment [B, T, S]."""
        read = self._read(source, target, noise)
        log_probs = tf.nn.log_softmax(self._logits(noise(read.rows)))
        return [by_token(log_probs, target), self._alignment(read)]

    def _advance_along(self, embedded: tf.Tensor, encoded: Encoded) -> tuple[Nest, Nest]:
        by_sentence = permuted(embedded, [1, 0, 2])
        sentences, length, _ = shape = dimensions(by_sentence)
        read = self._decode(by_sentence, encoded, no_noise)
        outputs = tf.reshape(read.rows, shape), self._alignment(read)
        history = self._history(tf.tile(tf.range(length)[None], [sentences, 1]), read.seen)
        return tuple(permuted(each, [1, 0, 2]) for each in outputs), history

    def _history(self, places: tf.Tensor, layers: list[Attended]) -> History:
        """With shapes that let a loop add entries."""

        def growing(x: tf.Tensor, shape: list[int | None]) -> tf.Tensor:
            return tf.raw_ops.PlaceholderWithDefault(input=x, shape=shape)

        shape = [None, self.settings.heads, None, self.settings.head_width]
        entries = tf.nest.map_structure(lambda x: growing(x, shape), layers)
        return History(growing(places, [None, None]), entries)

    def _read(self, source: tf.Tensor, target: tf.Tensor, noise: Noise) -> Pass:
        embedded = noise(tf.transpose(self._previous(tf.transpose(target)), [1, 0, 2]))
        return self._decode(embedded, self.encode(source, noise), noise)

    def _decode(self, embedded: tf.Tensor, encoded: Encoded, noise: Noise) -> Pass:
        places = tf.range(dimensions(embedded)[1])
        future = tf.where(places > places[:, None], IGNORED, 0.0)
        return encoded.context.decoder(embedded, future, noise, encoded.context.source)

    def _alignment(self, read: Pass) -> tf.Tensor:
        return read.attention[self.settings.aligning_layer][:, self.settings.aligning_head]

    def _output_bias(self) -> tf.Tensor:
        if self.output_shift is None:
            return self.output_bias.value
        return self.output_bias.value + self._shift_gain * self.output_shift.value
