"""Keys that each open one memory. Only a key's hash is kept.

A key is 192 random bits, so a fast hash protects it as well as a slow one would.
"""

import hashlib
import hmac
import secrets
import threading
from dataclasses import dataclass, field
from typing import Any

from seq2seq_online.server import limits
from seq2seq_online.server.replies import RequestError, not_found
from seq2seq_online.server.store.memories import Memories
from seq2seq_online.server.store.records import Records

PREFIX = "s2sm_"


@dataclass(frozen=True)
class Key:
    id: str
    memory: int
    name: str
    creationDate: str
    digest: bytes = field(repr=False)

    def described(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("id", "memory", "name", "creationDate")}

    def webhook_secret(self, servers: bytes) -> bytes:
        """A signature is checked with the secret itself, so this is derived, not stored."""
        return hmac.digest(servers, self.digest, "sha256")


class Keys:
    """Looking one up reads no file, so it never waits."""

    def __init__(self, memories: Memories, records: Records) -> None:
        self._memories, self._records = memories, records
        self._changing = threading.Lock()
        self._read()

    def all(self) -> list[Key]:
        return [key for key in self._by_digest.values() if self.holds(key)]

    def of(self, memory: int) -> list[Key]:
        return [key for key in self.all() if key.memory == memory]

    def find(self, text: str) -> Key | None:
        key = self._by_digest.get(_digest(text))
        return key if key and self.holds(key) else None

    def holds(self, key: Key) -> bool:
        """False from the moment when it is revoked, or its memory deleted."""
        return key.digest in self._by_digest and self._memories.exists(key.memory)

    def make(self, memory: int, name: str) -> tuple[Key, str]:
        """The record, and the key itself, which cannot be had again."""
        id, text = secrets.token_hex(6), PREFIX + secrets.token_hex(24)
        with self._changing:
            if len(self.of(memory)) >= limits.KEYS_A_MEMORY:
                message = f"This memory has {limits.KEYS_A_MEMORY} keys. Revoke one."
                raise RequestError(409, "Limit", message)
            with self._records.transaction():
                self._memories.get(memory)  # it may have been deleted meanwhile
                statement = "INSERT INTO keys (id, memory, name, digest) VALUES (?, ?, ?, ?)"
                self._records(statement, id, memory, name, _digest(text))
            self._read()
            return self._by_digest[_digest(text)], text

    def revoke(self, memory: int, id: str) -> Key:
        with self._changing:
            for key in self.of(memory):
                if key.id == id:
                    self._records("DELETE FROM keys WHERE id = ?", id)
                    self._read()
                    return key
        # The id is not quoted, since the key itself may have been sent in its place.
        raise not_found(f"No key has this id. GET /memories/{memory}/keys lists them.")

    def _read(self) -> None:
        rows = self._records("SELECT * FROM keys ORDER BY rowid")
        self._by_digest = {row["digest"]: Key(**row) for row in rows}


def wrong_key() -> RequestError:
    message = "The API key is missing or wrong. Send it in MMT-ApiKey, or in your tool's key field."
    return RequestError(401, "Authentication", message)


def needs_servers_key() -> RequestError:
    return RequestError(403, "Forbidden", "A memory's key cannot make this call.")


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
