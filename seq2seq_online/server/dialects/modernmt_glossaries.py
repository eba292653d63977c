"""ModernMT's two types of glossary, as the terms that they give for each language pair."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from seq2seq_online.corpus import Report, read_terms
from seq2seq_online.corpus.glossaries import as_a_term
from seq2seq_online.errors import CorpusError, Error
from seq2seq_online.files import decoded_lines
from seq2seq_online.formats.cells import quoted_rows, width
from seq2seq_online.formats.languages import parse
from seq2seq_online.formats.units import Languages, Reason, Skip, tidy
from seq2seq_online.grammar.terms import MOST_TERMS, Term
from seq2seq_online.runtime.arguments import as_terms
from seq2seq_online.server import actions
from seq2seq_online.server.incoming.calls import Incoming
from seq2seq_online.server.incoming.fields import Fields, Name, Text, checked
from seq2seq_online.server.incoming.guard import open_to_memory_keys
from seq2seq_online.server.incoming.uploads import as_file, suffix_of, uploaded
from seq2seq_online.server.languages import pair_for, sides_of, unsupported
from seq2seq_online.server.limits import NAME_CHARACTERS
from seq2seq_online.server.replies import invalid, too_large
from seq2seq_online.server.services import Services
from seq2seq_online.server.store.glossaries import NO_TERMS, Entry
from seq2seq_online.server.store.import_jobs import ImportJob

router = APIRouter()
Type = Literal["unidirectional", "equivalent"]
Sides = tuple[list[int], list[int]]  # the places of the sources, and of the targets
_MOST_LINES = 3 * MOST_TERMS  # blank ones too
_HEADERS = {
    "unidirectional": "two language codes, as in {},{}",
    "equivalent": "tuid and two or more language codes, as in tuid,{},{}",
}


class Upload(BaseModel):
    type: Type = "unidirectional"


class InLanguage(BaseModel):
    term: Annotated[Text, Field(pattern=r"\S")]
    language: Name


class NewEntry(Upload):
    terms: Annotated[list[InLanguage], Field(min_length=2)]
    tuid: Annotated[str, Field(max_length=NAME_CHARACTERS, coerce_numbers_to_str=True)] = ""


@router.api_route("/memories/{id}/glossary", methods=["POST", "PUT"])
@open_to_memory_keys
async def glossary(call: Incoming, id: str, fields: Fields, request: Request) -> Response:
    """The job is finished on return: Weblate does not poll it."""
    memory, server, replacing = call.memory(id)["id"], call.server, request.method == "PUT"
    pairs = call.pairs(id)
    if "terms" in fields or replacing:
        entry = checked(NewEntry, fields)
        if replacing and entry.type == "equivalent" and not entry.tuid:
            raise invalid("tuid: give that of the entry to replace.")
        add = partial(_add, server, memory, pairs, entry, replacing)
        return await call.answer(call.lanes.edits, memory, add)
    takes_terms = any(each.takes_terms for each in server.memories.kept_loaded.values())
    work = _keep if server.memories.is_weblates(memory) and not takes_terms else _upload
    return await call.answer(call.lanes.files, memory, work, server, memory, pairs, fields)


def _add(
    server: Services, memory: int, pairs: list[Languages], new: NewEntry, replacing: bool
) -> dict[str, Any]:
    texts, codes = [each.term for each in new.terms], [each.language for each in new.terms]
    if new.type == "unidirectional" and len(texts) != 2:
        raise invalid(f"terms: give a source and a target, not {len(texts)} terms.")
    entries = {
        languages: [Entry(as_terms(_term_pairs(texts, sides)), new.tuid.strip() or None)]
        for languages, sides in _sides(codes, new.type, pairs).items()
    }
    by_source = replacing and new.type == "unidirectional"
    return actions.keep_terms(server, memory, entries, Report(), by_source)


def _upload(
    server: Services, memory: int, pairs: list[Languages], fields: dict[str, Any]
) -> dict[str, Any]:
    type = checked(Upload, fields).type
    (name, content), report = uploaded(fields, "csv"), Report()
    is_tbx = suffix_of(name) == ".tbx"

    def from_tbx(languages: Languages, report: Report) -> list[Entry]:
        return [Entry(read_terms(path, languages, report=report))]

    with as_file(name, content, ".tbx" if is_tbx else ".csv", report) as path:
        if is_tbx:
            entries = actions.read_for_each(pairs, from_tbx, report)
        else:  # Weblate sends a glossary once, so one bad row must not cost it the others
            entries = _read(path, type, pairs, report, not server.memories.is_weblates(memory))
    return actions.keep_terms(server, memory, entries, report)


def _keep(
    server: Services, memory: int, pairs: list[Languages], fields: dict[str, Any]
) -> dict[str, Any]:
    """For a later model. Weblate shows no suggestion until its glossary is taken."""
    with suppress(Error):
        _upload(server, memory, pairs, fields)
    return server.imports.finished(ImportJob(memory, size=0, warnings=[NO_TERMS])).described()


def _read(
    path: Path, type: Type, served: Sequence[Languages], report: Report, strict: bool
) -> dict[Languages, list[Entry]]:
    """A row that breaks its type's rules is an error if `strict`, and is skipped if not."""
    rows = _rows(path)
    place, header = next(rows, (str(path), []))
    first, header = int(type == "equivalent"), header[: width(header)]
    codes = header[first:]
    is_whole = len(codes) >= 2 and header[0].lower() == "tuid" if first else len(codes) == 2
    if not (is_whole and all(map(parse, codes))):
        wanted = _HEADERS[type].format(*served[0])
        raise CorpusError(f"{place}: the header for type={type} is {wanted}. Begin with that.")
    sides, count = _sides(codes, type, served), 0
    entries = {languages: list[Entry]() for languages in sides}
    for place, cells in rows:
        cells += [""] * (len(header) - len(cells))
        if strict and width(cells) > len(header):
            raise CorpusError(
                f"{place}: expected {len(header)} columns, found {width(cells)}. "
                "Put a term that has a comma in quotation marks."
            )
        if strict and not all(cells[: 1 if first else 2]):
            lacking = "its tuid" if first else "a source or a target"
            raise CorpusError(f"{place}: the row lacks {lacking}. Fill that in, or delete the row.")
        for languages, each in sides.items():
            terms, pairs = list[Term](), _term_pairs(cells[first:], each)
            if not pairs:
                report.add(Skip(Reason.BLANK, place))
            for source, target in pairs:
                if all(term := Term(as_a_term(source), as_a_term(target))):
                    terms.append(term)
                else:
                    report.add(Skip(Reason.NO_TERM, place))
            entries[languages].append(Entry(terms, cells[0] if first else None))
            if (count := count + max(len(pairs), 1)) > MOST_TERMS * len(sides):
                raise too_large(f"A glossary has at most {MOST_TERMS:,} terms. Send fewer.")
    return entries


def _rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Those that are not blank. No code holds a separator, so the header tells which it is."""
    header = next(filter(str.strip, islice(decoded_lines(path), _MOST_LINES)), "")
    delimiter = found[0] if (found := re.search("[,;\t]", header)) else ","
    for number, cells in quoted_rows(path, delimiter):
        if number > _MOST_LINES:
            raise too_large(f"A glossary has at most {_MOST_LINES:,} lines. Send it in parts.")
        if width(cells):
            yield f"{path}, line {number}", list(map(tidy, cells))


def _sides(codes: Sequence[str], type: Type, pairs: Sequence[Languages]) -> dict[Languages, Sides]:
    if type == "unidirectional":
        return {pair_for((codes[0], codes[1]), pairs): ([0], [1])}
    found = {pair: sides for pair in pairs if all(sides := sides_of(codes, pair))}
    if not found:
        raise unsupported(f"but the terms are in {', '.join(dict.fromkeys(codes))[:200]}", pairs)
    # Terms in exactly one pair's codes are that pair's alone: pt-BR's are not for pt-PT too.
    named = {
        pair: (codes[sources[0]], codes[targets[0]]) for pair, (sources, targets) in found.items()
    }
    return {
        pair: sides
        for pair, sides in found.items()
        if named[pair] == pair or named[pair] not in found
    }


def _term_pairs(texts: Sequence[str], sides: Sides) -> list[tuple[str, str]]:
    sources, targets = ([texts[i] for i in side if texts[i]] for side in sides)
    if len(sources) * len(targets) > MOST_TERMS:
        raise too_large(f"An entry gives at most {MOST_TERMS:,} terms. Send fewer.")
    return [(source, target) for source in sources for target in targets]
