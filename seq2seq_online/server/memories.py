"""Memories: each is a state folder, with a model of its own.

The default one is the server's state folder itself, and the others are numbered folders in it.
"""

import re
import shutil
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from seq2seq_online.artifact.folder import sync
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


class Memories:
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
        self.default, self.is_served = default, load is None
        self._load, self._folder, self._records = load, folder / MEMORIES, records
        self._pool, self._creating = Pool(self._open, most, ram), threading.Lock()

    @property
    def loaded(self) -> int:
        return 1 + len(self._pool)

    def all(self) -> list[Memory]:
        found = self._records("SELECT * FROM memories ORDER BY id")
        return [
            memory for memory in found if memory["id"] == DEFAULT or self._allows(memory["name"])
        ]

    def get(self, id: int | str) -> Memory:
        """Only the number in what this returns is ever made part of a path."""
        if re.fullmatch("[0-9]{1,18}", str(id)):
            for memory in self._records("SELECT * FROM memories WHERE id = ?", int(id)):
                return memory
        raise not_found(f"No memory has the id {str(id)[:40]!r}. GET /memories lists them.")

    def with_model(self, id: int | str) -> int:
        """The number of a memory that can translate and learn."""
        memory = self.get(id)
        if is_glossary(memory["name"]):
            raise invalid(f"Memory {id} names a glossary of Weblate's. Use another memory.")
        if memory["id"] != DEFAULT and self.is_served:
            raise _default_only()
        return memory["id"]

    def use(self, id: int | str, patiently: bool = False) -> AbstractContextManager[Translator]:
        """`patiently` waits for as long as the memory takes to load, or to get a place."""
        number = DEFAULT if id == DEFAULT else self.with_model(id)
        return nullcontext(self.default) if number == DEFAULT else self._pool.use(number, patiently)

    def create(self, name: str, description: str | None) -> Memory:
        if not self._allows(name):
            raise _default_only()
        if len(self.all()) >= limits.MEMORIES:
            raise RequestError(409, "Limit", f"There are {limits.MEMORIES} memories. Delete one.")
        with self._creating:  # so that the highest id is this one's
            while True:
                statement = "INSERT INTO memories (name, description) VALUES (?, ?)"
                self._records(statement, name, description)
                (memory,) = self._records("SELECT * FROM memories ORDER BY id DESC LIMIT 1")
                if not self._path(memory["id"]).exists():
                    return memory
                # That folder's record is lost, and another client's edits are in it.
                self._records("DELETE FROM memories WHERE id = ?", memory["id"])

    def describe(self, id: str, name: str | None, description: str | None) -> Memory:
        memory = self.get(id)
        if name and is_glossary(name) != is_glossary(memory["name"]):
            raise invalid("name: names of the form weblate:… are for Weblate's glossaries alone.")
        statement = """UPDATE memories SET name = coalesce(?, name),
            description = coalesce(?, description) WHERE id = ?"""
        self._records(statement, name, description, memory["id"])
        return self.get(id)

    def delete(self, id: str) -> Memory:
        """With its edits and its documents."""
        memory = self.get(id)
        if memory["id"] == DEFAULT:
            raise invalid("The default memory cannot be deleted. Undo its edits instead.")
        self._records("DELETE FROM memories WHERE id = ?", memory["id"])
        self._pool.unload(memory["id"])
        if (path := self._path(memory["id"])).exists():
            shutil.rmtree(path)
        return memory

    def close(self) -> None:
        self._pool.close()

    def _allows(self, name: str) -> bool:
        return not self.is_served or is_glossary(name)

    def _open(self, id: int) -> Translator:
        assert self._load
        self._folder.mkdir(0o700, exist_ok=True)
        sync(self._folder.parent)
        return self._load(self._path(self.get(id)["id"]))  # it may have been deleted meanwhile

    def _path(self, id: int) -> Path:
        return self._folder / str(id)


def _default_only() -> RequestError:
    message = "With --serving there is only the default memory. Run a server for each memory."
    return RequestError(400, "Unsupported", message)
