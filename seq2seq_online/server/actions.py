"""Translating, learning and keeping terms, in no API's words.

A memory has a *part* for each language pair, and each function here works on parts:

    part = actions.part_for(call, memory=None, asked=("en-GB", "es"))
    [[best, *others]] = await actions.translate(call, part, ["Click OK."])
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations
from typing import Any, TypeVar

from seq2seq_online.corpus import Report, Translation
from seq2seq_online.errors import CorpusError, Error
from seq2seq_online.formats.languages import agrees, describe
from seq2seq_online.formats.units import Languages
from seq2seq_online.grammar.terms import REMOVE
from seq2seq_online.runtime.results import Candidate, TermChange
from seq2seq_online.server.incoming.calls import Call
from seq2seq_online.server.languages import pair_for, unsupported
from seq2seq_online.server.replies import too_large
from seq2seq_online.server.services import Services
from seq2seq_online.server.store.edits import Edits
from seq2seq_online.server.store.glossaries import Entry
from seq2seq_online.server.store.import_jobs import ImportJob
from seq2seq_online.server.store.memories import memory_of

T = TypeVar("T")


def part_for(call: Call, memory: str | None, asked: Languages, teaching: bool = False) -> int:
    """`memory` is an id, or None for the caller's own. A source language of "" suits any."""
    memories = call.server.memories
    languages = pair_for(asked, memories.pairs, teaching)
    return memories.part_of(call.memory_with_model(memory), languages)


async def translate(
    call: Call,
    part: int,
    sources: Sequence[str],
    glossaries: Sequence[str] = (),
    exact_case: bool = False,
) -> list[list[Candidate]]:
    """`glossaries` are other memories, whose terms then apply too.

    A segment that was cut is an error: no tool would notice a flag on half a translation.
    """
    others = call.glossaries(glossaries, call.server.memories.languages_of(part))
    others = [] if others == [part] else others  # the model has those
    found = await call.search(part, sources, "", [""] * len(sources), others, exact_case)
    if cut := [str(number) for number, (best, *_) in enumerate(found, 1) if best.truncated]:
        which = f"Segment {', '.join(cut)} of {len(found)}" if len(found) > 1 else "The segment"
        raise too_large(f"{which} is too long for the model to translate whole. Split it.")
    return found


@contextmanager
def edits_of(server: Services, part: int) -> Iterator[Edits]:
    """To learn with and withdraw from. It waits for the model, since an edit is not sent again."""
    with server.memories.use(part, patiently=True) as translator:
        yield Edits(translator)


def learn(server: Services, part: int, source: str, target: str, id: str | None) -> dict[str, Any]:
    """A finished job: the edit is on disk, and in the next translation."""
    with edits_of(server, part) as edits:
        edit = edits.learn(source, target, id)
    job = ImportJob(memory_of(part), size=1)
    job.note_learnt([edit])
    return server.imports.finished(job).described() | {"tuid": edit.id}


def start_import(
    server: Services, memory: int, pairs: Mapping[Languages, list[Translation]], report: Report
) -> ImportJob:
    """`report` has the units of the file that gave no pair."""
    parts = {server.memories.part_of(memory, each): found for each, found in pairs.items()}
    return server.imports.start(memory, parts, report)


def keep_terms(
    server: Services,
    memory: int,
    entries: Mapping[Languages, list[Entry]],
    report: Report,
    by_source: bool = False,
) -> dict[str, Any]:
    """A finished job, as `Glossaries.add` does it for each pair."""
    changes = list[TermChange]()
    for languages, each in entries.items():
        part = server.memories.part_of(memory, languages)
        changes += server.glossaries.add(part, each, by_source)
    size = sum(len({term for entry in each for term in entry.terms}) for each in entries.values())
    job = ImportJob(memory, size)
    job.note_unread(report)
    described = server.imports.finished(job).described()
    return described if server.memories.is_weblates(memory) else described | counted(changes)


def counted(changes: list[TermChange]) -> dict[str, Any]:
    """`change` is the id by which they are undone or erased."""
    removed = sum(change.kind == REMOVE for change in changes)
    call = changes[0].call if changes else None
    return {"added": len(changes) - removed, "removed": removed, "change": call}


@contextmanager
def naming_pair(server: Services, part: int, read: Callable[[Languages], object]) -> Iterator[None]:
    """If a file is refused in this part's pair, adds which of the others can `read` it."""
    try:
        yield
    except CorpusError as error:
        suited = []
        for languages in server.memories.pairs:
            with suppress(Error):
                if languages != server.memories.languages_of(part) and read(languages):
                    suited.append(describe(languages))
        if not suited:
            raise
        message = f"Choose the language pair {' or '.join(suited)} for this file. {error}"
        raise CorpusError(message) from None


def read_for_each(
    pairs: Sequence[Languages], read: Callable[[Languages, Report], T], report: Report
) -> dict[Languages, T]:
    """Of a file that may have many languages. It is refused only if no pair can use it."""
    if any(agrees(*two) for two in combinations(pairs, 2)):  # pt-BR's text would reach pt-PT too
        raise unsupported("so name this file's pair after the memory's id, as in 1.en-pt_BR", pairs)
    found, refusals = {}, []
    for languages in pairs:
        try:
            found[languages] = read(languages, own := Report())
        except CorpusError as error:
            refusals.append(error)
            continue
        report.skipped += own.skipped
        report.places |= own.places
    if not found:
        raise refusals[0]
    return found
