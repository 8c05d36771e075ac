"""Which changes of a server its files survive."""

import pytest

from cpln_components.lifecycle.data_formats import Mount, mounts_of, server_off_volume, why_unreadable
from cpln_components.models.values import UNKNOWN

DATA = "/var/lib/postgresql/data"
REFUSED = """
postgres:17 postgres:18
postgres:18.1 postgres:17.6
postgres:9.5 postgres:9.6
postgres:17 postgres
postgres:17 postgres:latest
postgres:17 //image/db:3f9a1c07be52
postgres:17 postgres:17-alpine
postgres:17 mysql:8
postgres:17 postgres:18beta1
docker.io/library/postgres:17@sha256:0a localhost:5000/postgres:18-bookworm
postgis/postgis:17-3.5 postgis/postgis:18-3.6
timescale/timescaledb:2.17.2-pg16 timescale/timescaledb:2.17.2-pg17
pgvector/pgvector:pg16 pgvector/pgvector:0.8.0-pg17
bitnami/postgresql:16.4.0 bitnami/postgresql:17.0.0
mysql:5.7 mysql:8
mysql:8.0 mysql:9
mysql:8 mysql:8.0.40
mariadb:11 mariadb:10.11
mongo:6 mongo:8.0
mongo:8.2.3 mongo:8.0
mongo:7 mongo:latest
redis:8 redis:7.4
redis:7 redis:7.2
redis:8 valkey/valkey:8
elasticsearch:7.17.0 elasticsearch:9.0.0
opensearchproject/opensearch:3.4.0 opensearchproject/opensearch:3.3.0
rabbitmq:3.12-management rabbitmq:4.0-management
"""
ALLOWED = """
postgres:17 postgres:17.6
postgres:17.2-alpine postgres:17.6-alpine3.22
postgres:17 pgvector/pgvector:pg17
postgres:17 postgis/postgis:17-3.5
postgres:latest postgres:18
//image/postgres:17f9a1c07be5 //image/postgres:18a0c2d41f77
//image/postgres:170000000000 //image/postgres:180000000000
acme/postgres:1.2 acme/postgres:2.0
controlplanecorporation/patroni-postgres:0.7 controlplanecorporation/patroni-postgres:0.8
timescale/timescaledb:2.17-pg17 timescale/timescaledb:2.18-pg17
mysql:5.7 mysql:8.0
mysql:8.0 mysql:8
mysql:8 mysql:9
mysql:8 mysql:8.4.3
mariadb:10.6 mariadb:12
mongo:7 mongo:8.0
redis:6 redis:8
redis:8 redis:8.10.0
redis:7.2 valkey/valkey:8
redis:7 redis:latest
acme/notes:2 acme/notes:1
postgrest/postgrest:v12.2.3 postgrest/postgrest:v13.0.0
"""


def reason(pair):
    return why_unreadable(*(Mount(image, DATA, f"{DATA}/pg") for image in pair.split()))


@pytest.mark.parametrize("pair", REFUSED.strip().splitlines())
def test_a_change_that_the_files_do_not_survive(pair):
    assert reason(pair)


@pytest.mark.parametrize("pair", ALLOWED.strip().splitlines())
def test_a_change_that_they_do(pair):
    assert reason(pair) is None


@pytest.mark.parametrize(
    ("before", "after", "has_moved"),
    [
        (Mount("postgres:17", DATA), Mount("postgres:17", DATA, f"{DATA}/pg"), True),
        (Mount("postgres:17", DATA), Mount("postgres:17", "/data"), True),
        (Mount("postgres:17", DATA), Mount("postgres:17", "/data", "/data/"), False),
        (Mount("postgres:18", DATA), Mount("postgres:18", DATA, f"{DATA}/pg"), False),  # None were on it.
        (Mount("mysql:8", "/var/lib/mysql"), Mount("mysql:8", "/data"), True),
        (Mount("mysql:8", "/var/lib/mysql"), Mount("mysql:8", "/var/lib/mysql/"), False),
    ],
)
def test_a_server_must_look_where_its_files_are(before, after, has_moved):
    assert bool(why_unreadable(before, after)) == has_moved


def test_the_server_counts_among_its_sidecars_and_an_unknown_image_says_nothing():
    volumes = [{"uri": "cpln://volumeset/data", "path": "/data"}, {"uri": "cpln://secret/a", "path": "/a"}]
    containers = [{"image": image, "volumes": volumes} for image in ("backup:1", "redis:8", "exporter:1")]
    assert mounts_of({"containers": containers}) == {"data": Mount("redis:8", "/data")}
    assert mounts_of({"containers": [{"image": UNKNOWN, "volumes": volumes}]}) is None


@pytest.mark.parametrize(
    ("image", "paths", "more", "is_off"),
    [
        ("postgres:17", [DATA], {}, False),
        ("postgres:17", ["/backups", f"{DATA}/"], {}, False),
        ("postgres:17", [f"{DATA}/pg_wal"], {}, True),
        ("postgres:17", [], {}, False),
        ("postgres:18", [DATA], {}, True),
        ("postgres:18", ["/var/lib/postgresql"], {}, False),
        ("postgres", [DATA], {}, False),
        ("postgres", ["/data"], {}, True),
        ("pgvector/pgvector:pg17", ["/data"], {"args": ["postgres", "-c", "fsync=on"]}, True),
        ("postgres:17", [DATA], {"env": [{"name": "PGDATA", "value": "/pg"}]}, True),
        ("postgres:17", ["/data"], {"env": [{"name": "PGDATA", "value": "/data/pg"}]}, False),
        ("postgres:17", ["/data"], {"env": [{"name": "PGDATA", "value": "cpln://secret/pg.dir"}]}, False),
        ("postgres:17", ["/data"], {"inheritEnv": True}, False),
        ("postgres:17", ["/data"], {"args": ["-D", "/data/pg"]}, False),
        ("postgres:17", ["/data"], {"args": [UNKNOWN]}, False),
        ("postgres:17", ["/backups"], {"args": ["pg_dump", "shop"]}, False),
        ("postgres:17", ["/backups"], {"command": "pg_dump"}, False),
        ("docker.io/library/mysql:8", ["/data"], {}, True),
        ("mysql:8", ["/data"], {"args": ["--datadir=/data"]}, False),
        ("mariadb", ["/data", "/etc/mysql/conf.d"], {}, False),
        ("bitnami/mysql:8", ["/bitnami"], {}, False),
        ("mongo:8", ["/data"], {}, False),
        ("mongo:8", ["/db"], {}, True),
    ],
)
def test_a_server_that_keeps_its_files_on_none_of_its_volumes(image, paths, more, is_off):
    volumes = [{"path": path, "uri": "cpln://volumeset/data"} for path in paths]
    assert bool(server_off_volume({"containers": [{"image": image, "volumes": volumes, **more}]})) == is_off
