"""The signatures that leave the model as it is."""

from collections.abc import Callable

import tensorflow as tf

from seq2seq_online.config import DEFAULT_BEAM
from seq2seq_online.decoding.decoder import Decoder
from seq2seq_online.decoding.prefix import Prefix
from seq2seq_online.exporting import guards
from seq2seq_online.models.base import lengths
from seq2seq_online.text.tokenizer import Tokenizer, is_blank, with_end

Outputs = dict[str, tf.Tensor]


def signature(
    function: Callable[..., Outputs], **inputs: tf.DType
) -> tf.types.experimental.PolymorphicFunction:
    """`function`, traced once, for named inputs that each have one batch axis."""
    specs = [tf.TensorSpec([None], dtype, name) for name, dtype in inputs.items()]
    return tf.function(function, input_signature=specs, autograph=False)


def source_ids(decoder: Decoder, text: tf.Tensor) -> tf.Tensor:
    limits = decoder.settings
    return _ids(
        decoder.source_tokenizer, text, limits.max_bytes, limits.max_source_tokens, "source"
    )


def target_ids(decoder: Decoder, text: tf.Tensor) -> tf.Tensor:
    limits = decoder.settings
    return _ids(
        decoder.target_tokenizer, text, limits.max_bytes, limits.max_target_tokens, "target"
    )


def _ids(
    tokenizer: Tokenizer, text: tf.Tensor, max_bytes: int, max_tokens: int, name: str
) -> tf.Tensor:
    with guards.readable(text, max_bytes, name):
        ids, counts = tokenizer.tokenize(tf.identity(text))
    with guards.within(counts, max_tokens, name, "subwords"):
        return tf.identity(with_end(ids, counts))


def reading_signatures(decoder: Decoder) -> dict[str, tf.types.experimental.PolymorphicFunction]:
    limits = decoder.settings

    def beam_decode(source: tf.Tensor, prefix: tf.Tensor, beam_size: tf.Tensor) -> Outputs:
        with (
            guards.same_rows(source, prefix, beam_size),
            guards.require(
                (beam_size >= 1) & (beam_size <= limits.max_beam_size),
                "BAD_SETTING",
                f"beam_size must be between 1 and {limits.max_beam_size}.",
            ),
            guards.readable(prefix, limits.max_bytes, "prefix"),
            guards.utf8(source, "source"),
        ):
            start = Prefix(decoder.target_tokenizer, tf.identity(prefix))
        with guards.within(start.counts, limits.max_target_tokens, "prefix", "subwords"):
            source, beam_size = tf.identity(source), tf.identity(beam_size)
        return decoder.translate(source, start, beam_size)._asdict()

    search = signature(beam_decode, source=tf.string, prefix=tf.string, beam_size=tf.int32)

    def serving_default(source: tf.Tensor) -> Outputs:
        rows = tf.shape(source)
        found = search(source, tf.fill(rows, ""), tf.fill(rows, DEFAULT_BEAM))
        return {
            "translation": found["translations"][:, 0],
            "log_prob": found["log_probs"][:, 0],
            "truncated": found["truncated"],
        }

    def score(source: tf.Tensor, target: tf.Tensor) -> Outputs:
        with guards.same_rows(source, target):
            pair = source_ids(decoder, source), target_ids(decoder, target)
        with tf.control_dependencies(pair):
            certain = is_blank(source) & is_blank(target)  # as in the search
        log_prob = tf.where(certain, 0.0, decoder.model.call(pair))
        return {"log_prob": log_prob, "tokens": lengths(pair[1])}

    def encode(source: tf.Tensor) -> Outputs:
        return {
            "vector": tf.concat(decoder.model.encode(source_ids(decoder, source)).state, axis=1)
        }

    return {
        "serving_default": signature(serving_default, source=tf.string),
        "beam_decode": search,
        "score": signature(score, source=tf.string, target=tf.string),
        "encode": signature(encode, source=tf.string),
    }
