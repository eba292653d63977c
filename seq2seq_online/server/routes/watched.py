"""What the page shows of the folders that teach a memory."""

from fastapi import APIRouter, Response

from seq2seq_online.server.calls import Incoming
from seq2seq_online.server.guard import open_to_memory_keys

router = APIRouter(prefix="/editor")


@router.get("/memories/{id}/watched")
@open_to_memory_keys
async def watched_files(call: Incoming, id: str) -> Response:
    memory = call.memory(id)["id"]
    own = [watch for watch in call.server.watches if watch.memory == memory]
    return await call.answer(call.lanes.records, memory, lambda: [w.described() for w in own])
