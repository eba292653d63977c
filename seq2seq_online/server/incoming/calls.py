"""A request as a route has it: which memories its caller may see, and how its work gets done.

Routes run on the event loop, so they wait for nothing but what they hand to a lane.
"""

import asyncio
import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request, Response
from starlette.requests import ClientDisconnect

from seq2seq_online.batching import batches_by_length, size_of
from seq2seq_online.config.settings import DEFAULT_BEAM
from seq2seq_online.formats.units import Languages
from seq2seq_online.runtime.hosts.stopping import Stop
from seq2seq_online.runtime.results import Candidate
from seq2seq_online.server import limits
from seq2seq_online.server.editing.documents import no_document
from seq2seq_online.server.lanes import Lane
from seq2seq_online.server.replies import RequestError, success
from seq2seq_online.server.services import Services
from seq2seq_online.server.store.keys import Key, wrong_key
from seq2seq_online.server.store.memories import DEFAULT, Memory, memory_of, no_memory

T = TypeVar("T")
_LEAST_SIZE = 40  # characters that a segment counts as, since it has a beam of its own


class Call:
    """With a memory's key, what belongs to another memory gets the 404 of what does not exist.

    A route finds the part that is meant, and then queues its work in a lane:

        part = call.part("2.en-es")
        return await call.answer(call.lanes.records, part, call.server.history.listed, part)
    """

    def __init__(self, request: Request, key: Key | None) -> None:
        """Without a `key`, the caller may see everything."""
        self.server: Services = request.app.state.services
        self.lanes, self.key, self._request = self.server.lanes, key, request
        self._is_stranger: bool = request.state.is_stranger
        self.own = key.memory if key else DEFAULT  # what a call that names no memory means

    def sees(self, part: int) -> bool:
        memory = memory_of(part)
        if self._is_stranger:  # a memory that has keys is somebody's own
            return not self.server.keys.of(self.server.memories.owner_of(memory) or memory)
        return not self.key or self.own in (memory, self.server.memories.owner_of(memory))

    def memories(self) -> list[Memory]:
        return [memory for memory in self.server.memories.all() if self.sees(memory["id"])]

    def memory(self, id: str | None) -> Memory:
        memory = self.server.memories.get(self.own if id is None else id)
        if not self.sees(memory["id"]):
            raise no_memory(id) if id else wrong_key()
        return memory

    def part(self, id: str | None) -> int:
        """The number of the part that `2.en-es` names. Without a pair, it is the first pair's."""
        memory = self.memory(id)["id"]
        return self.server.memories.with_model(id or memory)

    def memory_with_model(self, id: str | None) -> int:
        """The memory's id. Raises if it cannot translate, as a glossary of Weblate's cannot."""
        return memory_of(self.part(id))

    def pairs(self, id: str | None) -> list[Languages]:
        """The language pair that `2.en-es` names, or for a bare id all that are served."""
        memories = self.server.memories
        return [memories.languages_of(self.part(id))] if "." in (id or "") else memories.pairs

    def glossaries(self, ids: Sequence[str], languages: Languages) -> list[int]:
        """One that is unknown is passed over, since Weblate remembers ids for a day."""
        found = []
        for id in ids:
            with suppress(RequestError):
                found.append(self.server.memories.part_of(self.memory(id)["id"], languages))
        return list(dict.fromkeys(found))

    def part_of_document(self, id: str) -> int:
        part = self.server.documents.part_of(id)
        if not self.sees(part):
            raise no_document()
        return part

    async def run(
        self, lane: Lane, part: int, work: Callable[..., T], *args: object, queue: int | None = None
    ) -> T:
        """Once it has a place in the queue, the work is done, whether or not the caller stays."""
        future = self._submit(lane, part, partial(work, *args), queue)
        return await asyncio.shield(asyncio.wrap_future(future))

    async def answer(
        self, lane: Lane, part: int, work: Callable[..., Any], *args: object
    ) -> Response:
        return await self.run(lane, part, lambda: success(work(*args)))

    async def search(
        self,
        part: int,
        sources: Sequence[str],
        prefix: str,
        contexts: Sequence[str],
        glossaries: Sequence[int] = (),
        exact_case: bool = False,
    ) -> list[list[Candidate]]:
        """Stops if the caller hangs up. A long call queues anew for each of its batches."""
        sizes = [max(size_of(source), len(prefix), _LEAST_SIZE) for source in sources]
        lane, batches = self.lanes.short, [list(range(len(sources)))]
        if sum(sizes) > limits.SHORT_CALL_CHARACTERS:
            lane, batches = self.lanes.long, list(batches_by_length(sizes, DEFAULT_BEAM))
        if glossaries and exact_case:  # a term may then be for one segment and not for the next
            batches = [[index] for batch in batches for index in batch]
        terms_for = partial(self.server.glossaries.for_call, glossaries, exact_case)
        stop, found = Stop(), dict[int, list[Candidate]]()

        def search(batch: list[int]) -> None:
            asked = [sources[i] for i in batch], [prefix] * len(batch)
            # A model that has begun to load goes on, for the caller's next try.
            with self.server.memories.use(part) as translator, stop:
                terms = dict.fromkeys(t for i in batch for t in terms_for(translator, sources[i]))
                results = translator.search(
                    *asked, contexts=[contexts[i] for i in batch], terms=list(terms)
                )
            found.update(zip(batch, results, strict=True))

        async def in_turn() -> None:
            for batch in batches:
                queue = math.inf if found else None  # what has begun is not refused
                await asyncio.wrap_future(self._submit(lane, part, partial(search, batch), queue))

        searching, listening = map(asyncio.create_task, [in_turn(), self._until_hung_up()])
        try:
            await asyncio.wait([searching, listening], return_when=asyncio.FIRST_COMPLETED)
        finally:
            searching.cancel()
            listening.cancel()
            stop.request()
        if not searching.done():
            raise ClientDisconnect
        searching.result()
        return [found[index] for index in range(len(sources))]

    def _submit(
        self, lane: Lane, part: int, work: Callable[[], T], queue: float | None
    ) -> Future[T]:
        def if_still_allowed() -> T:
            if self.key and not self.server.keys.holds(self.key):
                raise wrong_key()
            return work()

        if not self.sees(part):  # in case a route has forgotten to check
            raise no_memory(memory_of(part))
        return lane.submit(self.own if self.key else part, if_still_allowed, queue)

    async def _until_hung_up(self) -> None:
        while (await self._request.receive())["type"] != "http.disconnect":
            pass


async def _of(request: Request) -> Call:  # async, or FastAPI would give it a thread
    return Call(request, request.state.key)


Incoming = Annotated[Call, Depends(_of)]
