"""A visit counter. The web server queues each visit in Redis, and the worker stores it in Postgres."""

import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg
import redis


def database() -> psycopg.Connection:
    return psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)


def queue() -> redis.Redis:
    return redis.Redis.from_url(os.environ["REDIS_URL"], decode_responses=True)


def visits() -> str:
    with database() as connection:
        (count,) = connection.execute("SELECT count(*) FROM visits").fetchall()[0]
    return f"{count} visits so far"


class Page(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        text = "ok"
        if self.path != "/healthz":
            queue().rpush("visits", self.path)
            text = visits()
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(f"{text}\n".encode())


def serve() -> None:
    ThreadingHTTPServer((os.environ.get("HOST", ""), 8080), Page).serve_forever()


def work() -> None:
    with database() as connection, queue() as waiting:
        while True:
            if visit := waiting.blpop(["visits"], timeout=2):
                connection.execute("INSERT INTO visits (path) VALUES (%s)", [visit[1]])


def migrate() -> None:
    with database() as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS visits (path text, at timestamptz DEFAULT now())")


def report() -> None:
    print(visits())


if __name__ == "__main__":
    {"serve": serve, "work": work, "migrate": migrate, "report": report}[sys.argv[1]]()
