"""The network addresses that can be read out of a workload's variables."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cpln_components.checks.fields import Field
from cpln_components.checks.views import ObjectView
from cpln_components.checks.workload_fields import variables_of

DATABASE_PORTS = {
    1433: "SQL Server",
    3306: "MySQL",
    5432: "PostgreSQL",
    5672: "AMQP",
    6379: "Redis",
    9042: "Cassandra",
    9092: "Kafka",
    11211: "Memcached",
    27017: "MongoDB",
}
"""The usual ports of databases and brokers, whose clients do not speak HTTP."""
_PORT_OF_SCHEME = {
    "http": 80, "ws": 80, "https": 443, "wss": 443, "postgres": 5432, "postgresql": 5432, "mysql": 3306,
    "redis": 6379, "rediss": 6379, "mongodb": 27017, "amqp": 5672, "amqps": 5671, "nats": 4222,
}  # fmt: skip
_HOST_AND_PORT = r"(?P<host>[a-z][-a-z0-9.]*)(?::(?P<port>\d{1,5}))?"
_URL = re.compile(rf"(?:jdbc:)?(?P<scheme>[a-z]+)(?:\+\w+)?://(?:[^/\s]*@)?{_HOST_AND_PORT}(?:[/?,;]\S*)?")
_NAMES_A_HOST = r"(?i)(host|hostname|addr|address|server|endpoint)\z"


class Address(NamedTuple):
    place: Field
    host: str
    port: int | None
    is_url: bool
    """False if the value only looks like a host name, in which case it may be any other word too."""


def addresses_of(workload: ObjectView) -> Iterator[Address]:
    """The addresses in a workload's variables: URLs, `host:port`, and hosts in a variable like `DB_HOST`."""
    for variable in variables_of(workload):
        place = variable["value"]
        text = place.text() or ""
        if (url := _URL.fullmatch(text)) and url["scheme"] in _PORT_OF_SCHEME:
            yield Address(place, url["host"], int(url["port"] or _PORT_OF_SCHEME[url["scheme"]]), True)
        elif bare := re.fullmatch(_HOST_AND_PORT, text):
            port = int(bare["port"]) if bare["port"] else None
            if port or variable["name"].matches(_NAMES_A_HOST) or text.endswith(".cpln.local"):
                yield Address(place, bare["host"], port, False)
