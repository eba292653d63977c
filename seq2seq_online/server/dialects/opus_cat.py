"""OPUS-CAT's REST API, as its plugins for Trados, memoQ and OmegaT use it, and Wordfast does.

A model tag is a memory's name. Parameters come in the query, and their names in any letter case.
"""

import itertools
import re
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import BaseModel

from seq2seq_online.corpus import Report, Translation
from seq2seq_online.formats.languages import describe
from seq2seq_online.formats.units import TAG, Reason, Skip, tidy
from seq2seq_online.server import actions
from seq2seq_online.server.incoming.access import key_in
from seq2seq_online.server.incoming.calls import Call, Incoming
from seq2seq_online.server.incoming.fields import Name, Text, checked, json_object, query_of
from seq2seq_online.server.incoming.guard import Dialect, open_to_memory_keys
from seq2seq_online.server.replies import RequestError, invalid
from seq2seq_online.server.store.memories import is_glossary, labelled, memory_of

router = APIRouter(prefix="/mtrestservice")
_NO_TAG = ("", '""')  # memoQ sends two quotation marks
# Trados's plugin spells tags as these words, and adds a space on each side.
_WORD = re.compile(r" ?\b(PLACEHOLDER|TAGPAIRSTART|TAGPAIREND)\b ?")


class Asked(BaseModel):
    srclangcode: Name
    trglangcode: Name
    modeltag: Text = ""


class Query(Asked):
    input: Text


class Segment(BaseModel):
    source: Text = ""
    target: Text = ""


class Batch(BaseModel):
    """The plugin shuffles a job's segments, and puts the first 200 aside. Both are learnt."""

    input: list[dict[str, Any]] = []
    validation: list[dict[str, Any]] = []


async def _parameters(request: Request) -> dict[str, Any]:
    return _in_lower_case(query_of(request))


Parameters = Annotated[dict[str, Any], Depends(_parameters)]


@router.api_route("/translatejson", methods=["GET", "POST"])
@router.post("/translatepost")
@open_to_memory_keys
async def opus_cat_translate(call: Incoming, parameters: Parameters) -> Response:
    text = await _translation(call, checked(Query, parameters))
    return JSONResponse({"translation": text, "Translation": text})


@router.get("/translate")
@open_to_memory_keys
async def opus_cat_translate_bare(call: Incoming, parameters: Parameters) -> Response:
    return PlainTextResponse(await _translation(call, checked(Query, parameters)))


@router.get("/listsupportedlanguagepairs")
@open_to_memory_keys
async def opus_cat_pairs(call: Incoming) -> Response:
    bare = ([re.split("[-_]", code)[0] for code in pair] for pair in call.server.memories.pairs)
    return JSONResponse(list(dict.fromkeys(map("-".join, bare))))


@router.get("/getlanguagepairmodeltags")
@open_to_memory_keys
async def opus_cat_tags(call: Incoming, parameters: Parameters) -> Response:
    asked = checked(Asked, parameters)
    try:
        _part(call, asked)
    except RequestError as error:  # the settings dialog asks for each pair of a project
        if error.kind == "UnsupportedLanguage":
            return JSONResponse([])
        raise
    return JSONResponse(list(_tags(call)))


@router.get("/checkmodelstatus")
@open_to_memory_keys
async def opus_cat_status(call: Incoming, parameters: Parameters) -> Response:
    """A sentence that the user is shown. An error's text would not be."""
    asked, memories = checked(Asked, parameters), call.server.memories
    try:
        part = _part(call, asked)
    except RequestError as error:
        return JSONResponse(str(error))
    status = f"Ready: {describe(memories.languages_of(part))}, memory {memories.get(part)['name']}."
    is_unknown = asked.modeltag not in _NO_TAG and not _memory(call, asked.modeltag)
    return JSONResponse(f"No memory is called {asked.modeltag}. " * is_unknown + status)


@router.post("/preorderbatch")
@open_to_memory_keys
async def opus_cat_preorder(call: Incoming, parameters: Parameters) -> Response:
    """Nothing is translated ahead, since that would miss the corrections made meanwhile."""
    _part(call, checked(Asked, parameters))
    return Response()


@router.post("/customize")
@open_to_memory_keys
async def opus_cat_customize(call: Incoming, request: Request, parameters: Parameters) -> Response:
    """An import. A new tag makes a memory, as it makes a model in OPUS-CAT."""
    asked, server = checked(Asked, parameters), call.server
    part, body = _part(call, asked, teaching=True), await request.body()

    def start() -> Response:
        pairs, report = _pairs(body)
        memory = memory_of(part)
        if asked.modeltag not in _NO_TAG and not (call.key or _memory(call, asked.modeltag)):
            if not asked.modeltag.strip() or is_glossary(asked.modeltag):
                raise invalid("modelTag: give the name of a memory.")
            # Not a twin of one that this caller cannot see: the name would then find neither.
            memory = server.memories.name_distinctly(None, asked.modeltag.strip())["id"]
        actions.start_import(server, memory, {server.memories.languages_of(part): pairs}, report)
        return Response()

    return await call.run(call.lanes.files, part, start)


async def _translation(call: Call, query: Query) -> str:
    source = with_tags(query.input)
    [candidates] = await actions.translate(call, _part(call, query), [source])
    if source == query.input:
        return candidates[0].text
    # The plugin gives tags back by their order, so one that was moved would take another's place.
    in_order = (each for each in candidates if TAG.findall(each.text) == TAG.findall(source))
    best = candidates[0] if candidates[0].match == 1 else next(in_order, candidates[0])
    return with_words(best.text, query.input)


def with_tags(text: str) -> str:
    """`a  TAGPAIRSTART b TAGPAIREND .` gives `a <g1>b</g1>.`, as the job's own file does."""
    taken = {tag.strip("</gx>") for tag in TAG.findall(text)}
    numbers, opened = (n for n in itertools.count(1) if str(n) not in taken), list[int]()
    is_collapsed = "  " not in text  # something has joined the spaces, and words must not join

    def tag(found: re.Match[str]) -> str:
        before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
        space = " " * (is_collapsed and before.strip() != "" and after.isalnum())
        if found[1] == "TAGPAIRSTART":
            opened.append(next(numbers))
            return f"{space}<g{opened[-1]}>"
        if found[1] == "TAGPAIREND":
            return f"</g{opened.pop() if opened else next(numbers)}>{space}"
        return f"{space}<x{next(numbers)}/>{space}"

    return _WORD.sub(tag, text)


def with_words(translation: str, question: str) -> str:
    """The plugin needs each word set off from letters, and keeps any other space that is added."""
    own, pieces = set(TAG.findall(question)), [""]  # what only looks like a tag stays
    for piece in filter(None, TAG.split(translation)):
        if TAG.fullmatch(piece) and piece not in own:
            piece = {"</": "TAGPAIREND", "<g": "TAGPAIRSTART"}.get(piece[:2], "PLACEHOLDER")
        pieces += [" " * bool(re.fullmatch(r"\w\w", pieces[-1][-1:] + piece[0])), piece]
    return "".join(pieces)


def _pairs(body: bytes) -> tuple[list[Translation], Report]:
    batch, pairs, report = checked(Batch, _in_lower_case(json_object(body))), [], Report()
    for number, each in enumerate([*batch.validation, *batch.input], 1):
        segment = checked(Segment, _in_lower_case(each))
        source, target = tidy(with_tags(segment.source)), tidy(with_tags(segment.target))
        if source and target:
            pairs.append(Translation(source, target))
        else:
            report.add(Skip(Reason.BLANK, f"segment {number}"))
    if not pairs:
        raise invalid("Input: no segment has both a Source and a Target.")
    return pairs, report


def _part(call: Call, asked: Asked, teaching: bool = False) -> int:
    """As in OPUS-CAT, a tag that is not known stands for the main model."""
    languages = asked.srclangcode, asked.trglangcode
    return actions.part_for(call, _memory(call, asked.modeltag), languages, teaching)


def _memory(call: Call, tag: str) -> str | None:
    """By its name, or else by its id."""
    tags, wanted = _tags(call), tag.strip()
    by_name = {name.casefold(): id for name, id in tags.items()}
    return by_name.get(wanted.casefold()) or (wanted if wanted in tags.values() else None)


def _tags(call: Call) -> dict[str, str]:
    memories = labelled([each for each in call.memories() if not is_glossary(each["name"])])
    return {each["label"]: str(each["id"]) for each in memories}


def _in_lower_case(fields: dict[str, Any]) -> dict[str, Any]:
    return {name.lower(): value for name, value in fields.items()}


def _keys(request: Request) -> list[str]:
    """Wordfast's user types the address, so there the key can ride in `tokenCode`."""
    code = _in_lower_case(dict(request.query_params)).get("tokencode", "")
    return ["" if code == "0" else code.replace(" ", "+"), key_in(request.headers)]


def _failure(error: RequestError) -> Response:
    """memoQ's plugin does not look at the status, so it must find no text to show."""
    status = 503 if error.status == 429 else error.status
    return JSONResponse({"translation": "", "Message": str(error)}, status, error.headers)


DIALECT = Dialect("/mtrestservice/", _keys, _failure, has_keyless_clients=True)
