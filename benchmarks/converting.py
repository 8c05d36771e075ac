"""How much longer `convert --to python` takes than `validate`, on the same files."""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from benchmarks.programs import bodies

DOCUMENTS = 5000


def convert_ratio(documents: int = DOCUMENTS, repeat: int = 3) -> float:
    """The least CPU time of `convert` over that of `validate`. Half of the documents are workloads."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "objects.yaml")
        YAML(typ="safe").dump_all(_objects(documents), file)
        validate = min(_cpu_s("validate", str(file)) for _ in range(repeat))
        return min(_cpu_s("convert", str(file), "--to=python") for _ in range(repeat)) / validate


def _objects(count: int) -> Iterator[dict[str, Any]]:
    """A GVC, and workloads of which every third has a secret, an identity and a policy."""
    yield bodies.GVC
    gvc = bodies.GVC["name"]
    for number in range(count // 2):
        workload = bodies.workload(number)
        name, spec = workload["name"], workload["spec"]
        spec["defaultOptions"] = {"capacityAI": False, "autoscaling": {"metric": "cpu", "maxScale": 3}}
        spec["firewallConfig"] = {"internal": {"inboundAllowType": "same-gvc"}}
        if number % 3 == 1:
            spec["identityLink"] = f"//identity/{name}"
            spec["containers"][0]["env"].append({"name": "KEY", "value": f"cpln://secret/{name}.key"})
            binding = {"permissions": ["reveal"], "principalLinks": [f"//gvc/{gvc}/identity/{name}"]}
            target = {"targetKind": "secret", "targetLinks": [f"//secret/{name}"]}
            yield {"kind": "secret", "name": name, "type": "dictionary", "data": {"key": "value"}}
            yield {"kind": "identity", "name": name, "gvc": gvc}
            yield {"kind": "policy", "name": name, **target, "bindings": [binding]}
        yield workload


def _cpu_s(*arguments: str) -> float:
    def of_children() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = of_children()
    subprocess.run([sys.executable, "-m", "cpln_components.cli", *arguments], check=True, capture_output=True)
    return of_children() - before


if __name__ == "__main__":
    print(f"{convert_ratio():.2f}")
