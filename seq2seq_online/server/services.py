"""What the routes work with, opened and closed together."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from seq2seq_online.formats.units import Languages
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.server.editing.documents import Documents
from seq2seq_online.server.editing.history import History
from seq2seq_online.server.erasing import Eraser
from seq2seq_online.server.incoming.access import Secrets
from seq2seq_online.server.lanes import Lanes
from seq2seq_online.server.store.glossaries import Glossaries
from seq2seq_online.server.store.import_jobs import Imports
from seq2seq_online.server.store.journals import Journals
from seq2seq_online.server.store.keys import Keys
from seq2seq_online.server.store.memories import Load, Memories
from seq2seq_online.server.store.records import Records

if TYPE_CHECKING:
    from seq2seq_online.server.watching.folders import Watch


@dataclass(frozen=True)
class Services:
    secrets: Secrets
    records: Records
    memories: Memories
    imports: Imports
    journals: Journals
    history: History
    documents: Documents
    glossaries: Glossaries
    keys: Keys
    eraser: Eraser
    lanes: Lanes
    watches: list["Watch"] = field(default_factory=list)


@contextmanager
def open_services(
    default: Translator,
    load: Load | None,
    state_dir: Path,
    secrets: Secrets,
    most: int,
    ram: float | None = None,
    others: Mapping[Languages, Load] | None = None,
) -> Iterator[Services]:
    """`default` has `state_dir` open, and its lock keeps a second server out.

    It and `load` are of the first language pair. `others` opens a state folder for each other.
    `most` and `ram` bound the memories that stay loaded.
    """
    with (
        closing(Records(state_dir)) as records,
        closing(Memories(default, load, state_dir, records, most, ram, others or {})) as memories,
        closing(Lanes()) as lanes,
        closing(Imports(memories)) as imports,  # first to close: an edit may wait for its place
    ):
        journals, keys = Journals(memories), Keys(memories, records)
        history = History(memories, records, journals)
        documents = Documents(memories, records, history)
        glossaries = Glossaries(memories, records, journals)
        eraser = Eraser(memories, records, journals, history, documents, imports, glossaries)
        stores = records, memories, imports, journals, history, documents, glossaries, keys
        yield Services(secrets, *stores, eraser, lanes)
