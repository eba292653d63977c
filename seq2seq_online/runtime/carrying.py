"""Moves all that a state folder holds, a server's included, to a new folder for a new model.

Weights cannot move, so the new model learns each journal's edits and terms again. The old folder
is only read. The new one is marked, and opens for nobody else, until it is whole.
A server's other language pairs keep their models, so their files are copied as they are.
"""

import gc
import hashlib
import json
import logging
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from seq2seq_online.artifact.folder import Export, sync
from seq2seq_online.errors import ConfigError, RefusedError, StateError
from seq2seq_online.files import write_atomically
from seq2seq_online.formats.languages import agrees, describe
from seq2seq_online.formats.units import Languages
from seq2seq_online.runtime.glossaries import check_takes_terms, in_force
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.runtime.replicas.local_replica import LocalReplica
from seq2seq_online.runtime.replicas.replica import halving, in_calls
from seq2seq_online.runtime.state.folder import (
    CARRIED,
    CARRYING,
    JOURNAL,
    MEMORIES,
    RECORDS,
    SNAPSHOTS,
    StateFolder,
    check_exists,
    check_not_half_carried,
    claimed,
    is_empty,
    kept_still,
    pair_of,
    stored_journal,
)
from seq2seq_online.runtime.state.journal import PAIRS, Entry, Past
from seq2seq_online.storage.database import check_database, copy_database, files_of
from seq2seq_online.storage.permissions import make_private

_log = logging.getLogger(__name__)


class Carried(NamedTuple):
    """What became of one state folder, or of one part of a server's memory."""

    folder: Path  # the new one
    edits: int
    withdrawn: int  # edits that had been undone, and stay so
    refused: list[tuple[Entry, RefusedError]]  # by the new model, so now among the withdrawn
    doubtful: list[Entry]
    terms: int  # in force


class _Part(NamedTuple):
    place: Path  # inside the whole folder: "." for the default one
    changes: list[Entry]
    past: Past


class Carry:
    """Making one reads and checks the whole old folder, and needs no TensorFlow."""

    def __init__(self, export: Export, learner: LearnerChoice, old: Path, new: Path) -> None:
        self._export, self._learner, self._old, self._new = export, learner, old, new
        self._stores_pairs = learner.stores_pairs(export)
        if new.resolve().is_relative_to(old.resolve()):
            raise ConfigError(f"{new} is {old}, or is inside it. Give a new folder elsewhere.")
        check_not_half_carried(old)
        check_exists(old)
        self._has_records = any(file.exists() for file in files_of(old / RECORDS))
        with kept_still(old):
            folders = [old, *sorted(old.glob(f"{MEMORIES}/*/"))]
            pairs = {folder: "" if folder == old else pair_of(folder) for folder in folders}
            self._pair = self._pair_among(pairs) if any(pairs.values()) else ""
            own = [folder for folder in folders if pairs[folder] == self._pair]
            self._parts = [part for folder in own if (part := self._read(folder))]
            self.copied = [folder.relative_to(old) for folder in folders if folder not in own]
            if self._has_records:
                check_database(old / RECORDS)
            self._mark = self._mark_now()
        self.is_done = _read_mark(new / CARRIED) == self._mark
        self._check_new()

    def run(self) -> list[Carried]:
        """Goes on from where an interrupted run stopped."""
        with kept_still(self._old), claimed(self._new):
            if self._mark_now() != self._mark:
                raise StateError(f"{self._old} has changed meanwhile. Run `carry` again.")
            self._check_new()
            if _read_mark(self._new / CARRYING) != self._mark:
                self._start_afresh()
            carried = [self._carry(part) for part in self._parts]
            for place in self.copied:
                self._copy(place)
            if self._has_records:
                copy_database(self._old / RECORDS, self._new / RECORDS)
            make_private(self._new)
            (self._new / CARRYING).rename(self._new / CARRIED)
            sync(self._new)
        return carried

    def _pair_among(self, pairs: dict[Path, str]) -> str:
        """The model's. The first pair may change its variety: no folder is named after that one."""
        found, wanted = dict[Languages, str](), self._export.languages
        for folder, pair in pairs.items():
            with kept_still(folder), stored_journal(folder) as journal:
                if journal:
                    found[journal.languages] = pair
        if wanted in found:
            return found[wanted]
        if {pair for languages, pair in found.items() if agrees(languages, wanted)} == {""}:
            return ""
        raise ConfigError(
            f"{self._old} has {', '.join(map(describe, found))}, but {self._export.folder} is "
            f"{describe(wanted)}. Give a model of one of those pairs, with the same codes."
        )

    def _copy(self, place: Path) -> None:
        old, new = self._old / place, self._new / place
        new.mkdir(0o700, parents=True, exist_ok=True)
        with kept_still(old):
            copies = [
                shutil.copyfile(f, new / f.name) for f in files_of(old / JOURNAL) if f.exists()
            ]
            for source in sorted([*old.glob(SNAPSHOTS), *old.glob(f"{SNAPSHOTS}/**/*")]):
                copies.append(copy := new / source.relative_to(old))
                if source.is_dir():  # not `copytree`, which would keep a backup's read-only modes
                    copy.mkdir(exist_ok=True)
                else:
                    shutil.copyfile(source, copy)
        for path in [*copies, new, new.parent]:
            sync(path)

    def _read(self, folder: Path) -> _Part | None:
        with kept_still(folder), stored_journal(folder) as journal:
            if not journal:
                return None
            if not agrees(journal.languages, self._export.languages):
                raise ConfigError(
                    f"{folder} is {describe(journal.languages)}, but {self._export.folder} is "
                    f"{describe(self._export.languages)}. Give a model of the same languages."
                )
            if journal.base.step:
                _log.warning(
                    "%s started from a published version. The %d edits in that are not its own: "
                    "`learn` them from the `history --output` of the folder that published it.",
                    folder,
                    journal.base.step,
                )
            changes = journal.changes() + journal.pending
            if any(entry.kind for entry in changes):
                check_takes_terms(self._export)
            place = folder.relative_to(self._old)
            return _Part(place, changes, journal.past())

    def _mark_now(self) -> dict[str, str]:
        """Tells this job from one with another folder or model, or whose folder has gone on."""
        digest = hashlib.sha256(f"{self._export.learnt} {self._learner}{self._pair}".encode())
        for pattern in JOURNAL, RECORDS, f"{MEMORIES}/*/{JOURNAL}":
            for path in sorted([*self._old.glob(pattern), *self._old.glob(f"{pattern}-wal")]):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return {"from": str(self._old.resolve()), "content": digest.hexdigest()}

    def _check_new(self) -> None:
        is_begun = _read_mark(self._new / CARRYING).get("from") == self._mark["from"]
        if self._new.exists() and not (self.is_done or is_begun or is_empty(self._new)):
            raise StateError(f"{self._new} holds other files already. Give a new or empty folder.")

    def _start_afresh(self) -> None:
        """All that is here is an unfinished copy of the same old folder."""
        for name in SNAPSHOTS, MEMORIES:
            if (self._new / name).exists():
                shutil.rmtree(self._new / name)
        for file in [*files_of(self._new / JOURNAL)[::-1], *files_of(self._new / RECORDS)[::-1]]:
            file.unlink(missing_ok=True)
        with write_atomically(self._new / CARRYING) as mark:
            mark.write(json.dumps(self._mark).encode())
        sync(self._new)

    def _carry(self, part: _Part) -> Carried:
        gc.collect()  # the last part's model, which is full of cycles
        path, refused = self._new / part.place, []
        with (
            closing(StateFolder(path, self._export, is_claimed=path == self._new)) as folder,
            closing(LocalReplica(self._export, folder)) as replica,
        ):
            missing = _missing(part.changes, folder.journal.changes())
            entries = list(map(self._entry_for, missing))
            olds = dict(zip(entries, missing, strict=True))
            with tqdm(None, str(path), len(entries), unit="edit", delay=5, mininterval=1) as shown:
                for call in in_calls(entries, self._export):
                    refused += [(olds[entry], error) for entry, error in _learn(replica, call)]
                    shown.update(len(call))
            folder.journal.inherit(part.past, [entry for entry, _ in refused])
            edits, terms = folder.journal.entries(), in_force(folder.journal.terms())
        doubtful = [entry for entry in edits if entry.doubtful]
        withdrawn = sum(not entry.kind for entry in part.past.withdrawn)
        return Carried(path, len(edits), withdrawn, refused, doubtful, len(terms))

    def _entry_for(self, old: Entry) -> Entry:
        if old.kind:
            return old
        entry = self._learner.entry(self._export, old.id, old.texts, old.time)
        return entry.as_pair if old.signature == PAIRS and self._stores_pairs else entry


def _learn(replica: LocalReplica, call: list[Entry]) -> Iterator[tuple[Entry, RefusedError]]:
    """Learns the entries of one update, and yields those that are refused."""

    def attempt(entries: list[Entry]) -> list[tuple[Entry, RefusedError]]:
        replica.update(lambda: [entry for entry in entries if not replica.repeats(entry)])
        return []

    return halving(call, attempt, lambda entry, error: (entry, error))


def _missing(edits: Sequence[Entry], learnt: Sequence[Entry]) -> list[Entry]:
    """Those that an interrupted run did not reach, and those that it was refused, to name again."""
    carried = Counter((entry.id, entry.texts, entry.time) for entry in learnt)
    missing = []
    for entry in edits:
        carried[key := (entry.id, entry.texts, entry.time)] -= 1
        if carried[key] < 0:
            missing.append(entry)
    return missing


def _read_mark(path: Path) -> dict[str, str]:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
