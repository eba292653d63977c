"""Checks what a caller gives a Translator, so that a mistake is named before any work is done."""

import itertools
import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

from seq2seq_online.errors import ConfigError
from seq2seq_online.grammar.terms import FORBID, MOST_TERM_BYTES, MOST_TERMS, USE, Term
from seq2seq_online.runtime.state.journal import Texts

Terms = Iterable[Sequence[str]] | Mapping[str, str]  # each a Term, or a source and a target
_NOT_IN_TERMS = re.compile("[\x00-\x1f\ud800-\udfff]")


def as_id(value: object) -> str:
    """A segment's number serves as well as its name."""
    return storable(str(value), "id")


def storable(text: str, name: str) -> str:
    """For what is journalled, though the model may never see it to refuse it."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ConfigError(f"The {name} {text!r} is not valid text.") from None
    return text


def check_count(value: int | None, name: str, least: int) -> None:
    if value is not None and not (isinstance(value, Integral) and value >= least):
        raise ConfigError(f"{name} must be a whole number, at least {least}, not {value!r}.")


def as_pair(value: Iterable[str]) -> Texts:
    texts = as_texts(value, "each pair")
    if len(texts) not in (2, 3):
        raise ConfigError(
            f"Each pair must be a source, a target and perhaps a context, not {len(texts)} strings."
        )
    return texts[0], texts[1], storable("".join(texts[2:]), "context")


def as_texts(values: Iterable[str], name: str, beside: list[str] | None = None) -> list[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ConfigError(f"{name} must be a list of strings, not {type(values).__name__}.")
    texts = list(values)
    for text in texts:
        if not isinstance(text, str):
            raise ConfigError(f"{name} must be strings, not {type(text).__name__}.")
    if beside is not None and len(texts) != len(beside):
        raise ConfigError(f"There are {len(beside)} sources but {len(texts)} {name}.")
    return texts


def listed_terms(values: object) -> list[Any]:
    if isinstance(values, str | bytes | Term) or not isinstance(values, Iterable):
        raise ConfigError(
            f"Give the terms as a list, not as a {type(values).__name__}. "
            "`read_terms` makes one from a file."
        )
    items = values.items() if isinstance(values, Mapping) else values
    if len(listed := list(itertools.islice(items, MOST_TERMS + 1))) > MOST_TERMS:
        raise ConfigError(f"A call takes at most {MOST_TERMS:,} terms. Give fewer at a time.")
    return listed


def as_terms(values: Terms) -> list[Term]:
    """Without outer spaces or repeats. A source and target that come twice have the later kind."""
    terms = {}
    for number, value in enumerate(listed_terms(values), 1):
        if not _is_strings(value, 2, 3):
            raise _bad_term(number, value, "must be (source, target), or a Term, of strings")
        term = Term(*(text.strip() for text in value))
        if fault := _fault_of(term):
            raise _bad_term(number, value, fault)
        terms[term[:2]] = term
    return list(terms.values())


def as_named_terms(values: Iterable[str | Sequence[str]]) -> list[tuple[str, str]]:
    """A source and a target for each. That of a source alone is blank."""
    named = []
    for number, value in enumerate(listed_terms(values), 1):
        texts = (value, "") if isinstance(value, str) else value
        if not _is_strings(texts, 2, 3):
            raise _bad_term(number, value, "must be a source, (source, target), or a Term")
        named.append((texts[0].strip(), texts[1].strip()))
    return named


def _is_strings(value: object, *counts: int) -> bool:
    return (
        isinstance(value, tuple | list)
        and len(value) in counts
        and all(isinstance(each, str) for each in value)
    )


def _fault_of(term: Term) -> str:
    if term.kind not in (USE, FORBID):
        return f"must be of the kind {USE!r} or {FORBID!r}"
    if not (term.source and term.target):
        return "needs a source and a target. To keep a name as it is, give it as both"
    if _NOT_IN_TERMS.search(term.source + term.target):
        return "holds a tab, a line break or a character that is not text. Take that out"
    if max(len(term.source.encode()), len(term.target.encode())) > MOST_TERM_BYTES:
        return f"has over {MOST_TERM_BYTES} bytes on one side. Shorten it, or `learn` it as an edit"
    return ""


def _bad_term(number: int, value: object, fault: str) -> ConfigError:
    shown = reprlib.repr(tuple(value) if isinstance(value, Term) else value)
    return ConfigError(f"Term {number}, {shown}, {fault}.")
