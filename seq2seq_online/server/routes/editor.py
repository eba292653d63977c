"""What the post-editing page calls, for documents, suggestions and history."""

import asyncio
import re
from functools import partial
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from seq2seq_online.documents.protocol import Passage
from seq2seq_online.errors import RefusedError
from seq2seq_online.formats.kinds import FILLED, FORMATS, MONOLINGUAL
from seq2seq_online.formats.languages import name_of
from seq2seq_online.formats.units import Languages
from seq2seq_online.grammar.terms import FORBID
from seq2seq_online.runtime.results import AppliedTerm, Candidate
from seq2seq_online.server.actions import naming_pair
from seq2seq_online.server.editing.documents import Confirmation
from seq2seq_online.server.editing.history import as_learnt
from seq2seq_online.server.editing.paired_files import received
from seq2seq_online.server.editing.segments import listed, spans_of
from seq2seq_online.server.incoming.calls import Call, Incoming
from seq2seq_online.server.incoming.fields import (
    Count,
    Fields,
    InMemory,
    Name,
    Text,
    Verbatim,
    check_batch,
    checked,
)
from seq2seq_online.server.incoming.guard import open_to_memory_keys
from seq2seq_online.server.replies import invalid, not_found, success
from seq2seq_online.server.store.memories import is_glossary, labelled
from seq2seq_online.terms.stems import has_term, language_of

router = APIRouter(prefix="/editor")


class Asked(InMemory):
    sources: list[Text]
    contexts: list[Verbatim] | None = None
    prefix: Text = ""
    document: Name | None = None  # with the sources' `segments` in it, so that its rules apply
    segments: list[Count] = Field([])


class Withdrawal(InMemory):
    id: Verbatim
    target: Verbatim | None = None  # which of the id's texts; without it, all of them


class Restoration(Withdrawal):
    target: Verbatim


class Upload(InMemory):
    again: bool = False  # although the memory has the same file


class Typed(BaseModel):
    target: Verbatim


class Download(BaseModel):
    suggestions: bool = False


class Since(BaseModel):
    since: Count = 0


class Deletion(BaseModel):
    confirmed: Count | None = None


@router.get("/overview")
@open_to_memory_keys
async def overview(call: Incoming, fields: Fields) -> Response:
    """The documents are those of one memory. One that has been deleted has none."""
    memories = [memory for memory in call.memories() if not is_glossary(memory["name"])]
    chosen, documents = checked(InMemory, fields).memory or str(call.own), []
    pairs = call.server.memories.pairs
    languages = pairs[0]
    if chosen.partition(".")[0] in [str(memory["id"]) for memory in memories]:
        part = call.part(chosen)
        languages = call.server.memories.languages_of(part)
        documents = await call.run(call.lanes.records, part, call.server.documents.of, part)
    formats = {"documents": [*FILLED, ".txt"], "pairs": list(FORMATS), "monolingual": MONOLINGUAL}
    return success(
        {
            "languages": languages,
            "pairs": {name_of(pair): pair for pair in pairs},
            "memories": labelled(memories),
            "documents": documents,
            "formats": formats,
            "key_of": call.key and call.key.memory,
            "makes_keys": bool(call.server.secrets.api_key and not call.key),
        }
    )


@router.post("/suggestions")
@open_to_memory_keys
async def suggestions(call: Incoming, fields: Fields) -> Response:
    """Each text is what follows the prefix."""
    check_batch(fields.get("sources"))
    asked = checked(Asked, fields)
    contexts = [""] * len(asked.sources) if asked.contexts is None else asked.contexts
    if len(contexts) != len(asked.sources):
        raise invalid(f"There are {len(asked.sources)} sources but {len(contexts)} contexts.")
    part, passages = call.part(asked.memory), await _passages(call, asked, contexts)
    questions = list(dict.fromkeys(each for passage in passages for each in passage.questions))
    sources = [as_learnt(source) if asked.document else source for source, _ in questions]
    found = await call.search(part, sources, asked.prefix, [each for _, each in questions])
    answers = dict(zip(questions, found, strict=True))
    stored = {question: best.text for question, (best, *_) in answers.items() if best.match == 1}
    offers = (_offer(each, answers[each.answered_by(stored)], asked.prefix) for each in passages)
    return success(await asyncio.to_thread(lambda: list(offers)))  # checking takes a while


async def _passages(call: Call, asked: Asked, contexts: list[str]) -> list[Passage]:
    if not (id := asked.document):
        return [Passage(s, context=c) for s, c in zip(asked.sources, contexts, strict=True)]
    if len(asked.segments) != len(asked.sources):
        raise invalid(f"There are {len(asked.sources)} sources but {len(asked.segments)} segments.")
    part, documents = call.part_of_document(id), call.server.documents
    return await call.run(call.lanes.records, part, documents.passages, id, asked.segments)


def _offer(passage: Passage, candidates: list[Candidate], prefix: str) -> dict[str, Any]:
    best, texts = candidates[0], dict.fromkeys(each.text[len(prefix) :] for each in candidates)
    broken = [] if best.truncated else [term.problem for term in best.terms if term.problem]
    return {
        "text": best.text[len(prefix) :],
        "match": best.match,
        "truncated": best.truncated,
        "problems": listed([*passage.problems(best.text), *broken]),
        "terms": [term._asdict() for term in best.terms],
        "alternatives": list(texts)[1:],
    }


@router.get("/history")
@open_to_memory_keys
async def history(call: Incoming, fields: Fields) -> Response:
    part, history = call.part(checked(InMemory, fields).memory), call.server.history
    return await call.answer(call.lanes.records, part, history.listed, part)


@router.post("/undo")
@open_to_memory_keys
async def undo(call: Incoming, fields: Fields) -> Response:
    asked, history = checked(Withdrawal, fields), call.server.history
    part = call.part(asked.memory)
    count = await call.run(call.lanes.edits, part, history.undo, part, asked.id, asked.target)
    return success({"withdrawn": count})


@router.post("/restore")
@open_to_memory_keys
async def restore(call: Incoming, fields: Fields) -> Response:
    asked, history = checked(Restoration, fields), call.server.history
    part = call.part(asked.memory)
    await call.run(call.lanes.edits, part, history.restore, part, asked.id, asked.target)
    return success({"id": asked.id})


@router.post("/documents")
@open_to_memory_keys
async def add_document(call: Incoming, fields: Fields) -> Response:
    asked, documents = checked(Upload, fields), call.server.documents
    languages = call.server.memories.languages_of(part := call.part(asked.memory))

    def read(other: Languages) -> list[Passage]:
        return documents.passages_in(received(fields, "file", other), other)

    def added() -> dict[str, Any]:
        with naming_pair(call.server, part, read):
            return documents.add(received(fields, "file", languages), part, asked.again)

    return await call.answer(call.lanes.files, part, added)


@router.get("/documents/{id}")
@open_to_memory_keys
async def get_document(call: Incoming, id: str) -> Response:
    part = call.part_of_document(id)
    return await call.answer(call.lanes.records, part, call.server.documents.get, id)


@router.get("/documents/{id}/changes")
@open_to_memory_keys
async def changes(call: Incoming, id: str, fields: Fields) -> Response:
    part, since = call.part_of_document(id), checked(Since, fields).since
    return await call.answer(call.lanes.records, part, call.server.documents.changes, id, since)


@router.delete("/documents/{id}")
@open_to_memory_keys
async def delete_document(call: Incoming, id: str, fields: Fields) -> Response:
    part, agreed = call.part_of_document(id), checked(Deletion, fields).confirmed
    delete = call.server.eraser.delete_document
    return await call.answer(call.lanes.files, part, delete, id, agreed)


@router.put("/documents/{id}/segments/{index}")
@open_to_memory_keys
async def confirm(call: Incoming, id: str, index: str, fields: Fields) -> Response:
    part, confirm = call.part_of_document(id), call.server.documents.confirm
    number, sent = _number(index), checked(Confirmation, fields)
    return await call.answer(call.lanes.edits, part, confirm, id, number, sent)


@router.post("/documents/{id}/segments/{index}/check")
@open_to_memory_keys
async def check(call: Incoming, id: str, index: str, fields: Fields) -> Response:
    """The spans' offsets are in the text as it was sent, which may not be in NFC."""
    part, documents = call.part_of_document(id), call.server.documents
    number, typed = _number(index), checked(Typed, fields).target
    (passage,) = await call.run(call.lanes.records, part, documents.passages, id, [number])
    text = as_learnt(typed)
    terms = await _terms_in(call, part, passage, text)

    def described() -> dict[str, Any]:
        broken = filter(None, (term.problem for term in terms))
        return {
            "problems": listed([*passage.problems(text), *broken]),
            "spans": spans_of(typed, passage.codes),
            "terms": [term._asdict() for term in terms],
        }

    return await call.answer(call.lanes.records, part, described)


async def _terms_in(call: Call, part: int, passage: Passage, text: str) -> list[AppliedTerm]:
    """Only the model knows which terms apply. It goes on from `text`, which must not count."""
    source, context = passage.paired(text)
    try:
        [[best, *_]] = await call.search(part, [as_learnt(source)], text, [context])
    except RefusedError:  # it is too long for the model, and the other checks still hold
        return []
    language = language_of(call.server.memories.languages_of(part)[1])

    def as_typed(term: AppliedTerm) -> AppliedTerm:
        is_written = term.honoured != (term.kind == FORBID)
        is_typed = is_written and (best.text == text or has_term(text, term.target, language))
        return term._replace(honoured=is_typed != (term.kind == FORBID))

    return list(map(as_typed, best.terms))


@router.get("/documents/{id}/file")
@open_to_memory_keys
async def download(call: Incoming, id: str, fields: Fields) -> Response:
    part, documents = call.part_of_document(id), call.server.documents
    asked, run = checked(Download, fields), partial(call.run, call.lanes.records, part)
    content, counts, job = await run(documents.finished, id, asked.suggestions)
    if job and job.questions:
        sources = [as_learnt(source) for source, _ in job.questions]
        found = await call.search(part, sources, "", [each for _, each in job.questions])
        content = await run(job.finish, found)
        counts = counts._replace(suggested=job.written)
    named = counts._asdict() | {"left": counts.left}
    headers = {f"X-Segments-{name.title()}": str(count) for name, count in named.items()}
    headers["Content-Disposition"] = "attachment"  # or an HTML file could run at this origin
    return Response(content, headers=headers, media_type="application/octet-stream")


def _number(index: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", index):
        raise not_found("Segments are numbered from 0.")
    return int(index)
