"""ModernMT's two types of glossary, as the terms that they give for the model's languages."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

from seq2seq_online.corpus import Report
from seq2seq_online.corpus.glossaries import as_a_term
from seq2seq_online.errors import CorpusError
from seq2seq_online.files import decoded_lines
from seq2seq_online.formats.cells import quoted_rows, width
from seq2seq_online.formats.languages import describe, parse
from seq2seq_online.formats.units import Languages, Reason, Skip, tidy
from seq2seq_online.grammar.terms import MOST_TERMS, Term
from seq2seq_online.runtime.arguments import as_terms
from seq2seq_online.server.glossaries import Entry
from seq2seq_online.server.languages import check_pair, sides_of
from seq2seq_online.server.replies import RequestError, invalid, too_large

Type = Literal["unidirectional", "equivalent"]
Sides = tuple[list[int], list[int]]  # the places of the sources, and of the targets
_MOST_LINES = 3 * MOST_TERMS  # blank ones too
_HEADERS = {
    "unidirectional": "two language codes, as in {},{}",
    "equivalent": "tuid and two or more language codes, as in tuid,{},{}",
}


def entry_of(
    texts: Sequence[str], codes: Sequence[str], type: Type, tuid: str | None, languages: Languages
) -> Entry:
    """Of the terms of one call, each in the language of its code."""
    if type == "unidirectional" and len(texts) != 2:
        raise invalid(f"terms: give a source and a target, not {len(texts)} terms.")
    return Entry(as_terms(_pairs(texts, _sides(codes, type, languages))), tuid)


def read_entries(
    path: Path, type: Type, languages: Languages, report: Report, strict: bool
) -> list[Entry]:
    """A row that breaks its type's rules is an error if `strict`, and is skipped if not."""
    rows = _rows(path)
    place, header = next(rows, (str(path), []))
    first, header = int(type == "equivalent"), header[: width(header)]
    codes = header[first:]
    is_whole = len(codes) >= 2 and header[0].lower() == "tuid" if first else len(codes) == 2
    if not (is_whole and all(map(parse, codes))):
        wanted = _HEADERS[type].format(*languages)
        raise CorpusError(f"{place}: the header for type={type} is {wanted}. Begin with that.")
    sides, entries, count = _sides(codes, type, languages), [], 0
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
        terms, pairs = list[Term](), _pairs(cells[first:], sides)
        if not pairs:
            report.add(Skip(Reason.BLANK, place))
        for source, target in pairs:
            if all(term := Term(as_a_term(source), as_a_term(target))):
                terms.append(term)
            else:
                report.add(Skip(Reason.NO_TERM, place))
        entries.append(Entry(terms, cells[0] if first else None))
        if (count := count + max(len(pairs), 1)) > MOST_TERMS:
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


def _sides(codes: Sequence[str], type: Type, languages: Languages) -> Sides:
    if type == "unidirectional":
        check_pair((codes[0], codes[1]), languages)
        return [0], [1]
    sources, targets = sides_of(codes, languages)
    if not (sources and targets):
        given = ", ".join(dict.fromkeys(codes))[:200]
        message = f"This model translates {describe(languages)}, but the terms are in {given}."
        raise RequestError(400, "UnsupportedLanguage", message)
    return sources, targets


def _pairs(texts: Sequence[str], sides: Sides) -> list[tuple[str, str]]:
    sources, targets = ([texts[i] for i in side if texts[i]] for side in sides)
    if len(sources) * len(targets) > MOST_TERMS:
        raise too_large(f"An entry gives at most {MOST_TERMS:,} terms. Send fewer.")
    return [(source, target) for source in sources for target in targets]
