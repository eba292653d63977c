"""Imports TensorFlow with the settings that it reads only once, at import."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext


def start_tensorflow(quiet: bool = False) -> None:
    """Does nothing to a TensorFlow that is already imported, nor to settings already made."""
    if "tensorflow" not in sys.modules:
        # By itself TensorFlow turns these kernels on only for recent Intel processors.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
        if quiet:
            os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        with _silenced_stderr() if quiet else nullcontext():
            importlib.import_module("tensorflow")
    importlib.import_module("tensorflow_text")  # registers the tokenizer's operations


@contextmanager
def _silenced_stderr() -> Iterator[None]:
    """TensorFlow's first messages are written from C++, before it reads its log level."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
