"""The socket, and the uvicorn server on it."""

import socket
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from seq2seq_online.errors import ConfigError
from seq2seq_online.server.app import create_app
from seq2seq_online.server.services import Services

_GRACE_SECONDS = 30  # for clients that have stalled; an edit that has begun is finished anyway


def bind(host: str, port: int) -> socket.socket:
    """Apart from serving, so that a port in use is reported before a model is loaded."""
    try:
        # asyncio turns off Nagle's 40 ms delay only where the protocol is named, as it is here.
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
        family, kind, protocol, _, address = min(found)  # IPv4, if the name has both
        bound = socket.socket(family, kind, protocol)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
    except (OSError, UnicodeError) as error:
        raise ConfigError(
            f"Cannot listen on {host}:{port} ({error}). Choose another --host or --port."
        ) from error
    return bound


def url_of(bound: socket.socket) -> str:
    host, port, *_ = bound.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Connection(H11Protocol):
    """Gives the requests of one connection a dict to share, as `scope["state"]["connection"]`."""

    def __init__(self, app_state: dict[str, Any], **others: Any) -> None:
        super().__init__(app_state=app_state | {"connection": {}}, **others)


def http_server(services: Services) -> uvicorn.Server:
    """Its `run` answers the requests under way at SIGTERM or SIGINT, then passes the signal on."""
    config = uvicorn.Config(
        create_app(services),
        http=_Connection,
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,  # a query holds the customer's text
        proxy_headers=False,
        timeout_keep_alive=75,  # longer than proxies and clients keep an idle connection
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    return uvicorn.Server(config)
