"""The part of ModernMT's REST API that its SDK and Weblate's connector use."""

import asyncio
import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, BeforeValidator, Field

from seq2seq_online.corpus import Report, Translation, read_translations
from seq2seq_online.formats.kinds import FORMATS
from seq2seq_online.formats.units import Languages
from seq2seq_online.runtime.results import Candidate
from seq2seq_online.server import actions
from seq2seq_online.server.editing.paired_files import received
from seq2seq_online.server.incoming.access import key_in
from seq2seq_online.server.incoming.calls import Call, Incoming
from seq2seq_online.server.incoming.fields import Fields, Name, Text, check_batch, checked
from seq2seq_online.server.incoming.guard import Dialect, open_to_memory_keys
from seq2seq_online.server.incoming.uploads import as_file, suffix_of, uploaded
from seq2seq_online.server.languages import codes, suits, unsupported
from seq2seq_online.server.limits import SHORT_CALL_CHARACTERS
from seq2seq_online.server.replies import failure, invalid, success
from seq2seq_online.server.services import Services
from seq2seq_online.server.store.edits import Edits
from seq2seq_online.server.store.import_jobs import no_job
from seq2seq_online.server.store.keys import needs_servers_key
from seq2seq_online.server.store.memories import is_glossary, memory_of
from seq2seq_online.server.store.weblate_masks import Unmasked, has_masks, unmasked

router = APIRouter()
DIALECT = Dialect("", lambda request: [key_in(request.headers)], failure)
_WEBLATE_PROBE = ("test", "en", "de")
_WEIGHTED = re.compile(r"([0-9]+):((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)")  # 2:1.0E-4
_EMPTY_IS_NONE = BeforeValidator(lambda value: None if value == "" else value)  # as SDKs send []


class Query(BaseModel):
    q: Text | list[Text]
    source: Annotated[Name | None, _EMPTY_IS_NONE] = None
    target: Name
    hints: Annotated[Name | list[Name] | None, _EMPTY_IS_NONE] = None
    context_vector: str = ""
    glossaries: Annotated[Name | list[Name] | None, _EMPTY_IS_NONE] = None
    ignore_glossary_case: Annotated[bool | None, _EMPTY_IS_NONE] = None
    alt_translations: Annotated[int, Field(ge=0)] = 0


class Description(BaseModel):
    name: Name | None = None
    description: Annotated[str, Field(max_length=10_000)] | None = None


class NewMemory(Description):
    name: Name


class Pair(BaseModel):
    source: Name
    target: Name


class NewEdit(Pair):
    sentence: Text
    translation: Text
    tuid: Annotated[Name | None, _EMPTY_IS_NONE] = None


class Replacement(NewEdit):
    tuid: Name


@router.get("/translate/languages")
@open_to_memory_keys
async def languages(call: Incoming) -> Response:
    listed = (code for pair in call.server.memories.pairs for code in codes(pair))
    return success(list(dict.fromkeys(listed)))


@router.api_route("/translate", methods=["GET", "POST"])
@open_to_memory_keys
async def translate(call: Incoming, fields: Fields) -> Response:
    check_batch(fields.get("q"))
    query, memories = checked(Query, fields), call.server.memories
    asked = (query.source or "", query.target)
    if (query.q, *asked) == _WEBLATE_PROBE and not any(suits(asked, p) for p in memories.pairs):
        return success({"translation": query.q})  # or Weblate would not save its settings
    sources = [query.q] if isinstance(query.q, str) else query.q
    part = actions.part_for(call, _memory(query), asked)
    questions = [Unmasked(source, []) for source in sources]
    if any(map(has_masks, sources)):
        questions = await call.run(call.lanes.short, part, _unmasked, call.server, part, sources)
    found = await actions.translate(
        call,
        part,
        [each.source for each in questions],
        glossaries=_ids(query.glossaries),
        exact_case=query.ignore_glossary_case is False,
    )
    shared = {"contextVector": f"{memory_of(part)}:1"}
    if not query.source:
        # Assumed: the model reads no other.
        shared["detectedLanguage"] = memories.languages_of(part)[0]

    def reply() -> Response:
        results = [
            _translation(question, candidates, query.alt_translations)
            | {"characters": len(source)}
            | shared
            for source, question, candidates in zip(sources, questions, found, strict=True)
        ]
        return success(results[0] if isinstance(query.q, str) else results)

    # The checks of a long call would hold up every other call.
    is_short = sum(map(len, sources)) <= SHORT_CALL_CHARACTERS
    return reply() if is_short else await asyncio.to_thread(reply)


@router.get("/memories")
@open_to_memory_keys
async def list_memories(call: Incoming, request: Request) -> Response:
    """Weblate uses and deletes glossaries by their names, so it is shown none of a client's."""
    memories = call.memories()
    if not call.key and request.headers.get("mmt-platform") == "Weblate":
        memories = [each for each in memories if not call.server.memories.owner_of(each["id"])]
    return success(memories)


@router.post("/memories")
@open_to_memory_keys
async def create_memory(call: Incoming, fields: Fields) -> Response:
    """A memory's key can make only glossaries, without which Weblate would not work with it."""
    new, create = checked(NewMemory, fields), call.server.memories.create
    if call.key and not is_glossary(new.name):
        raise needs_servers_key()
    owner = call.key and call.key.memory
    return await call.answer(call.lanes.records, call.own, create, new.name, new.description, owner)


@router.get("/memories/{id}")
@open_to_memory_keys
async def get_memory(call: Incoming, id: str) -> Response:
    return success(call.memory(id))


@router.put("/memories/{id}")
@open_to_memory_keys
async def describe_memory(call: Incoming, id: str, fields: Fields) -> Response:
    memory, new = call.memory(id)["id"], checked(Description, fields)
    describe = partial(call.server.memories.describe, memory, new.name, new.description)
    return await call.answer(call.lanes.records, memory, describe)


@router.delete("/memories/{id}")
@open_to_memory_keys
async def delete_memory(call: Incoming, id: str) -> Response:
    memory = call.memory(id)["id"]
    if call.key and memory == call.own:
        raise needs_servers_key()
    if "." in id:
        raise invalid(f"A memory is deleted with all its language pairs. To do so, give {memory}.")
    lane = call.lanes.records if call.key else call.lanes.administration
    return await call.answer(lane, memory, call.server.eraser.delete_memory, memory)


@router.post("/memories/{id}/content")
@open_to_memory_keys
async def add(call: Incoming, id: str, fields: Fields) -> Response:
    part, served = call.part(id), call.pairs(id)
    if "tmx" not in fields:
        return await _learn(call, id, checked(NewEdit, fields))
    if "target" in fields:
        named = checked(Pair, fields)
        part = actions.part_for(call, id, (named.source, named.target), teaching=True)
        served = [call.server.memories.languages_of(part)]
    return await call.answer(call.lanes.files, part, _import, call.server, part, served, fields)


@router.put("/memories/{id}/content")
@open_to_memory_keys
async def replace(call: Incoming, id: str, fields: Fields) -> Response:
    call.part(id)  # an unknown memory is named before a wrong field is
    return await _learn(call, id, checked(Replacement, fields))


@router.get("/import-jobs/{id}")
@open_to_memory_keys
async def import_job(call: Incoming, id: str) -> Response:
    job = call.server.imports.get(id)
    if not call.sees(job.memory):
        raise no_job()
    return success(job.described())


def _unmasked(server: Services, part: int, sources: list[str]) -> list[Unmasked]:
    with server.memories.use(part) as translator:
        edits = Edits(translator)
        return [
            unmasked(source, edits.sources_like(source) if has_masks(source) else [])
            for source in sources
        ]


def _import(
    server: Services, part: int, served: list[Languages], fields: dict[str, Any]
) -> dict[str, Any]:
    """A TMX file teaches every pair that it has, unless the call names one."""
    report = Report()
    is_paired = "translation" in fields or "other" in fields
    name, content = ("", b"") if is_paired else uploaded(fields, "tmx")
    suffix = suffix_of(name) if suffix_of(name) in FORMATS else ".tmx"
    if len(served) > 1 and (is_paired or suffix != ".tmx"):
        raise unsupported("so give this file's source and target too", served)

    def read(languages: Languages, report: Report) -> list[Translation]:
        if not is_paired:
            with as_file(name, content, suffix, report) as path:
                return read_translations(path, languages, report=report)
        upload = received(fields, "tmx", languages)
        with upload.as_files(report) as (source, translation):
            if not translation:
                raise invalid(f"{upload.translation_label} is empty, so it has nothing to learn.")
            return read_translations(Path(f"{source}={translation}"), languages, report=report)

    with actions.naming_pair(server, part, lambda other: read(other, Report())):
        pairs = actions.read_for_each(served, read, report)
    return actions.start_import(server, memory_of(part), pairs, report).described()


async def _learn(call: Call, id: str, new: NewEdit) -> Response:
    part = actions.part_for(call, id, (new.source, new.target), teaching=True)
    edit = new.sentence, new.translation, new.tuid
    return await call.answer(call.lanes.edits, part, actions.learn, call.server, part, *edit)


def _memory(query: Query) -> str | None:
    """Memories are not mixed: the heaviest of the context vector is used, or the first hint."""
    weights = {}
    for item in _listed(query.context_vector):
        if not (weighted := _WEIGHTED.fullmatch(item)):
            raise invalid("context_vector: give ID:WEIGHT, as in 2:0.9.")
        weights[weighted[1]] = float(weighted[2])
    if weights:
        return max(weights, key=weights.__getitem__)
    return next(iter(_ids(query.hints)), None)


def _ids(given: str | list[str] | None) -> list[str]:
    return _listed(",".join(given) if isinstance(given, list) else given or "")


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _translation(question: Unmasked, candidates: list[Candidate], others: int) -> dict[str, object]:
    best, *rest = (question.masked(each.text) for each in candidates)
    result = {"translation": best, "billedCharacters": 0, "match": candidates[0].match}
    result |= {"truncated": False, "problems": [each._asdict() for each in candidates[0].problems]}
    result["terms"] = [term._asdict() for term in candidates[0].terms]
    return result | ({"altTranslations": rest[:others]} if others else {})
