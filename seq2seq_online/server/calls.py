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
from seq2seq_online.server.documents import no_document
from seq2seq_online.server.keys import Key, wrong_key
from seq2seq_online.server.lanes import Lane
from seq2seq_online.server.memories import DEFAULT, Memory, no_memory, whole_of
from seq2seq_online.server.replies import RequestError, success
from seq2seq_online.server.services import Services

T = TypeVar("T")
_LEAST_SIZE = 40  # characters that a segment counts as, since it has a beam of its own


class Call:
    """With a memory's key, what belongs to another memory gets the 404 of what does not exist."""

    def __init__(self, request: Request, key: Key | None) -> None:
        """Without a `key`, the caller may see everything."""
        self.server: Services = request.app.state.services
        self.lanes, self.key, self._request = self.server.lanes, key, request
        self._is_stranger: bool = request.state.is_stranger
        self.own = key.memory if key else DEFAULT  # what a call that names no memory means

    def sees(self, part: int) -> bool:
        memory = whole_of(part)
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

    def model(self, id: str | None) -> int:
        """The number of the part that `2.en-es` names. Without a pair, it is the first pair's."""
        memory = self.memory(id)["id"]
        return self.server.memories.with_model(id or memory)

    def glossaries(self, ids: Sequence[str], languages: Languages) -> list[int]:
        """One that is unknown is passed over, since Weblate remembers ids for a day."""
        found = []
        for id in ids:
            with suppress(RequestError):
                found.append(self.server.memories.part_of(self.memory(id)["id"], languages))
        return list(dict.fromkeys(found))

    def memory_of_document(self, id: str) -> int:
        memory = self.server.documents.memory_of(id)
        if not self.sees(memory):
            raise no_document()
        return memory

    async def run(
        self, lane: Lane, memory: int, work: Callable[[], T], queue: int | None = None
    ) -> T:
        """Once it has a place in the queue, the work is done, whether or not the caller stays."""
        return await asyncio.shield(asyncio.wrap_future(self._submit(lane, memory, work, queue)))

    async def answer(
        self, lane: Lane, memory: int, work: Callable[..., Any], *arguments: object
    ) -> Response:
        return await self.run(lane, memory, lambda: success(work(*arguments)))

    async def search(
        self,
        memory: int,
        sources: Sequence[str],
        prefix: str,
        contexts: Sequence[str],
        glossaries: Sequence[int] = (),
        exact_case: bool = False,
    ) -> list[list[Candidate]]:
        """Stops if the caller hangs up. A long call queues anew for each of its parts."""
        sizes = [max(size_of(source), len(prefix), _LEAST_SIZE) for source in sources]
        lane, parts = self.lanes.short, [list(range(len(sources)))]
        if sum(sizes) > limits.SHORT_CALL_CHARACTERS:
            lane, parts = self.lanes.long, list(batches_by_length(sizes, DEFAULT_BEAM))
        if glossaries and exact_case:  # a term may then be for one segment and not for the next
            parts = [[index] for part in parts for index in part]
        terms_for = partial(self.server.glossaries.for_call, glossaries, exact_case)
        stop, found = Stop(), dict[int, list[Candidate]]()

        def search(part: list[int]) -> None:
            asked = [sources[i] for i in part], [prefix] * len(part)
            # A model that has begun to load goes on, for the caller's next try.
            with self.server.documents.history.journals.use(memory) as translator, stop:
                terms = dict.fromkeys(t for i in part for t in terms_for(translator, sources[i]))
                results = translator.search(
                    *asked, contexts=[contexts[i] for i in part], terms=list(terms)
                )
            found.update(zip(part, results, strict=True))

        async def in_turn() -> None:
            for part in parts:
                queue = math.inf if found else None  # what has begun is not refused
                await asyncio.wrap_future(self._submit(lane, memory, partial(search, part), queue))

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
        self, lane: Lane, memory: int, work: Callable[[], T], queue: float | None
    ) -> Future[T]:
        def if_still_allowed() -> T:
            if self.key and not self.server.keys.holds(self.key):
                raise wrong_key()
            return work()

        if not self.sees(memory):  # in case a route has forgotten to check
            raise no_memory(whole_of(memory))
        return lane.submit(self.own if self.key else memory, if_still_allowed, queue)

    async def _until_hung_up(self) -> None:
        while (await self._request.receive())["type"] != "http.disconnect":
            pass


async def _of(request: Request) -> Call:  # async, or FastAPI would give it a thread
    return Call(request, request.state.key)


Incoming = Annotated[Call, Depends(_of)]
