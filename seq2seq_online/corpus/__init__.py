"""Parallel text in the files that translators have. Imports no TensorFlow."""

from seq2seq_online.corpus.converting import survey, write_pairs
from seq2seq_online.corpus.files import (
    check_output,
    one_line,
    read_lines,
    write_atomically,
    write_packed,
)
from seq2seq_online.corpus.jobs import Job, is_job
from seq2seq_online.corpus.reading import (
    check_data,
    iter_pairs,
    read_pairs,
    read_segments,
    read_translations,
)
from seq2seq_online.corpus.report import Report, reporting
from seq2seq_online.corpus.spool import Spool, spool_pairs, spread
from seq2seq_online.corpus.units import Pair, Reason, Translation

__all__ = [
    "Job",
    "Pair",
    "Reason",
    "Report",
    "Spool",
    "Translation",
    "check_data",
    "check_output",
    "is_job",
    "iter_pairs",
    "one_line",
    "read_lines",
    "read_pairs",
    "read_segments",
    "read_translations",
    "reporting",
    "spool_pairs",
    "spread",
    "survey",
    "write_atomically",
    "write_packed",
    "write_pairs",
]
