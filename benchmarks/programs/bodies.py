"""The objects of the library's program as plain data, for the floors and the peers."""

from typing import Any

LOCATION = "aws-eu-central-1"
GVC: dict[str, Any] = {
    "kind": "gvc",
    "name": "shop",
    "spec": {"staticPlacement": {"locationLinks": [f"//location/{LOCATION}"]}},
}


def workload(number: int) -> dict[str, Any]:
    name = f"app-{number}"
    container = {
        "name": name,
        "image": "shop/api:1.4",
        "ports": [{"number": 8080, "protocol": "http"}],
        "env": [{"name": "NUMBER", "value": str(number)}],
    }
    spec = {"type": "standard", "containers": [container]}
    return {"kind": "workload", "name": name, "gvc": GVC["name"], "spec": spec}
