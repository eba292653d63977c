"""Memories: each is a state folder, with a model of its own.

The default one is the server's state folder itself, and the others are numbered folders in it.
"""

import re
import shutil
import threading
import unicodedata
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from seq2seq_online.artifact.folder import sync
from seq2seq_online.errors import StateError
from seq2seq_online.runtime.state.folder import MEMORIES
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.server import limits
from seq2seq_online.server.pool import Pool
from seq2seq_online.server.records import Records
from seq2seq_online.server.replies import RequestError, invalid, not_found

DEFAULT = 1
Memory = dict[str, Any]  # id, name, description and creationDate, as ModernMT has them
Load = Callable[[Path], Translator]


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
    ) -> None:
        """`most` and `ram` bound those loaded besides `default`. Without `load` there are none."""
        self.default, self.is_served, self.most_loaded = default, load is None, most
        self._load, self._folder, self._records = load, folder / MEMORIES, records
        self._pool, self._changing = Pool(self._open, most, ram), threading.RLock()
        self._by_id: dict[int, Memory] = {}  # replaced at each change, so reading needs no lock
        self._read()

    @property
    def loaded(self) -> int:
        return 1 + len(self._pool)

    def all(self) -> list[Memory]:
        found = self._by_id.values()
        return [
            memory for memory in found if memory["id"] == DEFAULT or self._allows(memory["name"])
        ]

    def get(self, id: int | str) -> Memory:
        """Only the number in what this returns is ever made part of a path."""
        if re.fullmatch("[0-9]{1,18}", str(id)) and (memory := self._by_id.get(int(id))):
            return memory
        raise no_memory(id)

    def exists(self, id: int) -> bool:
        return id in self._by_id

    def is_weblates(self, id: int) -> bool:
        return bool((memory := self._by_id.get(id)) and is_glossary(memory["name"]))

    def owner_of(self, id: int) -> int | None:
        """The memory whose key made this glossary."""
        return self._owners.get(id)

    def with_model(self, id: int | str) -> int:
        """The number of a memory that can translate and learn."""
        memory = self.get(id)
        if is_glossary(memory["name"]):
            raise invalid(f"Memory {id} names a glossary of Weblate's. Use another memory.")
        if memory["id"] != DEFAULT and self.is_served:
            raise _default_only()
        return memory["id"]

    def use(
        self, id: int | str, patiently: bool = False, in_passing: bool = False
    ) -> AbstractContextManager[Translator]:
        """As `Pool.use`."""
        if id == DEFAULT or (number := self.with_model(id)) == DEFAULT:
            return nullcontext(self.default)
        return self._pool.use(number, patiently, in_passing)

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
                if not self._path(id).exists():
                    self._read()
                    return self.get(id)
                # That folder's record is lost, and another client's edits are in it.
                self._records("DELETE FROM memories WHERE id = ?", id)

    def describe(self, id: int, name: str | None, description: str | None) -> Memory:
        statement = """UPDATE memories SET name = coalesce(?, name),
            description = coalesce(?, description) WHERE id = ?"""
        with self._changing:
            if name and is_glossary(name) != is_glossary(self.get(id)["name"]):
                raise invalid(
                    "name: names of the form weblate:… are for Weblate's glossaries alone."
                )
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
        self._pool.unload(id)
        if (path := self._path(id)).exists():
            try:
                shutil.rmtree(path)
            except OSError as error:
                message = f"{path} cannot be removed ({error.strerror}). Remove it yourself."
                raise StateError(message) from error
            sync(self._folder)
        self._records("DELETE FROM deleted_memories WHERE id = ?", id)

    def close(self) -> None:
        self._pool.close()

    def _read(self) -> None:
        rows = self._records("SELECT * FROM memories ORDER BY id")
        self._owners: dict[int, int | None] = {row["id"]: row.pop("owner") for row in rows}
        self._by_id = {row["id"]: row for row in rows}

    def _allows(self, name: str) -> bool:
        return not self.is_served or is_glossary(name)

    def _open(self, id: int) -> Translator:
        assert self._load
        self._folder.mkdir(0o700, exist_ok=True)
        sync(self._folder.parent)
        return self._load(self._path(self.get(id)["id"]))  # it may have been deleted meanwhile

    def _path(self, id: int) -> Path:
        return self._folder / str(id)


def _as_read(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _default_only() -> RequestError:
    message = "With --serving there is only the default memory. Run a server for each memory."
    return RequestError(400, "Unsupported", message)
