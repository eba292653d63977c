"""The attention BiGRU with a maxout readout (Bahdanau, Cho and Bengio, 2014).

The context c = Σ α_j h_j only ever meets a matrix, and W c = Σ α_j (W h_j). So each annotation is
multiplied once, and a decoder step only averages the results.
"""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from seq2seq_online.config.settings import AttentionSettings
from seq2seq_online.graph import Nest, dimensions
from seq2seq_online.models.base import Encoded, Seq2Seq, Step, lengths
from seq2seq_online.models.layers import LayerNorm, Linear, Noise, Part, no_noise, reverse
from seq2seq_online.models.products import IGNORED, Matrix, dot_last, softmax
from seq2seq_online.models.recurrent.fast_path import scan


class GruWeights(NamedTuple):
    gates: Matrix  # [U_r; U_z]
    candidate: Matrix  # U


def gru(weights: GruWeights, h: tf.Tensor, projected: tf.Tensor) -> tf.Tensor:
    """One transition. `projected` is the input's share, [W_r x; W_z x; W x] with the biases."""
    width = h.shape[-1]
    x_gates, x_candidate = tf.split(projected, [2 * width, width], axis=1)
    reset, update = tf.split(tf.sigmoid(x_gates + weights.gates(h)), 2, axis=1)
    candidate = tf.tanh(x_candidate + weights.candidate(reset * h))
    return h + update * (candidate - h)


class Gru(Part):
    def __init__(self, inputs: int, width: int, name: str) -> None:
        super().__init__(name=name)
        self.width = width
        self.projection = Linear(inputs, 3 * width, f"{name}_projection", bias="zeros")
        self.gates = Linear(width, 2 * width, f"{name}_gates", _orthogonal_blocks)
        self.candidate = Linear(width, width, f"{name}_candidate", _orthogonal_blocks)

    def recurrent(self) -> GruWeights:
        return GruWeights(self.gates.matrix(), self.candidate.matrix())

    def read(self, inputs: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
        """[T, B, I] -> the states [T, B, H], from a state of zeros."""
        start = tf.zeros([dimensions(inputs)[1], self.width])
        projected = self.projection.apply(inputs)
        states, _ = scan(
            lambda *arguments: (gru(*arguments), ()), self.recurrent(), start, projected, length
        )
        return states


class DecoderWeights(NamedTuple):
    """What a decoder step applies. A: alignment, H: decoder and M: maxout width."""

    before_attention: GruWeights | None  # the conditional GRU's first transition
    query: Matrix  # W
    keys: tf.Tensor  # U h_j: [B, 1, S, A]
    energy: tf.Tensor  # v: [B, A]; XLA is slow to sum its gradient over sentences in a loop
    padding: tf.Tensor  # [B, 1, S]: 0, or IGNORED
    to_gru: Matrix  # the annotations' share in the GRU's input: [B, S, 3H]
    to_readout: Matrix  # and in the maxout's: [B, S, 2M]
    after_attention: GruWeights


def attend(weights: DecoderWeights, state: tf.Tensor) -> tf.Tensor:
    """α = softmax_j(v · tanh(W s + U h_j)): [R, H] -> [R, S]."""
    sentences, _, positions, width = dimensions(weights.keys)
    query = tf.reshape(weights.query(state), [sentences, -1, 1, width])
    energies = dot_last(tf.tanh(query + weights.keys), weights.energy)
    return softmax(tf.reshape(energies + weights.padding, [-1, positions]))


def transition(weights: DecoderWeights, state: tf.Tensor, projected: tf.Tensor) -> Nest:
    """The next state, and (the context's share in the readout, the attention)."""
    if weights.before_attention:
        state = gru(weights.before_attention, state, projected)
    alignment = attend(weights, state)
    context = weights.to_gru(alignment)
    inputs = context if weights.before_attention else projected + context
    return gru(weights.after_attention, state, inputs), (weights.to_readout(alignment), alignment)


def _without_attention(*arguments: Nest) -> Nest:
    """For training, whose loop need not collect it."""
    state, (attended, _) = transition(*arguments)
    return state, attended


class AttentionModel(Seq2Seq):
    settings: AttentionSettings
    attends = True

    def __init__(self, settings: AttentionSettings, source_size: int, target_size: int) -> None:
        embedding, decoder, linear = settings.embedding, settings.decoder, 2 * settings.maxout
        annotation = 2 * settings.encoder
        # Tables are drawn at the scale that a softmax wants, and inputs scaled up to variance 1.
        scale = 1.0 if settings.paper_init else embedding**0.5
        super().__init__(
            settings, source_size, target_size, settings.maxout, _normal(embedding**-0.5), scale
        )
        self.forward_gru = Gru(embedding, settings.encoder, "forward_gru")
        self.backward_gru = Gru(embedding, settings.encoder, "backward_gru")
        summary = annotation if settings.mean_start else settings.encoder
        self.start = Linear(summary, decoder, "start", bias="zeros")
        self.query = Linear(decoder, settings.alignment, "query")
        self.keys = Linear(annotation, settings.alignment, "keys", bias="zeros")
        self.energy = self.add_weight(
            (settings.alignment,), _normal(settings.alignment**-0.5), name="energy"
        )
        self.decoder_gru = Gru(embedding, decoder, "decoder_gru")
        if settings.conditional:
            self.context_gru = Gru(annotation, decoder, "context_gru")
        else:
            self.context_projection = Linear(annotation, 3 * decoder, "context_projection")
        self.readout_state = Linear(decoder, linear, "readout_state", bias="zeros")
        self.readout_embedding = Linear(embedding, linear, "readout_embedding")
        self.readout_context = Linear(annotation, linear, "readout_context")
        if settings.layer_norm:
            self.annotation_norm = LayerNorm(annotation, "annotation_norm")
            self.readout_norm = LayerNorm(settings.maxout, "readout_norm")
        if settings.paper_init:
            self._draw_as_published()

    def encode(self, source: tf.Tensor, noise: Noise = no_noise) -> Encoded:
        counts = lengths(source)
        longest = tf.reduce_max(counts)
        embedded = noise(self.source_embedding.apply(tf.transpose(source)))  # [S, B, E]
        forward = self.forward_gru.read(embedded, longest)
        backward = reverse(self.backward_gru.read(reverse(embedded, counts), longest), counts)
        annotations = tf.transpose(tf.concat([forward, backward], -1), [1, 0, 2])  # [B, S, C]
        if self.settings.layer_norm:
            annotations = self.annotation_norm.bound()(annotations)
        annotations = noise(annotations)

        real = tf.sequence_mask(counts, dimensions(source)[1], tf.float32)  # [B, S]
        if self.settings.mean_start:
            total = tf.reduce_sum(annotations * real[:, :, None], axis=1)
            summary = total / tf.reduce_sum(real, axis=1, keepdims=True)
        else:
            summary = backward[0]
        state = tf.tanh(self.start.apply(summary))
        return Encoded((state,), self._decoder_weights(annotations, real))

    def context_of(self, sentences: tf.Tensor, context: Nest) -> Nest:
        return context._replace(
            keys=tf.gather(context.keys, sentences),
            energy=tf.gather(context.energy, sentences),
            padding=tf.gather(context.padding, sentences),
            to_gru=Matrix(tf.gather(context.to_gru.value, sentences)),
            to_readout=Matrix(tf.gather(context.to_readout.value, sentences)),
        )

    def aligning_stepper(self, context: Nest) -> Step:
        weights = tf.nest.map_structure(
            lambda leaf: leaf.for_search() if isinstance(leaf, Matrix) else leaf, context
        )
        layers = (self.decoder_gru.projection, self.readout_state, self.readout_embedding)
        project, from_state, from_embedding = (layer.for_search() for layer in layers)

        def step(embedded: tf.Tensor, state: Nest) -> tuple[Nest, Nest]:
            hidden, (attended, alignment) = transition(weights, state[0], project(embedded))
            features = self._maxout(from_state(hidden) + from_embedding(embedded) + attended)
            return (features, alignment), (hidden,)

        return step

    def force(
        self, embedded: tf.Tensor, length: tf.Tensor, encoded: Encoded, noise: Noise
    ) -> tf.Tensor:
        projected = self.decoder_gru.projection.apply(embedded)
        (state,), context = encoded
        hidden, attended = scan(_without_attention, context, state, projected, length)
        return self._read_out(hidden, embedded, attended)

    def force_aligned(
        self, embedded: tf.Tensor, length: tf.Tensor, encoded: Encoded
    ) -> tuple[tf.Tensor, tf.Tensor]:
        (state,), context = encoded
        projected = self.decoder_gru.projection.apply(embedded)
        hidden, (attended, alignments) = scan(transition, context, state, projected, length)
        return self._read_out(hidden, embedded, attended), alignments

    def alignments(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """α for ids [B, S] and [B, T], as [B, T, S]."""
        return self._aligned_logits(source, target)[1]

    def _read_out(self, hidden: tf.Tensor, embedded: tf.Tensor, attended: tf.Tensor) -> tf.Tensor:
        linear = self.readout_state.apply(hidden) + self.readout_embedding.apply(embedded)
        return self._maxout(linear + attended)

    def _draw_as_published(self) -> None:
        """Appendix B.1 of the paper. Recurrent matrices stay orthogonal, and biases 0."""
        for weight in self.weights:
            layer = weight.path.partition("/")[0]
            if len(weight.shape) == 2 and not layer.endswith(("_gates", "_candidate")):
                deviation = 0.001 if layer in ("query", "keys") else 0.01
                weight.assign(_normal(deviation)(weight.shape, "float32"))
        self.energy.assign(tf.zeros(self.energy.shape))

    def _decoder_weights(self, annotations: tf.Tensor, real: tf.Tensor) -> DecoderWeights:
        if self.settings.conditional:
            before, after = self.decoder_gru.recurrent(), self.context_gru.recurrent()
            to_gru = self.context_gru.projection  # α sums to 1, so its bias comes through whole
        else:
            before, after = None, self.decoder_gru.recurrent()
            to_gru = self.context_projection
        return DecoderWeights(
            before_attention=before,
            query=self.query.matrix(),
            keys=tf.expand_dims(self.keys.apply(annotations), 1),
            energy=tf.tile(self.energy.value[None], [dimensions(real)[0], 1]),
            padding=tf.expand_dims((1 - real) * IGNORED, 1),
            to_gru=Matrix(to_gru.apply(annotations)),
            to_readout=Matrix(self.readout_context.apply(annotations)),
            after_attention=after,
        )

    def _maxout(self, linear: tf.Tensor) -> tf.Tensor:
        features = tf.maximum(*tf.split(linear, 2, axis=-1))
        return self.readout_norm.bound()(features) if self.settings.layer_norm else features


def _normal(deviation: float) -> Any:
    return lambda shape, dtype: keras.random.normal(shape, stddev=deviation, dtype=dtype)


def _orthogonal_blocks(shape: tuple[int, int], dtype: str) -> tf.Tensor:
    """Square orthogonal matrices, side by side, one for each gate."""
    width, columns = shape
    blocks = [
        keras.initializers.Orthogonal()((width, width), dtype) for _ in range(columns // width)
    ]
    return tf.concat(blocks, axis=1)
