"""All that stands between text and a model's ids."""

from typing import NamedTuple

from seq2seq_online.text.spans import SpanFinder
from seq2seq_online.text.tokenizer import Tokenizer


class Codec(NamedTuple):
    source: Tokenizer
    target: Tokenizer  # the same object, for a joint vocabulary
    find_spans: SpanFinder
