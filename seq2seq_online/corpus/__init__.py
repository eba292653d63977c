"""Parallel text and glossaries in the files that translators have. Imports no TensorFlow."""

from seq2seq_online.corpus.converting import survey, write_pairs
from seq2seq_online.corpus.glossaries import check_terms_output, read_terms, write_terms
from seq2seq_online.corpus.reading import (
    check_data,
    iter_pairs,
    read_pairs,
    read_segments,
    read_translations,
)
from seq2seq_online.documents.folder_job import FolderJob
from seq2seq_online.documents.jobs import Job, is_job
from seq2seq_online.formats.report import Report, reporting
from seq2seq_online.formats.spool import Spool, spool_pairs, spread
from seq2seq_online.formats.units import Data, Pair, Reason, Several, Translation, paths_of

__all__ = [
    "Data",
    "FolderJob",
    "Job",
    "Pair",
    "Reason",
    "Report",
    "Several",
    "Spool",
    "Translation",
    "check_data",
    "check_terms_output",
    "is_job",
    "iter_pairs",
    "paths_of",
    "read_pairs",
    "read_segments",
    "read_terms",
    "read_translations",
    "reporting",
    "spool_pairs",
    "spread",
    "survey",
    "write_pairs",
    "write_terms",
]
