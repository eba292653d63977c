"""The files that are being post-edited, and the revisions of their segments.

A segment's id is `DOCUMENT:NUMBER`, counting from 1. Its first revision is learnt under that id,
and later ones under `DOCUMENT:NUMBER.2` and so on, so that each can be undone alone.
"""

import itertools
import re
import uuid
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePath
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field

from seq2seq_online.documents.protocol import Passage
from seq2seq_online.documents.review import Pretranslation, Review
from seq2seq_online.errors import CorpusError, Error, StateError
from seq2seq_online.formats.kinds import NOT_IN_XML
from seq2seq_online.formats.units import Languages
from seq2seq_online.runtime.state.journal import now
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.server import limits
from seq2seq_online.server.editing.history import STANDING, History, as_learnt
from seq2seq_online.server.editing.paired_files import Upload, alone, download_name, is_monolingual
from seq2seq_online.server.editing.segments import Segments, current, segment_id
from seq2seq_online.server.incoming.fields import Name, Text
from seq2seq_online.server.incoming.uploads import as_file
from seq2seq_online.server.replies import RequestError, invalid, not_found, too_large
from seq2seq_online.server.store.memories import Memories
from seq2seq_online.server.store.records import Records, Row

_PARSED_KEPT = 128  # each open page asks every few seconds
_MOST_LINES = 20 * limits.SEGMENTS_A_DOCUMENT  # of a text file, blank ones included
# Each match is a segment to translate. Counting them takes no time, unlike reading the file.
_EMPTY_MSGSTR = re.compile(rb'\nmsgstr(?:\[1\])? ""\r?\n\r?\n')
_SEGMENT_SIGNS = {".txt": re.compile(rb"[^\s\0].*"), ".po": _EMPTY_MSGSTR, ".pot": _EMPTY_MSGSTR}
# Releases up to 0.4 took these for text in a PO file, so the sources that they stored have them.
_UNREAD_ESCAPE = re.compile(r"\\(?:[0-7a]|x[0-9a-fA-F])")
_UPLOAD = ", ".join(Upload._fields)
_STANDING_HERE = f"FROM revisions WHERE document = documents.id AND state IN {STANDING}"
_SUMMARY = f"""SELECT id, name, memory, size,
    (SELECT count(DISTINCT position) {_STANDING_HERE}) AS confirmed,
    (SELECT count(DISTINCT position) {_STANDING_HERE} AND NOT revises)
        + coalesce(finished, 0) AS done,
    coalesce((SELECT time {_STANDING_HERE} ORDER BY serial DESC), added) AS changed,
    coalesce((SELECT author {_STANDING_HERE} ORDER BY serial DESC), '') AS changed_by
    FROM documents"""


class Confirmation(BaseModel):
    target: Text
    suggestion: Text = ""  # what the translator was offered
    base: int | None = None  # the revision that they had seen, or 0 for none; None checks nothing
    token: Name | None = None  # the same in each try of one confirmation
    force: bool = False  # although it would break a program
    by: Annotated[Text, Field(max_length=100)] = ""  # the name that they chose


class Counts(NamedTuple):
    """Of the segments in a file that is downloaded."""

    total: int
    written: int  # confirmed here
    existing: int  # translated before, and unchanged
    held: int  # confirmed, but not written as such, since the rest of their unit is not
    suggested: int = 0

    @property
    def left(self) -> int:
        return max(0, self.total - self.written - self.existing - self.suggested)


class Documents:
    def __init__(self, memories: Memories, records: Records, history: History) -> None:
        self._memories, self._records, self._history = memories, records, history
        self._segments = lru_cache(_PARSED_KEPT)(self._read_segments)
        rows = records("SELECT id, memory FROM documents")
        self._part_of: dict[str, int] = {row["id"]: row["memory"] for row in rows}

    def part_of(self, id: str) -> int:
        """Reads no file, so it never waits."""
        if not self._memories.exists(part := self._part_of.get(id, 0)):
            raise no_document()
        return part

    def forget(self) -> None:
        """Drops what was read from documents, which may have been erased since."""
        self._segments.cache_clear()

    def of(self, part: int) -> list[Row]:
        with suppress(StateError):  # it is named in the documents, and must not bar other memories
            self._history.catch_up(part, wait=False)
        uncounted = "SELECT id FROM documents WHERE memory = ? AND finished IS NULL"
        for row in self._records(uncounted, part):
            with suppress(Error):  # opening it says what is wrong
                self._segments(row["id"])
        return self._summaries("memory = ?", part)

    def add(self, upload: Upload, part: int, again: bool) -> dict[str, Any]:
        """Unless they are wanted `again`, files that the memory has already are not added."""
        id, content = uuid.uuid4().hex[:12], upload.content
        passages = self.passages_in(upload, self._memories.languages_of(part))
        with self._records.transaction():
            self._memories.get(part)  # it may have been deleted meanwhile
            same = "memory = ? AND length(content) = ? AND content = ? AND translation IS ?"
            values = part, len(content), content, upload.translation
            if not again and (found := self._summaries(same, *values)):
                return {"id": found[0]["id"], "existing": True, "document": found[0]}
            statement = f"""INSERT INTO documents (id, memory, {_UPLOAD}, as_before, added,
                size, finished) VALUES (?, ?, ?, ?, ?, ?, 0, ?, ?, ?)"""
            self._records(statement, id, part, *upload, now(), *_counts(passages))
            self._part_of[id] = part
        return {"id": id, "existing": False}

    def passages_in(self, upload: Upload, languages: Languages) -> list[Passage]:
        """Raises if it cannot be a document of this pair."""
        _check_at_a_glance(upload.name, upload.content)
        passages = self._parsed(upload, languages, as_before=False).passages
        _check_passages(upload.name, passages)
        return passages

    def get(self, id: str) -> dict[str, Any]:
        document, segments = self._row(id, "id, name, memory, translation_name"), self._segments(id)
        name, part = document["name"], document["memory"]
        languages = self._memories.languages_of(part)
        self._history.catch_up(part)
        news = self.changes(id, since=0)
        stored = {segment["index"]: segment for segment in news["segments"]}
        return (document | news) | {
            "memory": self._memories.handle_of(part),
            "memory_name": self._memories.get(part)["name"],
            "languages": languages,
            "monolingual": is_monolingual(name),
            "download_name": download_name(name, document["translation_name"], languages),
            "whole": segments.is_whole,
            "segments": [
                fixed | (stored.get(index) or segments.state(index, []))
                for index, fixed in enumerate(segments.as_in_the_file)
            ],
        }

    def changes(self, id: str, since: int) -> dict[str, Any]:
        """The segments that have changed after the cursor `since`, and the next cursor."""
        part = self._stored_part(id)
        self._history.catch_up(part, wait=False)
        version = self._history.version(part)
        changed = "SELECT position FROM revisions WHERE document = ? AND changed > ?"
        revisions = self._revisions(id, f"position IN ({changed})", id, since)
        segments = list(itertools.starmap(self._segments(id).state, revisions.items()))
        cursor = max((segment["changed"] for segment in segments), default=since)
        return {"segments": segments, "cursor": cursor, "history": version}

    def delete(self, id: str, agreed: int | None) -> Row:
        """`agreed` is how many confirmed segments the caller expects to go with it."""
        with self._history.holding(self._stored_part(id)), self._records.transaction():
            self._row(id, "id")
            (summary,) = self._summaries("id = ?", id)
            if agreed is not None and summary["confirmed"] > agreed:
                message = f"{summary['name']} is not deleted: somebody is still confirming in it."
                raise RequestError(409, "Clash", message)
            self._records("DELETE FROM documents WHERE id = ?", id)
            self._records.note_deletion()
        self._part_of.pop(id, None)
        return summary

    def confirm(self, id: str, index: int, sent: Confirmation) -> dict[str, Any]:
        """Keeps the translation even if the model cannot learn it, and then says why not."""
        part = self._stored_part(id)
        sent = sent.model_copy(update={"target": sent.target.strip(), "by": sent.by.strip()})
        self._check_target(id, index, sent)
        with self._history.changing(part) as translator:
            self._row(id, "id")  # it may have been deleted meanwhile
            revision = self._revision_for(id, index, sent, translator)
            if revision["state"] in ("pending", "kept"):  # a new model may take a kept one
                self._history.learn(translator, revision)
            revisions = self._revisions(id, "position = ?", index)[index]
            segment = self._segments(id).state(index, revisions)
        return {"target": sent.target, "remark": segment["remark"], "segment": segment} | {
            "revision": revision["serial"],
            "history": self._history.version(part),
        }

    def finished(self, id: str, suggesting: bool) -> tuple[bytes, Counts, Pretranslation | None]:
        """The file with the confirmed work, and the job of `suggesting` the rest.

        A unit is written whole or not at all.
        """
        review = self._review(id)
        self._history.catch_up(self._stored_part(id))
        latest = {index: current(each) for index, each in self._revisions(id, "true").items()}
        confirmed = {index: each["target"] for index, each in latest.items() if each}
        content, written = review.finish(confirmed), review.written
        existing = {index for index, each in enumerate(review.passages) if each.existing}
        held = len(confirmed) - len(written)
        counts = Counts(len(review.passages), len(written), len(existing - written), held)
        return content, counts, self._rest(id, review, content) if suggesting else None

    def passages(self, id: str, indexes: list[int]) -> list[Passage]:
        passages = self._passages(id)
        if max(indexes, default=0) >= len(passages):
            raise not_found(f"The document has only {len(passages)} segments.")
        return [passages[index] for index in indexes]

    def holds_any(self, id: str, texts: set[str]) -> bool:
        """Whether an uploaded file has one of these texts, as a segment or byte for byte."""
        try:
            upload = Upload(**self._row(id, _UPLOAD))
            contents = upload.content, upload.translation or b""
            if any(text.encode() in content for text in texts for content in contents):
                return True
            shown = (t for each in self._passages(id) for t in (*each.sources, each.existing) if t)
            return any(as_learnt(text) in texts for text in itertools.chain(shown, upload.texts()))
        except RequestError:  # it has been deleted meanwhile
            return False

    def _rest(self, id: str, review: Review, finished: bytes) -> Pretranslation:
        name = self._row(id, "name")["name"]
        if is_monolingual(name):
            return review.rest()
        with as_file(name, finished, PurePath(name).suffix.lower()) as path:
            return Pretranslation.of(path, self._languages(id))

    def _check_target(self, id: str, index: int, sent: Confirmation) -> None:
        (passage,) = self.passages(id, [index])
        if passage.locked:
            raise invalid("The file locks this segment. Unlock it in the tool that made the file.")
        if not sent.target:
            raise invalid("target: the translation is blank.")
        if stray := set(NOT_IN_XML.findall(sent.target)) - set().union(*passage.sources):
            raise invalid(f"The translation holds the control character U+{ord(min(stray)):04X}.")
        faults = " ".join(str(each) for each in passage.problems(sent.target) if each.breaks)
        # A revision goes into the existing translation's markup, of which the checks know nothing.
        is_unchecked = passage.existing and is_monolingual(self._row(id, "name")["name"])
        if (faults or is_unchecked) and not self._review(id).can_hold(index, sent.target):
            reason = faults or "Keep the tags that its existing translation has."
            raise invalid(f"The file cannot hold this text. {reason}")
        if faults and not sent.force:
            raise RequestError(400, "Placeholder", faults)

    def _revision_for(self, id: str, index: int, sent: Confirmation, translator: Translator) -> Row:
        """The revision that holds this confirmation already, or else a pending one."""
        passage, revisions = self._passages(id)[index], self._revisions(id, "position = ?", index)
        tries = [each for each in revisions[index] if sent.token and each["token"] == sent.token]
        tried = next((each for each in tries if each["target"] == sent.target), None)
        if tried and tried["state"] != "pending":
            return tried
        if not (latest := current(revisions[index])):
            self._check_not_outdated(id, passage, sent, translator)
        elif latest["target"] == sent.target:
            if _is_latest(latest, translator):
                return latest
        elif sent.base is not None and latest["serial"] > sent.base:
            who = latest["author"] or "Somebody else"
            message = f"{who} has confirmed it meanwhile, as “{latest['target']}”."
            raise RequestError(409, "Clash", message)
        if tried and tried is revisions[index][-1]:
            return tried
        return self._record(id, index, sent)

    def _check_not_outdated(
        self, id: str, passage: Passage, sent: Confirmation, translator: Translator
    ) -> None:
        """A suggestion that is taken as it is must not replace a correction made since."""
        query = f"""SELECT target FROM revisions WHERE source = ? AND context = ? AND target != ?
            AND state IN {STANDING} AND document IN (SELECT id FROM documents WHERE memory = ?)"""
        if sent.target != sent.suggestion.strip():
            return
        values = passage.source, passage.context, sent.target, self._stored_part(id)
        if corrections := self._records(query, *values):
            (best,) = translator.candidates(
                as_learnt(passage.source), n_best=1, context=passage.context
            )
            if {"target": best.text.strip()} in corrections:
                message = "The same source has just been corrected, and that is suggested now."
                raise RequestError(409, "Outdated", message)

    def _record(self, id: str, index: int, sent: Confirmation) -> Row:
        passage, first = self._passages(id)[index], segment_id(id, index)
        query = "SELECT * FROM revisions WHERE id = ?"
        names = itertools.chain([first], (f"{first}.{n}" for n in itertools.count(2)))
        name = next(name for name in names if not self._records(query, name))
        statement = """INSERT INTO revisions (id, document, position, source, context, target,
            suggestion, time, token, author, revises, state, serial)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'pending',
            (SELECT coalesce(max(serial), 0) + 1 FROM revisions WHERE document = ?2))"""
        texts = *passage.paired(sent.target), sent.target, sent.suggestion
        about = now(), sent.token, sent.by, bool(passage.existing)
        with self._records.transaction():
            self._row(id, "id")  # its memory may have been deleted meanwhile
            self._records(statement, name, id, index, *texts, *about)
            return self._records(query, name)[0]

    def _revisions(self, id: str, condition: str, *values: object) -> defaultdict[int, list[Row]]:
        """By segment, oldest first."""
        query = f"SELECT * FROM revisions WHERE document = ? AND {condition} ORDER BY number"
        passages, found = self._passages(id), defaultdict(list)
        for revision in self._records(query, id, *values):
            if _is_in_place(revision, passages):
                found[revision["position"]].append(revision)
        return found

    def _summaries(self, condition: str, *values: object) -> list[Row]:
        rows = self._records(f"{_SUMMARY} WHERE {condition} ORDER BY rowid DESC", *values)
        for row in rows:
            row["languages"] = self._memories.languages_of(row["memory"])
            row["memory"] = self._memories.handle_of(row["memory"])
        return rows

    def _passages(self, id: str) -> list[Passage]:
        return self._segments(id).passages

    def _read_segments(self, id: str) -> Segments:
        """Another release may have cut the file into other segments, so revisions follow theirs."""
        review = self._review(id)
        passages = review.passages
        with self._records.transaction():
            revisions = self._records("SELECT * FROM revisions WHERE document = ?", id)
            if not all(_is_in_place(revision, passages) for revision in revisions):
                places = _new_places({(r["position"], r["source"]) for r in revisions}, passages)
                for revision in revisions:
                    place = places.get((revision["position"], revision["source"]))
                    statement = "UPDATE revisions SET position = coalesce(?, position) WHERE id = ?"
                    self._records(statement, place, revision["id"])
            statement = """UPDATE documents SET size = ?2, finished = ?3
                WHERE id = ?1 AND (size, finished) IS NOT (?2, ?3)"""
            self._records(statement, id, *_counts(passages))
        return Segments(id, passages, review.is_whole)

    def _row(self, id: str, columns: str) -> Row:
        if row := self._records.first(f"SELECT {columns} FROM documents WHERE id = ?", id):
            return row
        raise no_document()

    def _stored_part(self, id: str) -> int:
        return self._row(id, "memory")["memory"]

    def _review(self, id: str) -> Review:
        row = self._row(id, f"{_UPLOAD}, as_before")
        as_before = row.pop("as_before")
        return self._parsed(Upload(**row), self._languages(id), as_before)

    def _languages(self, id: str) -> Languages:
        return self._memories.languages_of(self._stored_part(id))

    def _parsed(self, upload: Upload, languages: Languages, as_before: bool) -> Review:
        with upload.as_files() as (path, existing):
            return Review(
                path,
                languages,
                existing=existing,
                output=alone(upload.translation_name) if upload.translation_name else None,
                as_before=as_before,
                most_finished=limits.FINISHED_SEGMENTS_SHOWN,
            )


def no_document() -> RequestError:
    return not_found("This document has been deleted, or never was on this server.")


def _counts(passages: list[Passage]) -> tuple[int, int]:
    """How many there are, and how many came translated."""
    return len(passages), sum(bool(passage.existing) for passage in passages)


def _is_latest(revision: Row, translator: Translator) -> bool:
    """Whether confirming its text again would teach the memory nothing."""
    if revision["state"] == "kept":
        return True
    source = as_learnt(revision["source"])
    last = next((edit for edit in reversed(translator.history()) if edit.source == source), None)
    return bool(last and last.id == revision["id"])


def _is_in_place(revision: Row, passages: list[Passage]) -> bool:
    position, source = revision["position"], revision["source"]
    if position >= len(passages):
        return False
    return source in passages[position].sources or bool(_UNREAD_ESCAPE.search(source))


def _new_places(old: set[tuple[int, str]], passages: list[Passage]) -> dict[tuple[int, str], int]:
    """For each position and source, the nearest free passage with that source, if there is one."""
    free, places, shift = defaultdict(list), {}, 0
    for index, passage in enumerate(passages):
        free[passage.source].append(index)
    for position, source in sorted(old):
        if free[source]:
            _, place = min((abs(index - position - shift), index) for index in free[source])
            free[source].remove(place)
            places[position, source], shift = place, place - position
    return places


def _check_at_a_glance(name: str, content: bytes) -> None:
    suffix, most = PurePath(name).suffix.lower(), limits.SEGMENTS_A_DOCUMENT
    signs = _SEGMENT_SIGNS[suffix].finditer(content) if suffix in _SEGMENT_SIGNS else iter([])
    if next(itertools.islice(signs, most + 1, None), None):  # one may be a header or a mark
        raise too_large(f"{name} has over {most} segments to translate. Split it.")
    if suffix == ".txt" and content.count(b"\n") > _MOST_LINES:
        raise too_large(f"{name} has over {_MOST_LINES} lines. Split it.")


def _check_passages(name: str, passages: list[Passage]) -> None:
    size, most = sum(not each.existing for each in passages), limits.SEGMENTS_A_DOCUMENT
    if not passages:
        raise CorpusError(f"{name}: has no segment that is still to be translated.")
    if size > most:
        raise too_large(f"{name} has {size} segments to translate, over {most}. Split it.")
    longest = limits.SEGMENT_CHARACTERS
    for number, passage in enumerate(passages, 1):
        if not passage.existing and len(passage.source) > longest:
            message = f"{name}: segment {number} has over {longest} characters. Split it."
            raise too_large(message)
