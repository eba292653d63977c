"""The signatures that leave the model as it is."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from seq2seq_online.config.settings import DEFAULT_BEAM
from seq2seq_online.decoding.decoder import Decoder
from seq2seq_online.exporting import guards
from seq2seq_online.exporting.guards import signature
from seq2seq_online.exporting.terms import list_terms, terms_of_call
from seq2seq_online.models.base import lengths
from seq2seq_online.text.labels import label_of
from seq2seq_online.text.masking import Source, margins, to_model
from seq2seq_online.text.pairs import mask_pairs
from seq2seq_online.text.strings import valid_utf8
from seq2seq_online.text.subwords import END
from seq2seq_online.text.tokenizer import Tokenizer, with_end

Outputs = dict[str, tf.Tensor]
# [B] sources and targets -> the ids of their N pieces, [N, S] and [N, T], and whose each is.
PairReader = Callable[[tf.Tensor, tf.Tensor], list[tf.Tensor]]


def fixing(function: Any, **values: Any) -> Any:
    """The signature `function` without the inputs in `values`, which have those in every row."""
    specs = function.input_signature
    kept = {spec.name: spec.dtype for spec in specs if spec.name not in values}

    def fixed(*tensors: tf.Tensor) -> Outputs:
        given, rows = dict(zip(kept, tensors, strict=True)), [tf.size(tensors[0])]
        for spec in specs:
            if spec.name in values:
                given[spec.name] = tf.fill(rows, tf.constant(values[spec.name], spec.dtype))
        return function(*(given[spec.name] for spec in specs))

    return signature(fixed, **kept)


def keep_when_saved_again(root: tf.Module, signatures: dict[str, Any]) -> None:
    """`tf.saved_model.save` drops a loaded model's signatures unless it is given them again.

    It keeps functions that are attributes, and serves the root's only one as `serving_default`.
    """
    root.translate = signatures["serving_default"]
    root.functions = tf.Module()
    for name, function in signatures.items():
        setattr(root.functions, name, function)


def pair_reader(decoder: Decoder) -> PairReader:
    """Guards, masks and tokenises [B] pairs. Stored once, however many signatures call it."""
    limits, codec = decoder.settings, decoder.codec

    def read(source: tf.Tensor, target: tf.Tensor) -> list[tf.Tensor]:
        with (
            guards.readable(source, limits.max_bytes, "source"),
            guards.readable(target, limits.max_bytes, "target"),
        ):
            source, target = tf.identity(source), tf.identity(target)
        source = decoder.conventions.with_numbers(codec.find_spans, source)
        masked = mask_pairs(codec.find_spans, source, target, decoder.as_shown)
        return [
            _ids(codec.source, masked.source, limits.max_source_tokens, "source"),
            _ids(codec.target, masked.target, limits.max_target_tokens, "target"),
            masked.owners,
        ]

    return signature(read, source=tf.string, target=tf.string)


def _ids(tokenizer: Tokenizer, text: tf.Tensor, max_tokens: int, name: str) -> tf.Tensor:
    ids, counts = tokenizer.tokenize(text)
    with guards.within(counts, max_tokens, name, "subwords"):
        return tf.identity(with_end(ids, counts))


def _with_spare_row(ids: tf.Tensor) -> tf.Tensor:
    return tf.pad(ids, [[0, 1], [0, 0]], constant_values=END)


def reading_signatures(decoder: Decoder, read_pairs: PairReader) -> dict[str, Any]:
    limits, codec, memory = decoder.settings, decoder.codec, decoder.memory

    def beam_decode(
        source: tf.Tensor,
        prefix: tf.Tensor,
        beam_size: tf.Tensor,
        context: tf.Tensor,
        terms: tf.Tensor,
    ) -> Outputs:
        with (
            guards.same_rows(source, prefix, beam_size, context, terms),
            guards.require(
                (beam_size >= 1) & (beam_size <= limits.max_beam_size),
                "BAD_SETTING",
                f"beam_size must be between 1 and {limits.max_beam_size}.",
            ),
            guards.readable(prefix, limits.max_bytes, "prefix"),
            guards.utf8(source, "source"),
        ):
            source, prefix, context, terms = map(tf.identity, (source, prefix, context, terms))
        own = terms_of_call(decoder.matcher, terms) if decoder.matcher else None
        prepared = decoder.prepare(source, prefix, context, own)
        with guards.within(prepared.prefix.counts, limits.max_target_tokens, "prefix", "subwords"):
            beam_size = tf.identity(beam_size)
        return decoder.translate(prepared, beam_size)._asdict()

    search = signature(
        beam_decode,
        source=tf.string,
        prefix=tf.string,
        beam_size=tf.int32,
        context=tf.string,
        terms=tf.string,
    )

    def serving_default(source: tf.Tensor) -> Outputs:
        blank = tf.zeros_like(source)
        found = search(source, blank, tf.fill(tf.shape(source), DEFAULT_BEAM), blank, blank)
        return {
            "translation": found["translations"][:, 0],
            "log_prob": found["log_probs"][:, 0],
            "truncated": found["truncated"],
            "match": found["match"],
            "term_report": found["term_report"][:, 0],
        }

    def score(source: tf.Tensor, target: tf.Tensor) -> Outputs:
        with guards.same_rows(source, target):
            *ids, owners = read_pairs(source, target)
        log_prob = memory.log_prob(*ids) if memory else decoder.model.call(tuple(ids))
        pieces = {"log_prob": log_prob, "tokens": lengths(ids[1])}
        sums = {
            name: tf.math.unsorted_segment_sum(values, owners, tf.size(source))
            for name, values in pieces.items()
        }
        if memory:
            with tf.control_dependencies(ids):
                exact = memory.exact(tf.identity(source), tf.fill(tf.shape(source), ""))
            certain = tf.equal(exact, target) & tf.not_equal(exact, "")
            sums["log_prob"] = tf.where(certain, 0.0, sums["log_prob"])
        return sums | {"tokens": tf.maximum(sums["tokens"], 1)}  # the end mark, at least

    def encode(source: tf.Tensor) -> Outputs:
        with guards.readable(source, limits.max_bytes, "source"):
            source = label_of(codec.find_spans, tf.identity(source)).text
        sentence = Source(codec.find_spans, margins(codec.find_spans, source).core)
        masked = to_model(codec.find_spans, sentence.masked(codec.find_spans), sentence.shouts)
        ids = _ids(codec.source, masked, limits.max_source_tokens, "source")
        return {"vector": tf.concat(decoder.model.encode(ids).state, axis=1)}

    def attention(source: tf.Tensor, target: tf.Tensor) -> Outputs:
        with guards.same_rows(source, target):
            *pieces, owners = read_pairs(source, target)
        # Each pair's first piece. For a pair without one, a piece of end marks is put last.
        count = tf.size(owners)
        first = tf.math.unsorted_segment_min(tf.range(count), owners, tf.size(source))
        ours, theirs = (tf.gather(_with_spare_row(ids), tf.minimum(first, count)) for ids in pieces)
        return {
            "weights": alignments(ours, theirs),
            "source_tokens": valid_utf8(tf.gather(codec.source.spellings, ours)),
            "target_tokens": valid_utf8(tf.gather(codec.target.spellings, theirs)),
            "source_count": tf.where(first < count, lengths(ours), 0),
            "target_count": tf.where(first < count, lengths(theirs), 0),
        }

    signatures = {
        "serving_default": signature(serving_default, source=tf.string),
        "beam_decode": fixing(search, context="", terms=""),
        "beam_decode_in_context": fixing(search, terms=""),
        "score": signature(score, source=tf.string, target=tf.string),
        "encode": signature(encode, source=tf.string),
    }
    alignments: Any = getattr(decoder.model, "alignments", None)
    if alignments:
        signatures["attention"] = signature(attention, source=tf.string, target=tf.string)
    if decoder.matcher:
        signatures["beam_decode_with_terms"] = fixing(search, context="")
        signatures["beam_decode_with_terms_in_context"] = search
        signatures["list_terms"] = list_terms(decoder.matcher)
    return signatures
