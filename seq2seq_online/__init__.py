"""Machine translation that learns from each correction.

Importing this package does not import TensorFlow; opening a model does.
"""

from seq2seq_online.api.data import read_terms
from seq2seq_online.api.evaluating import evaluate
from seq2seq_online.api.exporting import export
from seq2seq_online.api.loading import build_model, load_model, load_pretrained
from seq2seq_online.api.training import train
from seq2seq_online.errors import (
    ConfigError,
    CorpusError,
    Error,
    ModelError,
    RefusedError,
    StateError,
    TrainingError,
    TruncationWarning,
    UnavailableError,
    UnknownEditError,
)
from seq2seq_online.grammar.checks import Problem, problems
from seq2seq_online.grammar.terms import Term
from seq2seq_online.keras_registry import register_with_keras
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.version import __version__

__all__ = [
    "ConfigError",
    "CorpusError",
    "Error",
    "ModelError",
    "Problem",
    "RefusedError",
    "StateError",
    "Term",
    "TrainingError",
    "Translator",
    "TruncationWarning",
    "UnavailableError",
    "UnknownEditError",
    "__version__",
    "build_model",
    "evaluate",
    "export",
    "load_model",
    "load_pretrained",
    "problems",
    "read_terms",
    "train",
]

register_with_keras()
