"""The smallest provider that handles an object. It has no checks, retries or ownership."""

import json
import os
from typing import Any
from urllib.request import Request, urlopen

from pulumi import dynamic


def call(method: str, path: str, body: object = None) -> bytes:
    headers = {"Authorization": f"Bearer {os.environ['CPLN_TOKEN']}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(os.environ["CPLN_ENDPOINT"] + path, data, headers, method=method)) as reply:
        return bytes(reply.read())


class Provider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        call("POST", props["collection"], props["body"])
        return dynamic.CreateResult(f"{props['collection']}/{props['body']['name']}", props)

    def read(self, id_: str, props: dict[str, Any]) -> dynamic.ReadResult:
        call("GET", id_)
        return dynamic.ReadResult(id_, props)

    def update(self, id_: str, _olds: dict[str, Any], news: dict[str, Any]) -> dynamic.UpdateResult:
        call("PATCH", id_, {"$replace/spec": news["body"]["spec"]})
        return dynamic.UpdateResult(news)

    def delete(self, id_: str, props: dict[str, Any]) -> None:
        call("DELETE", id_)
