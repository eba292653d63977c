"""A memory's terms: ModernMT's glossary routes, and the page's own."""

import unicodedata
from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from seq2seq_online.corpus import Report, read_terms, write_terms
from seq2seq_online.errors import Error
from seq2seq_online.grammar.terms import REMOVE, Term
from seq2seq_online.runtime.arguments import as_terms
from seq2seq_online.runtime.results import TermChange
from seq2seq_online.server.calls import Incoming
from seq2seq_online.server.fields import Count, Fields, InMemory, Name, Text, Verbatim, checked
from seq2seq_online.server.glossaries import NO_TERMS, Entry, refusal_of
from seq2seq_online.server.glossary_entries import Type, entry_of, read_entries
from seq2seq_online.server.guard import open_to_memory_keys
from seq2seq_online.server.import_jobs import Job
from seq2seq_online.server.limits import NAME_CHARACTERS
from seq2seq_online.server.replies import invalid
from seq2seq_online.server.services import Services
from seq2seq_online.server.uploads import as_file, suffix_of, uploaded

router = APIRouter()
Words = Annotated[Text, Field(pattern=r"\S")]


class Upload(BaseModel):
    type: Type = "unidirectional"


class InLanguage(BaseModel):
    term: Words
    language: Name


class NewEntry(Upload):
    terms: Annotated[list[InLanguage], Field(min_length=2)]
    tuid: Annotated[str, Field(max_length=NAME_CHARACTERS, coerce_numbers_to_str=True)] = ""


class Search(InMemory):
    q: Text = ""
    offset: Count = 0
    limit: Annotated[int, Field(ge=0, le=1000)] = 100


class NewTerm(InMemory):
    source: Text
    target: Text
    kind: Literal["use", "forbid"] = "use"


class OldTerm(InMemory):
    source: Annotated[Verbatim, Field(min_length=1)]
    target: Verbatim = ""  # without it, all those of the source


class Download(InMemory):
    format: Literal["tbx", "csv", "tsv"] = "tbx"


@router.api_route("/memories/{id}/glossary", methods=["POST", "PUT"])
@open_to_memory_keys
async def glossary(call: Incoming, id: str, fields: Fields, request: Request) -> Response:
    """The job is finished on return: Weblate does not poll it."""
    memory, server, replacing = call.memory(id)["id"], call.server, request.method == "PUT"
    if "terms" in fields or replacing:
        entry = checked(NewEntry, fields)
        if replacing and entry.type == "equivalent" and not entry.tuid:
            raise invalid("tuid: give that of the entry to replace.")
        return await call.answer(call.lanes.edits, memory, _add, server, memory, entry, replacing)
    is_weblates = server.memories.is_weblates(memory)
    work = _keep if is_weblates and not server.memories.default.takes_terms else _upload
    return await call.answer(call.lanes.files, memory, work, server, memory, fields)


@router.get("/editor/terms")
@open_to_memory_keys
async def list_terms(call: Incoming, fields: Fields) -> Response:
    asked = checked(Search, fields)
    memory, wanted = call.model(asked.memory), _folded(asked.q.strip())

    def listed() -> dict[str, Any]:
        with call.server.documents.history.journals.use(memory) as translator:
            terms, refusal = translator.terms(), refusal_of(translator)
        found = (
            [t for t in terms if wanted in _folded(f"{t.source}\n{t.target}")] if wanted else terms
        )
        shown = [term._asdict() for term in found[asked.offset :][: asked.limit]]
        return {"count": len(terms), "found": len(found), "terms": shown, "refusal": refusal}

    return await call.answer(call.lanes.records, memory, listed)


@router.post("/editor/terms")
@open_to_memory_keys
async def add_term(call: Incoming, fields: Fields) -> Response:
    new, add = checked(NewTerm, fields), call.server.glossaries.add
    memory, terms = call.model(new.memory), as_terms([Term(new.source, new.target, new.kind)])
    return await call.answer(
        call.lanes.edits, memory, lambda: _changed(add(memory, [Entry(terms)]))
    )


@router.delete("/editor/terms")
@open_to_memory_keys
async def remove_term(call: Incoming, fields: Fields) -> Response:
    old, remove = checked(OldTerm, fields), call.server.glossaries.remove
    memory = call.model(old.memory)
    return await call.answer(
        call.lanes.edits, memory, lambda: _changed(remove(memory, old.source, old.target))
    )


@router.post("/editor/terms/file")
@open_to_memory_keys
async def import_terms(call: Incoming, fields: Fields) -> Response:
    memory, server = call.model(checked(InMemory, fields).memory), call.server

    def imported() -> dict[str, Any]:
        (name, content), report = uploaded(fields, "file"), Report()
        with as_file(name, content, suffix_of(name), report) as path:
            terms = read_terms(path, server.memories.default.languages, report=report)
        return _stored(server, memory, [Entry(terms)], report)

    return await call.answer(call.lanes.files, memory, imported)


@router.get("/editor/terms/file")
@open_to_memory_keys
async def download_terms(call: Incoming, fields: Fields) -> Response:
    asked, server = checked(Download, fields), call.server
    memory, name = call.model(asked.memory), f"terms.{asked.format}"

    def written() -> bytes:
        with server.documents.history.journals.use(memory) as translator:
            terms = translator.terms()
        with as_file(name, b"", suffix_of(name)) as path:
            write_terms(terms, path, server.memories.default.languages)
            return path.read_bytes()

    content = await call.run(call.lanes.records, memory, written)
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


def _add(server: Services, memory: int, new: NewEntry, replacing: bool) -> dict[str, Any]:
    texts, codes = [each.term for each in new.terms], [each.language for each in new.terms]
    languages = server.memories.default.languages
    entry = entry_of(texts, codes, new.type, new.tuid.strip() or None, languages)
    by_source = replacing and new.type == "unidirectional"
    return _stored(server, memory, [entry], Report(), by_source)


def _upload(server: Services, memory: int, fields: dict[str, Any]) -> dict[str, Any]:
    type, languages = checked(Upload, fields).type, server.memories.default.languages
    (name, content), report = uploaded(fields, "csv"), Report()
    is_tbx = suffix_of(name) == ".tbx"
    with as_file(name, content, ".tbx" if is_tbx else ".csv", report) as path:
        if is_tbx:
            entries = [Entry(read_terms(path, languages, report=report))]
        else:  # Weblate sends a glossary once, so one bad row must not cost it the others
            strict = not server.memories.is_weblates(memory)
            entries = read_entries(path, type, languages, report, strict)
    return _stored(server, memory, entries, report)


def _keep(server: Services, memory: int, fields: dict[str, Any]) -> dict[str, Any]:
    """For a later model. Weblate shows no suggestion until its glossary is taken."""
    with suppress(Error):
        _upload(server, memory, fields)
    return server.imports.finished(Job(memory, size=0, warnings=[NO_TERMS])).described()


def _stored(
    server: Services, memory: int, entries: list[Entry], report: Report, by_source: bool = False
) -> dict[str, Any]:
    changes = server.glossaries.add(memory, entries, by_source)
    job = Job(memory, size=len({term for entry in entries for term in entry.terms}))
    job.note_unread(report)
    described = server.imports.finished(job).described()
    return described if server.memories.is_weblates(memory) else described | _changed(changes)


def _changed(changes: list[TermChange]) -> dict[str, Any]:
    """`change` is the id by which they are undone or erased."""
    removed = sum(change.kind == REMOVE for change in changes)
    call = changes[0].call if changes else None
    return {"added": len(changes) - removed, "removed": removed, "change": call}


def _folded(text: str) -> str:
    """Without case or accents."""
    letters = unicodedata.normalize("NFD", text.casefold())
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")
