"""The part of ModernMT's REST API that its SDK and Weblate's connector use."""

import re
from pathlib import PurePath
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, BeforeValidator, Field

from seq2seq_online.config.settings import DEFAULT_BEAM
from seq2seq_online.corpus import Report, read_translations
from seq2seq_online.formats.kinds import FORMATS
from seq2seq_online.runtime.results import Candidate
from seq2seq_online.server.edits import Edits
from seq2seq_online.server.fields import Fields, Name, Text, check_batch, checked
from seq2seq_online.server.import_jobs import Job
from seq2seq_online.server.languages import check_pair, check_teaches, codes, suits
from seq2seq_online.server.masks import Unmasked, has_masks, unmasked
from seq2seq_online.server.memories import DEFAULT, is_glossary
from seq2seq_online.server.replies import RequestError, invalid, success, too_large
from seq2seq_online.server.services import Server
from seq2seq_online.server.uploads import as_file, uploaded

router = APIRouter()
_WEBLATE_PROBE = ("test", "en", "de")
_WEIGHTED = re.compile(r"([0-9]+):((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)")  # 2:1.0E-4
_EMPTY_IS_NONE = BeforeValidator(lambda value: None if value == "" else value)  # as SDKs send []


class Query(BaseModel):
    q: Text | list[Text]
    source: Annotated[Name | None, _EMPTY_IS_NONE] = None
    target: Name
    hints: Annotated[Name | list[Name] | None, _EMPTY_IS_NONE] = None
    context_vector: str = ""
    alt_translations: Annotated[int, Field(ge=0)] = 0


class Description(BaseModel):
    name: Name | None = None
    description: Annotated[str, Field(max_length=10_000)] | None = None


class NewMemory(Description):
    name: Name


class Unit(BaseModel):
    source: Name
    target: Name
    sentence: Text
    translation: Text
    tuid: Annotated[Name | None, _EMPTY_IS_NONE] = None


class Replacement(Unit):
    tuid: Name


@router.get("/translate/languages")
async def languages(server: Server) -> Response:
    return success(codes(server.memories.default.languages))


@router.api_route("/translate", methods=["GET", "POST"])
def translate(server: Server, fields: Fields) -> Response:
    check_batch(fields.get("q"))
    query, languages = checked(Query, fields), server.memories.default.languages
    asked = (query.source or "", query.target)
    if (query.q, *asked) == _WEBLATE_PROBE and not suits(asked, languages):
        return success({"translation": query.q})  # or Weblate would not save its settings
    check_pair(asked, languages)
    sources, memory = [query.q] if isinstance(query.q, str) else query.q, _memory(query)
    with server.memories.use(memory) as translator:
        edits = Edits(translator)
        questions = [
            unmasked(source, edits.sources_like(source) if has_masks(source) else [])
            for source in sources
        ]
        found = translator.search([each.source for each in questions], beam_size=DEFAULT_BEAM)
    _check_whole(found)
    shared = {"contextVector": f"{memory}:1"}
    if not query.source:
        shared["detectedLanguage"] = languages[0]  # assumed: the model reads no other
    results = [
        _translation(question, candidates, query.alt_translations)
        | {"characters": len(source)}
        | shared
        for source, question, candidates in zip(sources, questions, found, strict=True)
    ]
    return success(results[0] if isinstance(query.q, str) else results)


@router.get("/memories")
def list_memories(server: Server) -> Response:
    return success(server.memories.all())


@router.post("/memories")
def create_memory(server: Server, fields: Fields) -> Response:
    new = checked(NewMemory, fields)
    return success(server.memories.create(new.name, new.description))


@router.get("/memories/{id}")
def get_memory(server: Server, id: str) -> Response:
    return success(server.memories.get(id))


@router.put("/memories/{id}")
def describe_memory(server: Server, id: str, fields: Fields) -> Response:
    changes = checked(Description, fields)
    return success(server.memories.describe(id, changes.name, changes.description))


@router.delete("/memories/{id}")
def delete_memory(server: Server, id: str) -> Response:
    return success(server.memories.delete(id))


@router.post("/memories/{id}/content")
def add(server: Server, id: str, fields: Fields) -> Response:
    if "tmx" not in fields:
        return _learn(server, id, checked(Unit, fields))
    memory = server.memories.with_model(id)
    name, content = uploaded(fields, "tmx")
    suffix, report = PurePath(name.lower().removesuffix(".gz")).suffix, Report()
    with as_file(name, content, suffix if suffix in FORMATS else ".tmx") as path:
        pairs = read_translations(path, server.memories.default.languages, report=report)
    for places in report.places.values():
        places[:] = [place.replace(str(path), name) for place in places]
    return success(server.imports.start(memory, pairs, report).described())


@router.put("/memories/{id}/content")
def replace(server: Server, id: str, fields: Fields) -> Response:
    return _learn(server, id, checked(Replacement, fields))


@router.api_route("/memories/{id}/glossary", methods=["POST", "PUT"])
def glossary(server: Server, id: str) -> Response:
    """Weblate shows no suggestion until its glossary is taken, so it is told of 0 terms."""
    memory = server.memories.get(id)
    if not is_glossary(memory["name"]):
        message = "Glossaries are not applied. Add a sentence that uses the term instead."
        raise RequestError(400, "Unsupported", message)
    return success(server.imports.finished(Job(memory["id"], size=0)).described())


@router.get("/import-jobs/{id}")
def import_job(server: Server, id: str) -> Response:
    return success(server.imports.get(id).described())


def _learn(server: Server, id: str, unit: Unit) -> Response:
    memory = server.memories.with_model(id)
    check_teaches((unit.source, unit.target), server.memories.default.languages)
    with server.memories.use(memory) as translator:
        edit = Edits(translator).learn(unit.sentence, unit.translation, unit.tuid)
    job = Job(memory, size=1)
    job.note_learnt([edit])
    return success(server.imports.finished(job).described() | {"tuid": edit.id})


def _memory(query: Query) -> int | str:
    """Memories are not mixed: the heaviest of the context vector is used, or the first hint."""
    weights = {}
    for part in _listed(query.context_vector):
        if not (weighted := _WEIGHTED.fullmatch(part)):
            raise invalid("context_vector: give ID:WEIGHT, as in 2:0.9.")
        weights[weighted[1]] = float(weighted[2])
    if weights:
        return max(weights, key=weights.__getitem__)
    hints = query.hints if isinstance(query.hints, list) else _listed(query.hints or "")
    return hints[0].strip() if hints else DEFAULT


def _listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _check_whole(found: list[list[Candidate]]) -> None:
    """An error is all that clients show: none would notice a flag on half a translation."""
    if cut := [str(number) for number, (best, *_) in enumerate(found, 1) if best.truncated]:
        which = f"Segment {', '.join(cut)} of {len(found)}" if len(found) > 1 else "The segment"
        raise too_large(f"{which} is too long for the model to translate whole. Split it.")


def _translation(question: Unmasked, candidates: list[Candidate], others: int) -> dict[str, object]:
    best, *rest = (question.masked(each.text) for each in candidates)
    result = {"translation": best, "billedCharacters": 0, "match": candidates[0].match}
    result |= {"truncated": False}
    return result | ({"altTranslations": rest[:others]} if others else {})
