"""What the routes work with, opened and closed together."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request

from seq2seq_online.formats.units import Languages
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.server.access import Secrets
from seq2seq_online.server.documents import Documents
from seq2seq_online.server.erasing import Eraser
from seq2seq_online.server.glossaries import Glossaries
from seq2seq_online.server.import_jobs import Imports
from seq2seq_online.server.keys import Keys
from seq2seq_online.server.lanes import Lanes
from seq2seq_online.server.memories import Load, Memories
from seq2seq_online.server.records import Records

if TYPE_CHECKING:
    from seq2seq_online.server.watching.folders import Watch


@dataclass(frozen=True)
class Services:
    secrets: Secrets
    records: Records
    memories: Memories
    imports: Imports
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
    max_memories: int,
    ram: float | None = None,
    others: Mapping[Languages, Load] | None = None,
) -> Iterator[Services]:
    """`default` has `state_dir` open, and its lock keeps a second server out.

    It and `load` are of the first language pair. `others` opens a state folder for each other.
    """
    with (
        closing(Records(state_dir)) as records,
        closing(
            Memories(default, load, state_dir, records, max_memories, ram, others or {})
        ) as memories,
        closing(Lanes()) as lanes,
        closing(Imports(memories)) as imports,  # first to close: an edit may wait for its place
    ):
        documents, keys = Documents(memories, records), Keys(memories, records)
        glossaries = Glossaries(memories, records, documents.history.journals)
        eraser = Eraser(memories, records, documents, imports, glossaries)
        yield Services(
            secrets, records, memories, imports, documents, glossaries, keys, eraser, lanes
        )


async def _of(request: Request) -> Services:  # async, or FastAPI would give it a thread
    return request.app.state.services


Server = Annotated[Services, Depends(_of)]
