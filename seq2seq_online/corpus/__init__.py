"""Parallel text in the files that translators have. Imports no TensorFlow."""

from seq2seq_online.corpus.files import one_line, read_lines, write_atomically
from seq2seq_online.corpus.reading import check_data, read_pairs, read_segments
from seq2seq_online.corpus.units import Pair

__all__ = [
    "Pair",
    "check_data",
    "one_line",
    "read_lines",
    "read_pairs",
    "read_segments",
    "write_atomically",
]
