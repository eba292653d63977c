"""What the page asks of a memory itself: its name, its watched folders, and its pairs."""

import re
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from seq2seq_online.formats.kinds import FORMATS, load
from seq2seq_online.formats.units import Translation
from seq2seq_online.runtime.results import Edit
from seq2seq_online.server import limits
from seq2seq_online.server.editing.segments import for_javascript, nearest
from seq2seq_online.server.incoming.calls import Call, Incoming
from seq2seq_online.server.incoming.fields import Fields, InMemory, Text, checked
from seq2seq_online.server.incoming.guard import open_to_memory_keys
from seq2seq_online.server.incoming.uploads import as_file
from seq2seq_online.server.replies import invalid
from seq2seq_online.server.store.edits import Edits
from seq2seq_online.server.store.memories import is_glossary, reserved_name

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
    memory, name, memories = call.memory_with_model(id), _name(fields), call.server.memories
    if call.key:  # a refusal would tell it another client's name
        return await call.answer(call.lanes.records, memory, memories.describe, memory, name, None)
    return await call.answer(call.lanes.records, memory, memories.name_distinctly, memory, name)


@router.get("/memories/{id}/file")
@open_to_memory_keys
async def download_memory(call: Incoming, id: str, fields: Fields) -> Response:
    part, suffix = call.part(id), f".{checked(Download, fields).format}"
    name, kind = f"memory{suffix}", FORMATS[suffix]

    def written() -> Response:
        pairs = [Translation(e.source, e.target, e.context) for e in _edits(call, part)]
        held = [p for p in pairs if not (kind.forbidden and kind.forbidden.search("".join(p)))]
        headers = {
            "Content-Disposition": f'attachment; filename="{name}"',
            "X-Pairs-Written": str(len(held)),
            "X-Pairs-Skipped": str(len(pairs) - len(held)),
        }
        with as_file(name, b"", suffix) as path:
            load(kind.module).write(held, path, call.server.memories.languages_of(part))
            return Response(path.read_bytes(), 200, headers, "application/octet-stream")

    return await call.run(call.lanes.files, part, written)


@router.get("/memories/{id}/watched")
@open_to_memory_keys
async def watched_files(call: Incoming, id: str) -> Response:
    memory = call.memory(id)["id"]
    own = [watch for watch in call.server.watches if watch.memory == memory]
    return await call.answer(call.lanes.records, memory, lambda: [w.described() for w in own])


@router.post("/matches")
@open_to_memory_keys
async def matches(call: Incoming, fields: Fields) -> Response:
    asked, history = checked(Segment, fields), call.server.history
    part = call.part(asked.memory)

    def found() -> dict[str, Any]:
        scored = nearest(asked.source.strip(), _edits(call, part))
        return {"matches": [history.described(part, e) | {"score": n} for e, n in scored]}

    return await call.answer(call.lanes.records, part, found)


@router.post("/concordance")
@open_to_memory_keys
async def concordance(call: Incoming, fields: Fields) -> Response:
    asked, history = checked(Phrase, fields), call.server.history
    part, pattern = call.part(asked.memory), _phrase_pattern(asked.q)
    if not asked.q.strip():
        raise invalid("q: give a word or a phrase to search for.")
    in_source, in_target = asked.side != "target", asked.side != "source"

    def places(text: str) -> list[tuple[int, int]]:
        return for_javascript(text, [each.span() for each in pattern.finditer(text)])

    def found() -> dict[str, Any]:
        edits = [
            edit
            for edit in reversed(_edits(call, part))
            if (in_source and pattern.search(edit.source))
            or (in_target and pattern.search(edit.target))
        ]
        shown = [
            history.described(part, edit)
            | {"in_source": places(edit.source) if in_source else []}
            | {"in_target": places(edit.target) if in_target else []}
            for edit in edits[:_FOUND_SHOWN]
        ]
        return {"found": len(edits), "matches": shown}

    return await call.answer(call.lanes.records, part, found)


def _name(fields: dict[str, Any]) -> str:
    if not (name := checked(Naming, fields).name.strip()):
        raise invalid("name: it is blank. Give the memory a name.")
    if is_glossary(name):
        raise reserved_name()
    return name


def _edits(call: Call, part: int) -> list[Edit]:
    with call.server.memories.use(part) as translator:
        return Edits(translator).in_force()


def _phrase_pattern(phrase: str) -> re.Pattern[str]:
    """In any case, with any white space and either apostrophe."""
    words = (re.sub("['’]", "['’]", re.escape(word)) for word in phrase.split())
    return re.compile(r"\s+".join(words), re.IGNORECASE)
