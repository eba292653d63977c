"""Memories. Each has a *part* for each language pair: a state folder, with a model of its own.

                          first pair, en-fr      another, en-es
    the default memory    the server's folder    memories/1.en-es
    memory 2              memories/2             memories/2.en-es

Journals, documents, queues and terms all belong to a part, and know it by one number. For the first
pair that is the memory's id, so a server with one pair has nothing else. For the others it is
negative, and callers never see it: they write `2.en-es`.
"""

import logging
import re
import shutil
import threading
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from seq2seq_online.artifact.folder import sync
from seq2seq_online.errors import StateError
from seq2seq_online.formats.languages import describe, name_of
from seq2seq_online.formats.units import Languages
from seq2seq_online.runtime.state.folder import MEMORIES
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.server import limits
from seq2seq_online.server.replies import RequestError, invalid, not_found
from seq2seq_online.server.store.pool import Pool
from seq2seq_online.server.store.records import Records

DEFAULT = 1
Memory = dict[str, Any]  # id, name, description and creationDate, as ModernMT has them
Load = Callable[[Path], Translator]
_PAIRS = 10_000  # so pair 1 of memory 2 is part -20001
_log = logging.getLogger(__name__)


def memory_of(part: int) -> int:
    """The id of the memory that this part belongs to."""
    return part if part > 0 else -part // _PAIRS


def is_glossary(name: str) -> bool:
    """Weblate files its glossaries as memories with such names. Here they get no model."""
    return bool(re.fullmatch(r"weblate:\d+:[^:]+:[^:]+:[0-9a-f]+", name))


def labelled(memories: list[Memory]) -> list[Memory]:
    """ModernMT's routes let two have one name, so `label` then adds the id."""
    counts = Counter(_as_read(memory["name"]) for memory in memories)
    return [
        each | {"label": each["name"] + f" ({each['id']})" * (counts[_as_read(each["name"])] > 1)}
        for each in memories
    ]


def reserved_name() -> RequestError:
    return invalid("name: names of the form weblate:… are for Weblate's glossaries alone.")


def no_memory(id: object) -> RequestError:
    return not_found(f"No memory has the id {str(id)[:40]!r}. GET /memories lists them.")


class Memories:
    """Looking one up reads no file, so it never waits."""

    def __init__(
        self,
        default: Translator,
        load: Load | None,
        folder: Path,
        records: Records,
        most: int,
        ram: float | None,
        others: Mapping[Languages, Load],
    ) -> None:
        """`default` and `load` are of the first pair. Without `load` there is no other memory.

        The default memory stays loaded in every pair. `most` and `ram` bound the others.
        """
        self.default, self.is_served, self.most_loaded = default, load is None, most
        self.pairs = [default.languages, *others]  # those that are served
        self._loads, self._state_dir = {default.languages: load, **others}, folder
        self._records, self._folder = records, folder / MEMORIES
        self._pool, self._changing = Pool(self._open, most, ram), threading.RLock()
        self._by_id: dict[int, Memory] = {}  # replaced at each change, so reading needs no lock
        for languages in others:
            records("INSERT OR IGNORE INTO pairs (source, target) VALUES (?, ?)", *languages)
        rows = records("SELECT * FROM pairs ORDER BY number")
        stored = {row["number"]: (row["source"], row["target"]) for row in rows}
        self._pairs = {0: default.languages} | stored
        self._add_parts()
        self.kept_loaded = {DEFAULT: default}
        self.opened = WeakValueDictionary(self.kept_loaded)  # by part; some are closed again
        with ExitStack() as held:
            for part in self.parts_of(DEFAULT)[1:]:
                if self.has_model(part):
                    self.kept_loaded[part] = held.enter_context(self._open(part))
                else:
                    message = "No --model translates %s. What was learnt for it is kept."
                    _log.warning(message, describe(self.languages_of(part)))
            self._held = held.pop_all()

    @property
    def loaded(self) -> int:
        return len(self.kept_loaded) + len(self._pool)

    def all(self) -> list[Memory]:
        found = self._by_id.values()
        return [
            memory for memory in found if memory["id"] == DEFAULT or self._allows(memory["name"])
        ]

    def get(self, id: int | str) -> Memory:
        """By an id as a caller wrote it, or by a part's number."""
        found = re.fullmatch(r"([0-9]{1,14})(\.\w+-\w+)?", id) if isinstance(id, str) else None
        number = memory_of(id) if isinstance(id, int) else int(found[1]) if found else 0
        if memory := self._by_id.get(number):
            return memory
        raise no_memory(id if isinstance(id, str) else number)

    def exists(self, part: int) -> bool:
        return memory_of(part) in self._by_id

    def part_of(self, memory: int, languages: Languages) -> int:
        """Weblate's glossaries have no parts, since each is for one pair."""
        number = next(number for number, pair in self._pairs.items() if pair == languages)
        return memory if self.is_weblates(memory) else _part(memory, number)

    def parts_of(self, memory: int) -> list[int]:
        """Also those of pairs that are no longer served. The first is the first pair's."""
        return list(dict.fromkeys(self.part_of(memory, pair) for pair in self._pairs.values()))

    def languages_of(self, part: int) -> Languages:
        return self._pairs[0 if part > 0 else -part % _PAIRS]

    def has_model(self, part: int) -> bool:
        return self.languages_of(part) in self.pairs

    def handle_of(self, part: int) -> int | str:
        """What callers write for a part: 2, or "2.en-es"."""
        return part if part > 0 else f"{memory_of(part)}.{name_of(self.languages_of(part))}"

    def folder_of(self, part: int) -> Path:
        return self._state_dir if part == DEFAULT else self._folder / str(self.handle_of(part))

    def is_weblates(self, id: int) -> bool:
        return bool((memory := self._by_id.get(id)) and is_glossary(memory["name"]))

    def owner_of(self, id: int) -> int | None:
        """The memory whose key made this glossary."""
        return self._owners.get(id)

    def with_model(self, id: int | str) -> int:
        """The number of a part that can translate and learn. A bare id means the first pair's."""
        memory, name = self.get(id), str(id).partition(".")[2]
        if is_glossary(memory["name"]):
            raise invalid(f"Memory {id} names a glossary of Weblate's. Use another memory.")
        if memory["id"] != DEFAULT and self.is_served:
            raise _default_only()
        part: int = id if isinstance(id, int) else memory["id"]
        name = name or name_of(self.languages_of(part))
        for languages in self.pairs:
            if name_of(languages).lower() == name.lower():
                return self.part_of(memory["id"], languages)
        message = f"No model here translates {name[:40]}. Give the server one, with --model."
        raise RequestError(400, "UnsupportedLanguage", message)

    def use(
        self, part: int, patiently: bool = False, in_passing: bool = False
    ) -> AbstractContextManager[Translator]:
        """As `Pool.use`."""
        if translator := self.kept_loaded.get(part):
            return nullcontext(translator)
        return self._pool.use(self.with_model(part), patiently, in_passing)

    def create(self, name: str, description: str | None, owner: int | None = None) -> Memory:
        """A glossary's name stands for its terms, so Weblate expects the same one back for it.

        Any other name may be two clients', and makes a new memory each time.
        """
        if not self._allows(name):
            raise _default_only()
        most = limits.GLOSSARIES_A_MEMORY if owner else limits.MEMORIES
        with self._changing:  # so that the highest id is this one's
            if owner:
                self.get(owner)  # it may have been deleted meanwhile
            theirs = [each for id, each in self._by_id.items() if self.owner_of(id) == owner]
            if is_glossary(name) and (same := [each for each in theirs if each["name"] == name]):
                return same[0]
            if len(theirs) >= most:
                raise RequestError(409, "Limit", f"There are {most} memories. Delete one.")
            while True:
                statement = "INSERT INTO memories (name, description, owner) VALUES (?, ?, ?)"
                self._records(statement, name, description, owner)
                id = self._records("SELECT max(id) AS id FROM memories")[0]["id"]
                if not any(self.folder_of(part).exists() for part in self.parts_of(id)):
                    self._add_parts()
                    return self.get(id)
                # That folder's record is lost, and another client's edits are in it.
                self._records("DELETE FROM memories WHERE id = ?", id)

    def describe(self, id: int, name: str | None, description: str | None) -> Memory:
        statement = """UPDATE memories SET name = coalesce(?, name),
            description = coalesce(?, description) WHERE id = ?"""
        with self._changing:
            if name and is_glossary(name) != is_glossary(self.get(id)["name"]):
                raise reserved_name()
            self._records(statement, name, description, id)
            self._read()
            return self.get(id)

    def name_distinctly(self, id: int | None, name: str) -> Memory:
        """Renames a memory, or without `id` makes one, unless another has this name."""
        with self._changing:
            for other in self.all():
                if other["id"] != id and _as_read(other["name"]) == _as_read(name):
                    message = f"A memory is called “{other['name']}” already. Choose another name."
                    raise RequestError(409, "NameTaken", message)
            return self.create(name, None) if id is None else self.describe(id, name, None)

    def delete(self, id: int) -> Memory:
        """Its records, with those of its documents and keys. `remove_folder` does the rest."""
        if id == DEFAULT:
            raise invalid("The default memory cannot be deleted. Erase its text instead.")
        with self._changing:
            memory = self.get(id)
            try:
                with self._records.transaction():
                    # Before the commit, or the next transaction could add to what is gone.
                    self._by_id = {n: each for n, each in self._by_id.items() if n != id}
                    self._records("DELETE FROM memories WHERE id = ?", id)
                    if not is_glossary(memory["name"]):
                        self._records("INSERT INTO deleted_memories VALUES (?)", id)
                    self._records.note_deletion()
            finally:
                self._read()
        return memory

    def remove_folder(self, id: int) -> None:
        """Of a deleted memory. Waits for the calls that are using it."""
        for number in self._pairs:
            self.remove_part(_part(id, number))
        self._records("DELETE FROM deleted_memories WHERE id = ?", id)

    def remove_part(self, part: int) -> None:
        """Closes its model, and removes its folder."""
        self._pool.unload(part)
        if (path := self.folder_of(part)).exists():
            try:
                shutil.rmtree(path)
            except OSError as error:
                message = f"{path} cannot be removed ({error.strerror}). Remove it yourself."
                raise StateError(message) from error
            sync(self._folder)

    def close(self) -> None:
        with self._held:
            self._pool.close()

    def _add_parts(self) -> None:
        """Each has a row, which its other records refer to, and which goes with its memory's."""
        statement = f"""INSERT OR IGNORE INTO memories (id, whole)
            SELECT -(id * {_PAIRS} + number), id FROM memories, pairs WHERE id > 0"""
        if len(self._pairs) > 1:
            self._records(statement)
        self._read()

    def _read(self) -> None:
        columns = "id, name, description, creationDate, owner"
        rows = self._records(f"SELECT {columns} FROM memories WHERE id > 0 ORDER BY id")
        self._owners: dict[int, int | None] = {row["id"]: row.pop("owner") for row in rows}
        self._by_id = {row["id"]: row for row in rows}

    def _allows(self, name: str) -> bool:
        return not self.is_served or is_glossary(name)

    def _open(self, part: int) -> Translator:
        load = self._loads[self.languages_of(part)]
        assert load
        self.get(part)  # it may have been deleted meanwhile
        self._folder.mkdir(0o700, exist_ok=True)
        sync(self._state_dir)
        self.opened[part] = translator = load(self.folder_of(part))
        return translator


def _part(memory: int, pair: int) -> int:
    return -(memory * _PAIRS + pair) if pair else memory


def _as_read(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _default_only() -> RequestError:
    message = "With --serving there is only the default memory. Run a server for each memory."
    return RequestError(400, "Unsupported", message)
