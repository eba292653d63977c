"""Who may call: whoever has the key, or else our own account. Imports no web library."""

import hmac
import ipaddress
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

Address = tuple[str, int]
Network = ipaddress.IPv4Network | ipaddress.IPv6Network
_SOCKETS = Path("/proc/net")


@dataclass(frozen=True)
class Secrets:
    api_key: str | None = field(default=None, repr=False)
    webhook: bytes | None = field(default=None, repr=False)
    keyless_from: Sequence[Network] = ()  # where connectors that cannot send a key are let in

    def is_api_key(self, given: str) -> bool:
        return bool(self.api_key and hmac.compare_digest(given.encode(), self.api_key.encode()))

    def admits_keyless(self, host: str) -> bool:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
        return any(address in network for network in self.keyless_from)


def key_in(headers: Mapping[str, str]) -> str:
    """ModernMT's clients send the key in a header of their own, and Prometheus as a bearer."""
    bearer = re.sub("(?i)^bearer +", "", headers.get("authorization", ""))
    return headers.get("mmt-apikey") or bearer


def is_loopback(host: str) -> bool:
    """By its spelling alone: any other name's owner can point it at this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def can_tell_accounts() -> bool:
    """Whether this system says who owns a socket, as Linux does."""
    return (_SOCKETS / "tcp").exists()


def is_own_account(client: Address, server: Address) -> bool:
    """Whether this process's user holds the client's end of a connection within this machine."""
    ends = [client, server]
    tables = {"tcp6": ends}
    if ":" not in client[0]:  # Java, for one, reaches an IPv4 address from an IPv6 socket
        tables = {"tcp": ends, "tcp6": [(f"::ffff:{host}", port) for host, port in ends]}
    for name, addresses in tables.items():
        if (table := _SOCKETS / name).exists():
            wanted = " ".join(map(_as_listed, addresses))
            for line in table.read_text().splitlines():
                if f": {wanted} " in line:
                    owner, _, inode = line.split()[7:10]
                    if inode != "0":  # a socket that has been closed is listed as root's
                        return int(owner) == os.geteuid()
    return False


def _as_listed(address: Address) -> str:
    """In hexadecimal, with each four bytes of the host in the machine's own order."""
    packed = ipaddress.ip_address(address[0]).packed
    words = (int.from_bytes(packed[i : i + 4], sys.byteorder) for i in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{address[1]:04X}"
