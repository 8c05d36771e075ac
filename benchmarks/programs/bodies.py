"""The objects of the library's program as plain data, for the floors and the peers."""

import os
from typing import Any

LOCATION = "aws-eu-central-1"
GVC: dict[str, Any] = {
    "kind": "gvc",
    "name": "shop",
    "spec": {"staticPlacement": {"locationLinks": [f"//location/{LOCATION}"]}},
}


def image(number: int) -> str:
    is_last = str(number + 1) == os.environ.get("BENCH_WORKLOADS")
    return f"shop/api:{os.environ.get('BENCH_LAST_TAG', '1.4') if is_last else '1.4'}"


def workload(number: int) -> dict[str, Any]:
    name = f"app-{number}"
    container = {
        "name": name,
        "image": image(number),
        "ports": [{"number": 8080, "protocol": "http"}],
        "env": [{"name": "NUMBER", "value": str(number)}],
    }
    spec = {"type": "standard", "containers": [container]}
    return {"kind": "workload", "name": name, "gvc": GVC["name"], "spec": spec}
