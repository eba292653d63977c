"""What the page asks of a memory's terms."""

import unicodedata
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import Field

from seq2seq_online.corpus import Report, read_terms, write_terms
from seq2seq_online.grammar.terms import Term
from seq2seq_online.runtime.arguments import as_terms
from seq2seq_online.server.actions import counted, keep_terms, naming_pair
from seq2seq_online.server.incoming.calls import Incoming
from seq2seq_online.server.incoming.fields import Count, Fields, InMemory, Text, Verbatim, checked
from seq2seq_online.server.incoming.guard import open_to_memory_keys
from seq2seq_online.server.incoming.uploads import as_file, suffix_of, uploaded
from seq2seq_online.server.store.glossaries import Entry, refusal_of
from seq2seq_online.server.store.memories import memory_of

router = APIRouter()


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


@router.get("/editor/terms")
@open_to_memory_keys
async def list_terms(call: Incoming, fields: Fields) -> Response:
    asked = checked(Search, fields)
    part, wanted = call.part(asked.memory), _folded(asked.q.strip())

    def listed() -> dict[str, Any]:
        with call.server.memories.use(part) as translator:
            terms, refusal = translator.terms(), refusal_of(translator)
        found = [t for t in terms if not wanted or wanted in _folded(f"{t.source}\n{t.target}")]
        shown = [term._asdict() for term in found[asked.offset :][: asked.limit]]
        return {"count": len(terms), "found": len(found), "terms": shown, "refusal": refusal}

    return await call.answer(call.lanes.records, part, listed)


@router.post("/editor/terms")
@open_to_memory_keys
async def add_term(call: Incoming, fields: Fields) -> Response:
    new, add = checked(NewTerm, fields), call.server.glossaries.add
    part, terms = call.part(new.memory), as_terms([Term(new.source, new.target, new.kind)])
    return await call.answer(call.lanes.edits, part, lambda: counted(add(part, [Entry(terms)])))


@router.delete("/editor/terms")
@open_to_memory_keys
async def remove_term(call: Incoming, fields: Fields) -> Response:
    old, remove = checked(OldTerm, fields), call.server.glossaries.remove
    part = call.part(old.memory)
    return await call.answer(
        call.lanes.edits, part, lambda: counted(remove(part, old.source, old.target))
    )


@router.post("/editor/terms/file")
@open_to_memory_keys
async def import_terms(call: Incoming, fields: Fields) -> Response:
    part, server = call.part(checked(InMemory, fields).memory), call.server
    languages = server.memories.languages_of(part)

    def imported() -> dict[str, Any]:
        (name, content), report = uploaded(fields, "file"), Report()
        with (
            as_file(name, content, suffix_of(name), report) as path,
            naming_pair(server, part, lambda other: read_terms(path, other, report=Report())),
        ):
            terms = read_terms(path, languages, report=report)
        return keep_terms(server, memory_of(part), {languages: [Entry(terms)]}, report)

    return await call.answer(call.lanes.files, part, imported)


@router.get("/editor/terms/file")
@open_to_memory_keys
async def download_terms(call: Incoming, fields: Fields) -> Response:
    asked, server = checked(Download, fields), call.server
    part, name = call.part(asked.memory), f"terms.{asked.format}"

    def written() -> bytes:
        with server.memories.use(part) as translator:
            terms = translator.terms()
        with as_file(name, b"", suffix_of(name)) as path:
            write_terms(terms, path, server.memories.languages_of(part))
            return path.read_bytes()

    content = await call.run(call.lanes.records, part, written)
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


def _folded(text: str) -> str:
    """Without case or accents."""
    letters = unicodedata.normalize("NFD", text.casefold())
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")
