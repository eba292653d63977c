"""From a model's name or path to its checkpoint."""

import os
from collections.abc import Callable

from seq2seq_online.formats.units import Languages
from seq2seq_online.pretrained import card, marian_hub, marian_release, t5
from seq2seq_online.pretrained.checkpoint import Checkpoint
from seq2seq_online.pretrained.configuration import Configuration
from seq2seq_online.pretrained.languages import primary
from seq2seq_online.pretrained.sources import HUB_CONFIG, MARIAN_CONFIG, ModelFiles, open_source

# By config.json's `model_type`, or for a release without that file, by the file that it has.
READERS: dict[str, Callable[[ModelFiles, Languages], Checkpoint]] = {
    "t5": t5.read,
    "marian": marian_hub.read,
    MARIAN_CONFIG: marian_release.read,
}


def read_checkpoint(source: str | os.PathLike[str], languages: Languages) -> Checkpoint:
    """Reads a hub name, a folder in that layout, an OPUS-MT zip (packed or not), or `opus-mt`.

    Weights are fetched last, so a wrong language or architecture costs no large download.
    """
    pair = "-".join(map(primary, languages))
    name = f"Helsinki-NLP/opus-mt-{pair}" if source == "opus-mt" else os.fspath(source)
    with open_source(name) as files:
        if files.first_of(HUB_CONFIG, MARIAN_CONFIG) == MARIAN_CONFIG:
            read = READERS[MARIAN_CONFIG]
        else:
            config = Configuration(files, HUB_CONFIG, files.mapping(HUB_CONFIG))
            read = config.choose("model_type", READERS)
        checkpoint = read(files, languages)
        licence = card.licence(files)
        return checkpoint._replace(origin={**files.identity(), "licence": licence})
