"""What differs between APIs before a route runs, and after it fails."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from seq2seq_online.server.replies import RequestError


class Dialect(NamedTuple):
    """For example, Apertium's reads the key from the query, and sends an error with status 200."""

    prefix: str  # of its paths, which then match in any letter case; "" for all other paths
    keys: Callable[[Request], Sequence[str]]  # what the caller may mean as its key, the best first
    failure: Callable[[RequestError], Response]
    has_keyless_clients: bool = False  # some of its connectors cannot send a key
