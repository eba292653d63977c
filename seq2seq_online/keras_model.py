"""A network with its vocabulary, as a Keras model of text. B: pairs, N: their sentences."""

import base64
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any, Self

import keras
import tensorflow as tf

from seq2seq_online.batching import batches_by_length
from seq2seq_online.config.settings import DEFAULT_BEAM, DecodingSettings, Recipe
from seq2seq_online.decoding.decoder import Decoder
from seq2seq_online.errors import ConfigError, ModelError, warn_if_cut
from seq2seq_online.models import Seq2Seq, build_network, on_one_device
from seq2seq_online.models.base import lengths
from seq2seq_online.models.layers import Dropout, Noise, no_noise
from seq2seq_online.models.products import products_in
from seq2seq_online.runs.loading import load_weights, read_vocabularies
from seq2seq_online.runs.run import Run
from seq2seq_online.text.codec import Codec
from seq2seq_online.text.subwords import PAD

FORMAT_VERSION = 2  # of its config, and so of a `.keras` file
_STILL_TRUE = {"run", "pretrained"}  # of an origin, after `fit`


@keras.saving.register_keras_serializable("seq2seq_online")
class TranslationModel(keras.Model):
    """Learns from batches of (source, target) strings, and translates strings.

    `build_model` and `load_model` are the usual ways to get one. Calling it on a batch gives
    log p(target | source) for each pair. Under a mixed-precision policy, matrix products take the
    policy's type, and all else stays in float32.
    """

    def __init__(
        self,
        recipe: Recipe,
        languages: Sequence[str],
        vocabularies: tuple[bytes, bytes],
        origin: dict[str, Any] | None = None,
        name: str = "translation_model",
        **keras_arguments: Any,
    ) -> None:
        super().__init__(name=name, **keras_arguments)
        self._text = _Text(recipe, languages, vocabularies)
        self.origin = origin or {}
        self.network = build_network(recipe.model, self.codec.source.size, self.codec.target.size)
        self.network.trainable = self.trainable
        self.supports_jit = False  # XLA has no strings
        self.built = True

    @classmethod
    def for_run(cls, run: Run) -> Self:
        """With the run's recipe and vocabularies, and fresh weights."""
        return cls(run.recipe, run.languages, read_vocabularies(run))

    @classmethod
    def from_run(cls, run: Run, best: bool = False) -> Self:
        """With the run's newest weights, or those that had the `best` dev BLEU."""
        run.check_trained(best)
        model = cls.for_run(run)
        load_weights(model.network, run, best)
        model.origin = run.origin(best)
        return model

    @property
    def recipe(self) -> Recipe:
        return self._text.recipe

    @property
    def languages(self) -> tuple[str, str]:
        return self._text.languages

    @property
    def vocabularies(self) -> tuple[bytes, bytes]:
        return self._text.vocabularies

    @property
    def codec(self) -> Codec:
        return self._text.codec

    @property
    def origin(self) -> dict[str, Any]:
        """The run or pretrained model that these weights are from, for an export to record."""
        return self._text.origin

    @origin.setter
    def origin(self, value: dict[str, Any]) -> None:
        self._text.origin = dict(value)

    def translate(self, sources: Iterable[str], beam_size: int = DEFAULT_BEAM) -> list[str]:
        """The best translation of each source, as its export would give it before any edit."""
        if not 1 <= beam_size <= (most := DecodingSettings().max_beam_size):
            raise ConfigError(f"The beam size must be between 1 and {most}, not {beam_size!r}.")
        search = self._graphs().search
        rows = _in_batches(lambda texts: search(texts, beam_size), beam_size, sources)
        warn_if_cut([cut for _, cut in rows])
        return [text.decode() for text, _ in rows]

    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[tuple[float, int]]:
        """For each pair, log p(target | source) and the count of its tokens."""
        return _in_batches(self._graphs().score, DEFAULT_BEAM, sources, targets)

    def plain_network(self) -> Seq2Seq:
        """A copy with ordinary variables on one device, whatever this one was built under."""
        sizes = self.codec.source.size, self.codec.target.size
        network = build_network(on_one_device(self.recipe.model), *sizes)
        for ours, theirs in zip(network.weights, self.network.weights, strict=True):
            ours.assign(theirs.numpy())  # one at a time: a pretrained model is large
        return network

    def call(self, inputs: Sequence[tf.Tensor], training: bool = False) -> tf.Tensor:
        """log p(target | source), [B], for (sources, targets). `training` adds dropout."""
        source, target = _pair(inputs)
        *ids, owners = self.codec.pair_ids(source, target)
        with products_in(tf.as_dtype(self.compute_dtype)):
            log_probs = self.network(tuple(ids), noise=self._noise(training))
        return tf.math.unsorted_segment_sum(log_probs, owners, tf.size(source))

    def train_step(self, data: Sequence[tf.Tensor]) -> dict[str, tf.Tensor]:
        weights = self.trainable_weights
        with products_in(tf.as_dtype(self.compute_dtype)):
            with tf.GradientTape() as tape:
                loss = self.optimizer.scale_loss(self._measure(data, training=True))
            gradients = tape.gradient(loss, weights, unconnected_gradients="zero")
        # Keras's clipping and its optimisers are wrong on slices that repeat a row.
        self.optimizer.apply([tf.convert_to_tensor(each) for each in gradients], weights)
        return self.get_metrics_result()

    def test_step(self, data: Sequence[tf.Tensor]) -> dict[str, tf.Tensor]:
        with products_in(tf.as_dtype(self.compute_dtype)):
            self._measure(data, training=False)
        return self.get_metrics_result()

    def predict_step(self, data: Any) -> tf.Tensor:
        """The translations of a batch of sources, or of a batch of pairs' sources."""
        return self._graphs().search(tf.nest.flatten(data)[0], DEFAULT_BEAM)[0]

    def fit(self, *arguments: Any, **named: Any) -> keras.callbacks.History:
        """Keras's own. The run's step and dev score no longer describe the weights afterwards."""
        if self.origin:
            kept = {key: value for key, value in self.origin.items() if key in _STILL_TRUE}
            self.origin = dict.fromkeys(self.origin) | kept | {"fitted": True}
        if arguments and isinstance(arguments[0], tf.data.Dataset):
            named.setdefault("shuffle", False)  # or Keras warns that it cannot shuffle one
        return super().fit(*arguments, **named)

    def get_config(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "trainable": self.trainable,
            "dtype": self.dtype_policy.name,
            "recipe": asdict(self.recipe),
            "languages": list(self.languages),
            "vocabularies": [base64.b64encode(each).decode() for each in self.vocabularies],
            "origin": self.origin,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        config = keras.saving.deserialize_keras_object(dict(config))  # Keras wraps each tuple
        if (version := config.pop("format_version")) > FORMAT_VERSION:
            raise ModelError("This model was saved by a newer seq2seq-online. Upgrade this one.")
        recipe = Recipe.from_dict(config.pop("recipe"))
        recipe = recipe.without_number_marks() if version < 2 else recipe
        source, target = map(base64.b64decode, config.pop("vocabularies"))
        return cls(recipe, vocabularies=(source, target), **config)

    def _measure(self, data: Sequence[tf.Tensor], training: bool) -> tf.Tensor:
        """Updates the metrics. Returns this replica's share of the mean loss of all tokens."""
        source, target, _ = self.codec.pair_ids(*_pair(data))
        noise, real = self._noise(training), tf.not_equal(target, PAD)
        tokens = tf.math.count_nonzero(real, dtype=tf.float32)
        if self.loss is not None or self._compile_metrics is not None:
            labels = tf.boolean_mask(target, real)
            logits = tf.boolean_mask(self.network.logits(source, target, noise), real)
            self.compute_metrics(None, labels, logits)
        if self.loss is None:
            smoothing = self.recipe.training.label_smoothing if training else 0.0
            total = tf.reduce_sum(self.network.token_losses(source, target, noise, smoothing))
        else:
            total = tf.where(tokens > 0, keras.losses.get(self.loss)(labels, logits), 0.0)
            replicas = tf.distribute.get_strategy().num_replicas_in_sync
            # A Loss gives a mean, shared out among the replicas. A function gives each token's.
            total = tf.reduce_sum(total) * (1.0 if total.shape.rank else tokens * replicas)
        self._loss_tracker.update_state(tf.math.divide_no_nan(total, tokens), sample_weight=tokens)
        all_tokens = tf.distribute.get_replica_context().all_reduce("SUM", tokens)
        return tf.math.divide_no_nan(total, all_tokens)

    def _noise(self, training: bool) -> Noise:
        if not training:
            return no_noise
        seed = tf.random.uniform([2], maxval=2**31, dtype=tf.int64)  # each replica draws its own
        return Dropout(self.recipe.training.dropout, seed)

    def _maybe_symbolic_build(self, *_: Any, **__: Any) -> None:
        """Under a strategy, Keras would average a batch's strings, to build what is built."""
        if self.optimizer is not None and not self.optimizer.built:
            with self.distribute_strategy.scope():
                self.optimizer.build(self.trainable_variables)

    def _graphs(self) -> "_Graphs":
        self._text.graphs = self._text.graphs or _Graphs(self.network, self._text)
        return self._text.graphs


class _Text:
    """The model's way between text and ids. In a plain object, Keras leaves it as it is."""

    def __init__(
        self, recipe: Recipe, languages: Sequence[str], vocabularies: tuple[bytes, bytes]
    ) -> None:
        self.recipe, self.vocabularies = recipe, vocabularies
        self.languages = languages[0], languages[1]
        self.codec, self.origin = Codec.of(recipe, vocabularies), dict[str, Any]()
        self.graphs: _Graphs | None = None


class _Graphs:
    """Each is traced once, at its first use."""

    def __init__(self, network: Seq2Seq, text: _Text) -> None:
        with tf.init_scope():
            decoder = Decoder(network, text.codec, DecodingSettings(), languages=text.languages)

        def score(source: tf.Tensor, target: tf.Tensor) -> Sequence[tf.Tensor]:
            *ids, owners = text.codec.pair_ids(source, target)
            log_prob, tokens = (
                tf.math.unsorted_segment_sum(values, owners, tf.size(source))
                for values in (network.call(tuple(ids)), lengths(ids[1]))
            )
            return log_prob, tf.maximum(tokens, 1)

        texts, size = tf.TensorSpec([None], tf.string), tf.TensorSpec([], tf.int32)
        self.search = tf.function(decoder.best, input_signature=[texts, size], autograph=False)
        self.score = tf.function(score, input_signature=[texts, texts], autograph=False)


def _pair(batch: Any) -> tuple[tf.Tensor, tf.Tensor]:
    sides = tf.nest.flatten(batch) if isinstance(batch, tuple | list) else []
    sides = [side for side in sides if side is not None]
    if len(sides) != 2 or any(s.dtype != tf.string or s.shape.rank not in (1, None) for s in sides):
        raise ConfigError(
            "The model takes a batch of (source, target) strings, each of shape [batch]. "
            "Call .batch(N) on a dataset of pairs. To translate sources, call `translate`."
        )
    return tf.ensure_shape(sides[0], [None]), tf.ensure_shape(sides[1], [None])


def _in_batches(
    call: Callable[..., Sequence[tf.Tensor]], hypotheses: int, *columns: Iterable[str]
) -> list[Any]:
    """A tuple of `call`'s outputs for each row of `columns`, in their order."""
    if any(isinstance(column, str) for column in columns):
        raise ConfigError("Give a list of strings, not one string.")
    texts = [tf.constant(c if tf.is_tensor(c) else list(c), tf.string) for c in columns]
    if len({len(column) for column in texts}) > 1:
        raise ConfigError(f"There are {len(texts[0])} sources but {len(texts[1])} targets.")
    sizes = tf.reduce_max(tf.strings.length(texts), axis=0).numpy().tolist()
    rows: dict[int, Any] = {}
    for batch in batches_by_length(sizes, hypotheses):
        outputs = call(*(tf.gather(column, batch) for column in texts))
        results = zip(*(each.numpy().tolist() for each in outputs), strict=True)
        rows.update(zip(batch, results, strict=True))
    return [rows[index] for index in range(len(sizes))]
