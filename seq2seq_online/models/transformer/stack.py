"""The layers of an encoder or a decoder.

Tokens travel as rows [N, E], those of a sentence together, so that each projection is one product.
B: sentences, Q and K: queries and keys, H: heads, D: their width.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from seq2seq_online.config.settings import TransformerSettings
from seq2seq_online.graph import dimensions, under_xla
from seq2seq_online.models.layers import LayerNorm, Linear, Noise, Part
from seq2seq_online.models.products import Map, batch_product, permuted, softmax
from seq2seq_online.models.transformer.adapters import Adapters
from seq2seq_online.models.transformer.positions import Distances, sines

_ACTIVATIONS: dict[str, Map] = {
    "relu": tf.nn.relu,
    "swish": lambda x: x * tf.sigmoid(x),
    "gelu": tf.nn.gelu,
    "gelu_tanh": functools.partial(tf.nn.gelu, approximate=True),
}


class Attended(NamedTuple):
    """What one layer's attention looks at. Each is [B, H, K, D]."""

    keys: tf.Tensor
    values: tf.Tensor


class Source(NamedTuple):
    """What a decoder needs of the encoder."""

    layers: list[Attended]
    padding: tf.Tensor  # [B, 1, 1, K]: 0, or IGNORED


class Earlier(NamedTuple):
    """What a step of the search attends to, beside its own tokens."""

    layers: list[Attended]
    position: tf.Tensor  # of the step's tokens
    places: tf.Tensor  # [B, 1, Q, K]: in each hypothesis, of those keys and then of the step's own


class Packing(NamedTuple):
    """Leaves a batch's padding out of all but attention, which needs rows of one length."""

    pack: Map = tf.identity  # [B·Q, ...] -> those of the real tokens
    unpack: Map = tf.identity  # and back, with a copy of some real token's for padding

    @classmethod
    def of(cls, is_real: tf.Tensor) -> "Packing":
        if under_xla() or is_real.shape[0] == 1:
            return cls()
        flat = tf.reshape(is_real, [-1])
        kept, back = tf.where(flat)[:, 0], tf.maximum(tf.cumsum(tf.cast(flat, tf.int32)) - 1, 0)
        return cls(lambda rows: tf.gather(rows, kept), lambda rows: tf.gather(rows, back))


class Pass(NamedTuple):
    rows: tf.Tensor  # [B·Q, E]
    seen: list[Attended]  # by each layer's self-attention: the earlier tokens, and these
    attention: list[tf.Tensor]  # each layer's to the source: [B, H, Q, K]


class Stack(Part):
    def __init__(self, settings: TransformerSettings, name: str) -> None:
        """`name` is "encoder" or "decoder"."""
        super().__init__(name=name)
        self.settings, self.is_decoder = settings, name == "decoder"
        self.depth = settings.decoder_layers if self.is_decoder else settings.encoder_layers
        width, heads = settings.embedding, settings.heads * settings.head_width
        shapes = {
            "self_in": (width, 3 * heads),
            "self_out": (heads, width),
            "wide_in": (width, settings.feed_forward * (1 + settings.gated)),
            "wide_out": (settings.feed_forward, width),
        }
        norms = ["self_norm", "wide_norm"]
        if self.is_decoder:
            shapes |= {"cross_query": (width, heads), "cross_source": (width, 2 * heads)}
            shapes["cross_out"] = (heads, width)
            norms.append("cross_norm")
        bias = "zeros" if settings.biases else None
        self.projections = [
            Linear(*shape, f"{name}_{layer}_{role}", bias=bias)
            for layer in range(self.depth)
            for role, shape in shapes.items()
        ]
        names = [f"{name}_{layer}_{role}" for layer in range(self.depth) for role in norms]
        names += [f"{name}_norm"] if settings.pre_norm else []
        epsilon, centres = settings.norm_epsilon, not settings.rms_norm
        self.norms = [LayerNorm(width, each, epsilon, centres) for each in names]
        self.distances = None
        if settings.positions == "relative":
            self.distances = Distances(settings, not self.is_decoder, f"{name}_distances")
        self.adapters: Adapters | None = None

    def bound(self) -> "BoundStack":
        """Reads the weights, which a search does once and not at each of its steps."""
        maps = {each.name: each.bound() for each in self.projections}
        if self.adapters:
            maps = self.adapters.added_to(maps)
        return BoundStack(self, maps | {each.name: each.bound() for each in self.norms})


class BoundStack:
    def __init__(self, stack: Stack, maps: dict[str, Map]) -> None:
        self._stack, self._maps, self._settings = stack, maps, stack.settings
        self._by_offset = stack.distances.by_offset() if stack.distances else None

    def source(self, rows: tf.Tensor, padding: tf.Tensor) -> Source:
        """From the encoder's `rows`."""
        sentences, _, _, length = dimensions(padding)
        layers = [
            Attended(*self._heads(self._map(layer, "cross_source")(rows), sentences, length, 2))
            for layer in range(self._stack.depth)
        ]
        return Source(layers, padding)

    def __call__(
        self,
        embedded: tf.Tensor,
        mask: tf.Tensor,
        noise: Noise,
        source: Source | None = None,
        earlier: Earlier | None = None,
        packing: Packing | None = None,
    ) -> Pass:
        """Reads Q tokens of each sentence, [B, Q, E]. `mask` is added to their attention's scores.

        They are a sequence from its start, or with `earlier`, the next of each of Q hypotheses.
        """
        sentences, length, width = dimensions(embedded)
        if earlier:
            positions, ahead = earlier.position[None], earlier.places - earlier.position
        else:
            positions = tf.range(length)
            ahead = (positions - positions[:, None])[None, None]
        if distances := self._stack.distances:
            mask += distances.biases(self._by_offset, ahead)
        else:
            embedded += sines(self._settings, positions)
        pack, unpack = packing or Packing()
        rows, seen, attention = pack(tf.reshape(embedded, [-1, width])), [], []

        def to_itself(layer: int, x: tf.Tensor) -> tf.Tensor:
            x = unpack(self._map(layer, "self_in")(x))
            queries, *own = self._heads(x, sentences, length, parts=3)
            if earlier:
                own = [tf.concat(both, 2) for both in zip(earlier.layers[layer], own, strict=True)]
            seen.append(Attended(*own))
            return self._map(layer, "self_out")(pack(self._attend(queries, seen[-1], mask)[0]))

        def to_source(layer: int, x: tf.Tensor) -> tf.Tensor:
            assert source is not None
            x = self._map(layer, "cross_query")(x)
            (queries,) = self._heads(x, sentences, length, parts=1)
            attended, weights = self._attend(queries, source.layers[layer], source.padding)
            attention.append(weights)
            return self._map(layer, "cross_out")(attended)

        for layer in range(self._stack.depth):
            rows = self._block(layer, "self_norm", to_itself, rows, noise)
            if source:
                rows = self._block(layer, "cross_norm", to_source, rows, noise)
            rows = self._block(layer, "wide_norm", self._feed_forward, rows, noise)
        if self._settings.pre_norm:
            rows = self._maps[f"{self._stack.name}_norm"](rows)
        return Pass(unpack(rows), seen, attention)

    def _map(self, layer: int, role: str) -> Map:
        return self._maps[f"{self._stack.name}_{layer}_{role}"]

    def _block(
        self,
        layer: int,
        norm_role: str,
        inner: Callable[[int, tf.Tensor], tf.Tensor],
        x: tf.Tensor,
        noise: Noise,
    ) -> tf.Tensor:
        norm = self._map(layer, norm_role)
        if self._settings.pre_norm:
            return x + noise(inner(layer, norm(x)))
        return norm(x + noise(inner(layer, x)))

    def _feed_forward(self, layer: int, x: tf.Tensor) -> tf.Tensor:
        activation, wide = _ACTIVATIONS[self._settings.activation], self._map(layer, "wide_in")(x)
        if self._settings.gated:
            gate, linear = tf.split(wide, 2, axis=1)
            return self._map(layer, "wide_out")(activation(gate) * linear)
        return self._map(layer, "wide_out")(activation(wide))

    def _heads(self, rows: tf.Tensor, sentences: Any, length: Any, parts: int) -> list[Any]:
        """[B·Q, parts·H·D] -> `parts` of [B, H, Q, D]."""
        shape = [sentences, length, parts, self._settings.heads, self._settings.head_width]
        return tf.unstack(permuted(tf.reshape(rows, shape), [2, 0, 3, 1, 4]), parts)

    def _attend(self, queries: tf.Tensor, to: Attended, mask: tf.Tensor) -> list[tf.Tensor]:
        """Rows [B·Q, H·D], and the weights [B, H, Q, K] that made them."""
        heads, width = self._settings.heads, self._settings.head_width
        scores = batch_product(queries, to.keys, transposed=True)
        if self._settings.scaled:
            scores *= width**-0.5
        weights = softmax(scores + mask)
        attended = permuted(batch_product(weights, to.values), [0, 2, 1, 3])
        return [tf.reshape(attended, [-1, heads * width]), weights]
