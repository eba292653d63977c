"""What the post-editing page calls."""

import re
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from seq2seq_online.server.documents import Confirmation
from seq2seq_online.server.fields import Fields, Name, Text, check_batch, checked
from seq2seq_online.server.memories import DEFAULT, is_glossary
from seq2seq_online.server.replies import not_found, success
from seq2seq_online.server.services import Server
from seq2seq_online.server.uploads import uploaded

router = APIRouter(prefix="/editor")
Count = Annotated[int, Field(ge=0, lt=2**63)]
# Not put in NFC, since it must match what a file or a journal holds. A limit makes pydantic
# refuse half a character.
Verbatim = Annotated[str, Field(max_length=2**20)]


class InMemory(BaseModel):
    memory: Name = str(DEFAULT)


class Asked(InMemory):
    sources: list[Text]
    contexts: list[Verbatim] | None = None
    prefix: Text = ""


class Withdrawal(InMemory):
    id: Verbatim
    target: Verbatim | None = None  # which of the id's texts; without it, all of them


class Restoration(Withdrawal):
    target: Verbatim


class Since(BaseModel):
    since: Count = 0


class Deletion(BaseModel):
    confirmed: Count | None = None


@router.get("/overview")
def overview(server: Server, fields: Fields) -> Response:
    """The documents are those of one memory. One that has been deleted has none."""
    memories = [memory for memory in server.memories.all() if not is_glossary(memory["name"])]
    chosen = checked(InMemory, fields).memory
    exists = chosen in [str(memory["id"]) for memory in memories]
    documents = server.documents.of(int(chosen)) if exists else []
    languages = server.memories.default.languages
    return success({"languages": languages, "memories": memories, "documents": documents})


@router.post("/suggestions")
def suggestions(server: Server, fields: Fields) -> Response:
    """Each text is what follows the prefix."""
    check_batch(fields.get("sources"))
    asked = checked(Asked, fields)
    prefixes = [asked.prefix] * len(asked.sources)
    with server.documents.history.journals.use(_memory(server, asked)) as translator:
        found = translator.search(asked.sources, prefixes, contexts=asked.contexts)
    return success(
        [
            {
                "text": best.text[len(asked.prefix) :],
                "match": best.match,
                "truncated": best.truncated,
            }
            for best, *_ in found
        ]
    )


@router.get("/history")
def history(server: Server, fields: Fields) -> Response:
    return success(server.documents.history.listed(_memory(server, checked(InMemory, fields))))


@router.post("/undo")
def undo(server: Server, fields: Fields) -> Response:
    asked = checked(Withdrawal, fields)
    count = server.documents.history.undo(_memory(server, asked), asked.id, asked.target)
    return success({"withdrawn": count})


@router.post("/restore")
def restore(server: Server, fields: Fields) -> Response:
    asked = checked(Restoration, fields)
    server.documents.history.restore(_memory(server, asked), asked.id, asked.target)
    return success({"id": asked.id})


@router.post("/documents")
def add_document(server: Server, fields: Fields) -> Response:
    memory = checked(InMemory, fields).memory
    return success({"id": server.documents.add(*uploaded(fields, "file"), memory)})


@router.get("/documents/{id}")
def get_document(server: Server, id: str) -> Response:
    return success(server.documents.get(id))


@router.get("/documents/{id}/changes")
def changes(server: Server, id: str, fields: Fields) -> Response:
    return success(server.documents.changes(id, checked(Since, fields).since))


@router.delete("/documents/{id}")
def delete_document(server: Server, id: str, fields: Fields) -> Response:
    return success(server.documents.delete(id, checked(Deletion, fields).confirmed))


@router.put("/documents/{id}/segments/{index}")
def confirm(server: Server, id: str, index: str, fields: Fields) -> Response:
    if not re.fullmatch("[0-9]{1,9}", index):
        raise not_found("Segments are numbered from 0.")
    return success(server.documents.confirm(id, int(index), checked(Confirmation, fields)))


@router.get("/documents/{id}/file")
def download(server: Server, id: str) -> Response:
    content, written = server.documents.finished(id)
    headers = {"Content-Disposition": "attachment", "X-Segments-Written": str(written)}
    return Response(content, headers=headers, media_type="application/octet-stream")


def _memory(server: Server, asked: InMemory) -> int:
    return server.memories.with_model(asked.memory)
