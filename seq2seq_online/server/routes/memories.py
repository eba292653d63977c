"""What the page asks of a memory itself: its name, a search of its pairs, and a file of them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from seq2seq_online.formats.kinds import FORMATS, load
from seq2seq_online.formats.units import Translation
from seq2seq_online.runtime.results import Edit
from seq2seq_online.server import limits
from seq2seq_online.server.calls import Call, Incoming
from seq2seq_online.server.comparing import nearest, phrase_pattern
from seq2seq_online.server.edits import Edits
from seq2seq_online.server.fields import Fields, InMemory, Text, checked
from seq2seq_online.server.guard import open_to_memory_keys
from seq2seq_online.server.memories import is_glossary, whole_of
from seq2seq_online.server.replies import invalid
from seq2seq_online.server.segments import for_javascript
from seq2seq_online.server.uploads import as_file

router = APIRouter(prefix="/editor")
_FOUND_SHOWN = 50


class Naming(BaseModel):
    name: Annotated[Text, Field(max_length=limits.NAME_CHARACTERS)]


class Segment(InMemory):
    source: Annotated[Text, Field(max_length=limits.SEGMENT_CHARACTERS)]


class Phrase(InMemory):
    q: Annotated[Text, Field(max_length=limits.PHRASE_CHARACTERS)]
    side: Literal["both", "source", "target"] = "both"


class Download(BaseModel):
    format: Literal["tmx", "tsv", "csv", "jsonl"] = "tmx"


@router.post("/memories")
async def make_memory(call: Incoming, fields: Fields) -> Response:
    make = call.server.memories.name_distinctly
    return await call.answer(call.lanes.records, call.own, make, None, _name(fields))


@router.put("/memories/{id}")
@open_to_memory_keys
async def rename_memory(call: Incoming, id: str, fields: Fields) -> Response:
    memory, name, memories = whole_of(call.model(id)), _name(fields), call.server.memories
    if call.key:  # a refusal would tell it another client's name
        return await call.answer(call.lanes.records, memory, memories.describe, memory, name, None)
    return await call.answer(call.lanes.records, memory, memories.name_distinctly, memory, name)


@router.get("/memories/{id}/file")
@open_to_memory_keys
async def download_memory(call: Incoming, id: str, fields: Fields) -> Response:
    memory, suffix = call.model(id), f".{checked(Download, fields).format}"
    name, kind = f"memory{suffix}", FORMATS[suffix]

    def written() -> Response:
        pairs = [Translation(e.source, e.target, e.context) for e in _edits(call, memory)]
        held = [p for p in pairs if not (kind.forbidden and kind.forbidden.search("".join(p)))]
        headers = {
            "Content-Disposition": f'attachment; filename="{name}"',
            "X-Pairs-Written": str(len(held)),
            "X-Pairs-Skipped": str(len(pairs) - len(held)),
        }
        with as_file(name, b"", suffix) as path:
            load(kind.module).write(held, path, call.server.memories.languages_of(memory))
            return Response(path.read_bytes(), 200, headers, "application/octet-stream")

    return await call.run(call.lanes.files, memory, written)


@router.post("/matches")
@open_to_memory_keys
async def matches(call: Incoming, fields: Fields) -> Response:
    asked, history = checked(Segment, fields), call.server.documents.history
    memory = call.model(asked.memory)

    def found() -> dict[str, Any]:
        scored = nearest(asked.source.strip(), _edits(call, memory))
        return {"matches": [history.described(memory, e) | {"score": n} for e, n in scored]}

    return await call.answer(call.lanes.records, memory, found)


@router.post("/concordance")
@open_to_memory_keys
async def concordance(call: Incoming, fields: Fields) -> Response:
    asked, history = checked(Phrase, fields), call.server.documents.history
    memory, pattern = call.model(asked.memory), phrase_pattern(asked.q)
    if not asked.q.strip():
        raise invalid("q: give a word or a phrase to search for.")
    in_source, in_target = asked.side != "target", asked.side != "source"

    def places(text: str) -> list[tuple[int, int]]:
        return for_javascript(text, [each.span() for each in pattern.finditer(text)])

    def found() -> dict[str, Any]:
        edits = [
            edit
            for edit in reversed(_edits(call, memory))
            if (in_source and pattern.search(edit.source))
            or (in_target and pattern.search(edit.target))
        ]
        shown = [
            history.described(memory, edit)
            | {"in_source": places(edit.source) if in_source else []}
            | {"in_target": places(edit.target) if in_target else []}
            for edit in edits[:_FOUND_SHOWN]
        ]
        return {"found": len(edits), "matches": shown}

    return await call.answer(call.lanes.records, memory, found)


def _name(fields: dict[str, Any]) -> str:
    if not (name := checked(Naming, fields).name.strip()):
        raise invalid("name: it is blank. Give the memory a name.")
    if is_glossary(name):
        raise invalid("name: names of the form weblate:… are for Weblate's glossaries alone.")
    return name


def _edits(call: Call, memory: int) -> list[Edit]:
    with call.server.documents.history.journals.use(memory) as translator:
        return Edits(translator).in_force()
