"""The containers' DNS: which workload or replica an internal name stands for, and its address."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_network
from typing import NamedTuple

import dns.exception
import dns.flags
import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset

from cpln_sandbox.api.links import Address
from cpln_sandbox.containers.network import GATEWAY, SERVICES

_NAMES = (
    re.compile(r"(?P<name>[^.]+)\.(?P<gvc>[^.]+)\.cpln\.local"),
    re.compile(r"(?P<name>[^.]+)-(?P<index>\d+)\.(?P=name)\.(?P<gvc>[^.]+)\.cpln\.local"),
    re.compile(r"replica-(?P<index>\d+)\.(?P<name>[^.]+)\.(?P<location>[^.]+)\.(?P<gvc>[^.]+)\.cpln\.local"),
)
_TTL_S = 5


class Target(NamedTuple):
    """A workload, or with `replica` one of its replicas. Without `location` the caller's own comes first."""

    workload: Address
    replica: int | None = None
    location: str | None = None


def target_of(host: str, org: str) -> Target | None:
    for pattern in _NAMES:
        if match := pattern.fullmatch(host.lower().removesuffix(".")):
            parts = match.groupdict()
            index = int(parts["index"]) if "index" in parts else None
            return Target(Address(org, "workload", parts["name"], parts["gvc"]), index, parts.get("location"))
    return None


def resolv_conf(gvc: str) -> str:
    """The search domain lets a container leave out its own GVC, as Control Plane's charts do."""
    return f"nameserver {GATEWAY}\nsearch {gvc}.cpln.local\n"


class NameServer(asyncio.DatagramProtocol):
    """Gives each target a lasting address. `find` takes a host and the address of the replica that asks."""

    _transport: asyncio.DatagramTransport

    def __init__(self, find: Callable[[str, str], Target | None]) -> None:
        self._find = find
        self._free = (str(each) for each in ip_network(SERVICES).hosts() if str(each) != GATEWAY)
        self._addresses: dict[Target, str] = {}
        self.targets: dict[str, Target] = {}

    def connection_made(self, transport: asyncio.DatagramTransport) -> None:  # type: ignore[override]
        self._transport = transport

    def datagram_received(self, data: bytes, sender: tuple[str, int]) -> None:
        with suppress(dns.exception.DNSException):
            self._transport.sendto(self._answer(dns.message.from_wire(data), sender[0]).to_wire(), sender)

    def _answer(self, query: dns.message.Message, caller: str) -> dns.message.Message:
        reply = dns.message.make_response(query, recursion_available=True)
        reply.flags |= dns.flags.AA
        for asked in query.question:
            if (target := self._find(asked.name.to_text(), caller)) is None:
                reply.set_rcode(dns.rcode.NXDOMAIN)
            elif asked.rdtype == dns.rdatatype.A:
                reply.answer.append(dns.rrset.from_text(asked.name, _TTL_S, "IN", "A", self._address(target)))
        return reply

    def _address(self, target: Target) -> str:
        if target not in self._addresses:
            address = self._addresses[target] = next(self._free)
            self.targets[address] = target
        return self._addresses[target]
