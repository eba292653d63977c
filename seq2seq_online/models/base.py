"""The interface between an architecture and all that trains, searches or updates it.

B: sentences, S and T: source and target length, V: target vocabulary. R: rows, that is B times
the hypotheses of each sentence, which stand together. Ids end with END and are padded with PAD.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from seq2seq_online.config.settings import AdapterSettings, ModelSettings
from seq2seq_online.graph import Nest, dimensions
from seq2seq_online.models.layers import Embedding, Noise, no_noise
from seq2seq_online.models.products import Matrix, as_rows, permuted, with_bias
from seq2seq_online.models.softmax import cross_entropy
from seq2seq_online.text.subwords import PAD, START

Step = Callable[[tf.Tensor, Nest], tuple[tf.Tensor, Nest]]  # (input, state) -> (output, state)


class Encoded(NamedTuple):
    state: tuple[tf.Tensor, ...]  # each [B, H]: the sentence as a vector
    context: Nest  # whatever else its steps need, the same for all of a sentence's hypotheses


class Reading(NamedTuple):
    """What a model makes of a target that is already known."""

    guess: tf.Tensor  # [B, T]: the token that it thought likeliest
    surprise: tf.Tensor  # [B, T]: −log p of the true one
    attention: tf.Tensor  # [B, T, S], or zeros

    @classmethod
    def of(cls, log_probs: tf.Tensor, attention: tf.Tensor, target: tf.Tensor) -> "Reading":
        """From what `predict_along` gives for the ids `target`."""
        guess = tf.argmax(log_probs, axis=-1, output_type=tf.int32)
        return cls(guess, -tf.gather(log_probs, target, batch_dims=2), attention)


class Begun(NamedTuple):
    """Sentences that have been encoded, and the ways to decode them.

    Both ways give (log-probabilities, the attention to the source or zeros), and a new state.
    """

    state: Nest  # before the first token: tensors [B, ...]
    # For some of the sentences, [A], a step from their hypotheses' previous ids [R] to ([R, V],
    # [R, S]). A search asks for a new one whenever it leaves finished sentences behind.
    step_for: Callable[[tf.Tensor], Step]
    # As many steps from `state` as the known ids [B, T] take, at once: ([B, T, V], [B, T, S]).
    along: Callable[[tf.Tensor], tuple[Nest, Nest]]


class Seq2Seq(keras.Model):
    """Owns the embeddings and the softmax. An architecture adds `encode`, `stepper` and `force`.

    One that attends gives `aligning_stepper` in the place of `stepper`.
    examples/new_architecture.py has a whole small one.
    """

    attends = False  # whether it has an `aligning_stepper` and a `force_aligned` of its own
    has_frozen_base = False  # whether its export learns in parts that `freeze_base` adds
    search_compiles = True  # whether XLA can compile its steps

    def __init__(
        self,
        settings: ModelSettings,
        source_size: int,
        target_size: int,
        features: int,
        initializer: Any,
        embedding_scale: float = 1.0,
        by_column: bool = False,
    ) -> None:
        """`by_column` keeps a tied table as the softmax reads it, for a large vocabulary."""
        super().__init__(name=settings.architecture)
        self.settings, self._feature_count = settings, features

        def embedding(size: int, name: str) -> Embedding:
            columns = by_column and settings.tied_embeddings
            return Embedding(size, settings.embedding, name, initializer, embedding_scale, columns)

        self.target_embedding = embedding(target_size, "target_embedding")
        self.tied = settings.tied_embeddings
        if self.tied:
            self.source_embedding = self.target_embedding
        else:
            self.source_embedding = embedding(source_size, "source_embedding")
            self._add_output(features, target_size, initializer)
        self.output_bias = self.add_weight((target_size,), "zeros", name="output_bias")
        self.built = True

    def encode(self, source: tf.Tensor, noise: Noise = no_noise) -> Encoded:
        """Reads source ids [B, S]."""
        raise NotImplementedError

    def first_state(self, encoded: Encoded) -> Nest:
        """What `stepper` starts from: tensors [B, ...]."""
        return encoded.state

    def stepper(self, context: Nest) -> Step:
        """A decoder step from the previous tokens [R, E], to features [R, F] and a new state."""
        raise NotImplementedError

    def aligning_stepper(self, context: Nest) -> Step:
        """As `stepper`, with (features, the attention [R, S] or None) as its output."""
        advance = self.stepper(context)

        def step(embedded: tf.Tensor, state: Nest) -> tuple[Nest, Nest]:
            features, state = advance(embedded, state)
            return (features, None), state

        return step

    def force(
        self, embedded: tf.Tensor, length: tf.Tensor, encoded: Encoded, noise: Noise
    ) -> tf.Tensor:
        """Those steps over the first `length` of known tokens [T, B, E], to features [T, B, F]."""
        raise NotImplementedError

    def force_aligned(
        self, embedded: tf.Tensor, length: tf.Tensor, encoded: Encoded
    ) -> tuple[tf.Tensor, tf.Tensor | None]:
        """`force` without noise, and the attention [T, B, S] or None."""
        return self.force(embedded, length, encoded, no_noise), None

    def context_of(self, sentences: tf.Tensor, context: Nest) -> Nest | None:
        """The `context` of some `sentences` [A]. With None, they are encoded again to get it."""
        return None if tf.nest.flatten(context) else context

    def begin(self, source: tf.Tensor) -> Begun:
        encoded, positions = self.encode(source), dimensions(source)[1]
        logits = with_bias(self._output().for_search(), self._output_bias())

        def step_for(sentences: tf.Tensor) -> Step:
            context = self.context_of(sentences, encoded.context)
            if context is None:
                context = self.encode(tf.gather(source, sentences)).context
            advance = self.aligning_stepper(context)

            def step(previous: tf.Tensor, state: Nest) -> tuple[Nest, Nest]:
                (features, alignment), state = advance(self.target_embedding.apply(previous), state)
                if alignment is None:
                    alignment = tf.zeros([*dimensions(previous), positions])
                return (tf.nn.log_softmax(logits(features)), alignment), state

            return step

        def along(target: tf.Tensor) -> tuple[Nest, Nest]:
            embedded = self._previous(tf.transpose(target))
            (features, alignment), state = self._advance_along(embedded, encoded)
            log_probs = tf.nn.log_softmax(logits(as_rows(permuted(features, [1, 0, 2]))))
            return (by_token(log_probs, target), _by_sentence(alignment, source, target)), state

        return Begun(self.first_state(encoded), step_for, along)

    def predict_along(self, source: tf.Tensor, target: tf.Tensor) -> list[tf.Tensor]:
        """Log-probabilities [B, T, V] for each place in `target`, and the attention [B, T, S]."""
        logits, attention = self._aligned_logits(source, target)
        return [tf.nn.log_softmax(logits), attention]

    def read_along(self, source: tf.Tensor, target: tf.Tensor) -> Reading:
        """Its `surprise` has a gradient, so an update needs no other pass."""
        logits, attention = self._aligned_logits(source, target)
        surprise = cross_entropy(as_rows(logits), tf.reshape(target, [-1]), smoothing=0.0)
        guess = tf.argmax(logits, axis=2, output_type=tf.int32)
        return Reading(guess, tf.reshape(surprise, dimensions(target)), attention)

    def token_losses(
        self,
        source: tf.Tensor,
        target: tf.Tensor,
        noise: Noise = no_noise,
        smoothing: float = 0.0,
    ) -> tf.Tensor:
        """The cross-entropy of each target id, [B, T], and 0 at padding."""
        labels, features = tf.transpose(target), self._features_along(source, target, noise)
        losses = self._cross_entropy(features, tf.reshape(labels, [-1]), smoothing)
        losses = tf.transpose(tf.reshape(losses, dimensions(labels)))
        return tf.where(tf.equal(target, PAD), 0.0, losses)

    def logits(self, source: tf.Tensor, target: tf.Tensor, noise: Noise = no_noise) -> tf.Tensor:
        """[B, T, V]: before the softmax, for each target id given those before it."""
        logits = self._logits(self._features_along(source, target, noise))
        sentences, length = dimensions(target)
        return tf.transpose(tf.reshape(logits, [length, sentences, logits.shape[-1]]), [1, 0, 2])

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor], noise: Noise = no_noise) -> tf.Tensor:
        """log p(target | source), [B], for `inputs` = (source, target)."""
        return -tf.reduce_sum(self.token_losses(*inputs, noise), axis=1)

    def named_variables(self) -> dict[str, tf.Variable]:
        """Each weight, under the path by which checkpoints know it."""
        return {weight.path: weight.value for weight in self.weights}

    def learnable_variables(self) -> dict[str, tf.Variable]:
        """Those of `named_variables` that a gradient step moves."""
        return {weight.path: weight.value for weight in self.trainable_weights}

    def freeze_base(self, settings: AdapterSettings | None) -> None:
        """Where it `has_frozen_base`, makes new and small weights, if any, the only learnable."""

    def count_params_with(self, source_size: int, target_size: int) -> int:
        """The count of parameters, were the vocabularies of these sizes."""
        sources, width = self.source_embedding.size, self.settings.embedding
        targets = self.output_bias.shape[0]
        per_source, per_target = (0, width) if self.tied else (width, width + self._feature_count)
        more = (source_size - sources) * per_source + (target_size - targets) * (per_target + 1)
        return self.count_params() + more

    def lookup_tables(self) -> set[str]:
        """The weights of which a sentence touches only its own words' rows."""
        tables = (self.source_embedding.table, self.target_embedding.table)
        return set() if self.tied else {table.path for table in tables}

    def compact(self, gradients: Sequence[Any]) -> list[tuple[tf.Tensor, ...]]:
        """Each weight's gradient as (values, rows) for a lookup table, and otherwise (values,)."""
        tables = self.lookup_tables()
        return [
            (each.values, each.indices) if name in tables else (tf.convert_to_tensor(each),)
            for name, each in zip(self.learnable_variables(), gradients, strict=True)
        ]

    def using(self, values: Sequence[tf.Tensor]) -> keras.StatelessScope:
        """A scope in which `values` stand for the `learnable_variables`, in their order."""
        return keras.StatelessScope(list(zip(self.trainable_weights, values, strict=True)))

    def _previous(self, labels: tf.Tensor) -> tf.Tensor:
        """[T, B] ids -> [T, B, E]: the embedding of the token before each."""
        before = tf.pad(labels[:-1], [[1, 0], [0, 0]], constant_values=START)
        return self.target_embedding.apply(before)

    def _features_along(self, source: tf.Tensor, target: tf.Tensor, noise: Noise) -> tf.Tensor:
        """[T·B, F]: what the softmax reads at each target id."""
        embedded = noise(self._previous(tf.transpose(target)))
        length = tf.reduce_max(lengths(target))
        return as_rows(noise(self.force(embedded, length, self.encode(source, noise), noise)))

    def _aligned_logits(self, source: tf.Tensor, target: tf.Tensor) -> list[tf.Tensor]:
        """[B, T, V], and the attention [B, T, S]."""
        embedded, length = self._previous(tf.transpose(target)), tf.reduce_max(lengths(target))
        features, attention = self.force_aligned(embedded, length, self.encode(source))
        logits = self._logits(as_rows(permuted(features, [1, 0, 2])))
        return [by_token(logits, target), _by_sentence(attention, source, target)]

    def _advance_along(self, embedded: tf.Tensor, encoded: Encoded) -> tuple[Nest, Nest]:
        """Steps over tokens [T, B, E]: (features [T, B, F], attention or None), and the state."""
        advance = self.aligning_stepper(encoded.context)

        def step(t: tf.Tensor, before: Nest, stacks: Nest) -> Nest:
            outputs, after = advance(tf.gather(embedded, t), before)
            tf.nest.map_structure(lambda new, old: new.set_shape(old.shape), after, before)
            return t + 1, after, [s.write(t, x) for s, x in zip(stacks, outputs, strict=False)]

        length = tf.shape(embedded)[0]
        shapes = [[None, self._feature_count]] + [[None, None]] * self.attends
        stacks = [tf.TensorArray(tf.float32, length, element_shape=shape) for shape in shapes]
        start = (0, self.first_state(encoded), stacks)
        _, state, stacks = tf.while_loop(lambda t, *_: t < length, step, start)
        return (stacks[0].stack(), stacks[1].stack() if self.attends else None), state

    def _logits(self, features: tf.Tensor) -> tf.Tensor:
        return with_bias(self._output(), self._output_bias())(features)

    def _cross_entropy(self, features: tf.Tensor, labels: tf.Tensor, smoothing: float) -> tf.Tensor:
        return cross_entropy(self._logits(features), labels, smoothing)

    def _add_output(self, features: int, size: int, initializer: Any) -> None:
        self.output_kernel = self.add_weight((features, size), initializer, name="output")

    def _output_bias(self) -> tf.Tensor:
        return self.output_bias.value

    def _output(self) -> Matrix:
        if self.tied:
            embedding = self.target_embedding
            return Matrix(embedding.table.value, transposed=not embedding.by_column)
        return Matrix(self.output_kernel.value)


def without_alignment(aligning: Step) -> Step:
    def step(inputs: tf.Tensor, state: Nest) -> tuple[tf.Tensor, Nest]:
        (output, _), state = aligning(inputs, state)
        return output, state

    return step


def _by_sentence(attention: tf.Tensor | None, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """[T, B, S] or None -> [B, T, S]."""
    if attention is None:
        return tf.zeros([*dimensions(target), dimensions(source)[1]])
    return permuted(attention, [1, 0, 2])


def lengths(ids: tf.Tensor) -> tf.Tensor:
    """[B, L] ids -> [B] counts of those that are not padding."""
    return tf.reduce_sum(tf.cast(tf.not_equal(ids, PAD), tf.int32), axis=1)


def by_token(rows: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """[B·T, V] -> [B, T, V]."""
    return tf.reshape(rows, [*dimensions(target), rows.shape[1]])


def shifted(target: tf.Tensor) -> tf.Tensor:
    """[B, T]: the id before each."""
    return tf.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=START)
