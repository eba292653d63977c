"""Operations on string tensors that TensorFlow lacks, or spells with many more nodes."""

import tensorflow as tf

from seq2seq_online.grammar.patterns import SPACE

replace, full_match = tf.strings.regex_replace, tf.strings.regex_full_match


def valid_utf8(text: tf.Tensor, errors: str = "replace") -> tf.Tensor:
    return tf.raw_ops.UnicodeTranscode(
        input=text, input_encoding="UTF-8", output_encoding="UTF-8", errors=errors
    )


def is_blank(text: tf.Tensor) -> tf.Tensor:
    """True for what Python's `str.strip` would leave empty."""
    return full_match(text, f"[{SPACE}]*")


def contains(text: tf.Tensor, pattern: str) -> tf.Tensor:
    return full_match(text, f"(?s:.*)(?:{pattern})(?s:.*)")


def hashed(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(text, 2**63 - 1)


def between(text: tf.Tensor, start: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
    """text[start:end] in bytes, for arguments of one shape."""
    return tf.strings.substr(text, start, tf.maximum(end - start, 0))


def before(text: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
    zeros = tf.zeros(tf.shape(text), tf.int32)
    return tf.strings.substr(text, zeros, zeros + end)


def starts_with(text: tf.Tensor, start: tf.Tensor) -> tf.Tensor:
    return tf.equal(before(text, tf.strings.length(start)), start)


def after(text: tf.Tensor, start: tf.Tensor) -> tf.Tensor:
    length = tf.strings.length(text)
    return between(text, tf.minimum(start, length), length)


def lstrip(text: tf.Tensor) -> tf.Tensor:
    return replace(text, f"^[{SPACE}]+", "")


def rstrip(text: tf.Tensor) -> tf.Tensor:
    return replace(text, f"[{SPACE}]+$", "")


def outer_spaces(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The white space at the start, what `str.strip` would leave, and that at the end."""
    rest = lstrip(text)
    core = rstrip(rest)
    head = before(text, tf.strings.length(text) - tf.strings.length(rest))
    return head, core, after(rest, tf.strings.length(core))


def filler(character: str, text: tf.Tensor) -> tf.Tensor:
    """An ASCII `character` for each byte of `text`."""
    return replace(text, r"\C", character)


def split(text: tf.Tensor, separator: bytes, most: int = -1) -> tf.Tensor:
    """[N] -> [N, W], filled with "". W is odd, and leaves room to spare in every row."""
    places, parts, shape = tf.raw_ops.StringSplitV2(input=text, sep=separator, maxsplit=most)
    shape += tf.stack([0, 3 - shape[1] % 2])
    dense = tf.raw_ops.SparseToDense(
        sparse_indices=places, output_shape=shape, sparse_values=parts, default_value=""
    )
    dense.set_shape([None, None])
    return dense


def interleave(literals: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
    """[..., P + 1] and [..., P] -> [...]: a literal, a span, a literal, and so on."""
    return tf.strings.reduce_join(literals[..., :-1] + spans, axis=-1) + literals[..., -1]
