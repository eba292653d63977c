"""Opens a model that was trained elsewhere."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from seq2seq_online.api.data import PathLike, languages_of, path_of
from seq2seq_online.formats.units import Languages
from seq2seq_online.startup import start_tensorflow

if TYPE_CHECKING:
    from seq2seq_online.keras_model import TranslationModel
    from seq2seq_online.pretrained.checkpoint import Checkpoint


def load_pretrained(
    source: PathLike, languages: str | Iterable[str], *, own_process: bool = False
) -> "TranslationModel":
    """A T5 or OPUS-MT model as a Keras model, which translates, fits, saves and exports.

    Args:
        source: A name on the Hugging Face hub, a folder in that layout, an OPUS-MT zip, or
            "opus-mt", which stands for OPUS-MT's model of these languages on the hub.
        languages: Source, then target.
        own_process: If this call is what imports TensorFlow, it is made quiet, as for a verb.
    """
    codes = languages_of(languages)
    checkpoint = read_pretrained(source_of(source), codes)

    start_tensorflow(own_process)
    from seq2seq_online.importing import import_model

    return import_model(checkpoint, codes)


def read_pretrained(source: str, languages: Languages) -> "Checkpoint":
    from seq2seq_online.pretrained.reading import read_checkpoint  # slow to import

    return read_checkpoint(source, languages)


def source_of(given: PathLike) -> str:
    """As it was written: `./t5-small` is a folder, where `t5-small` may be a name on the hub."""
    path_of(given, "pretrained")
    return os.fspath(given)
