"""What a user's type checker sees. It runs without the pydantic plugin, as most users' do."""

import re
import subprocess
import sys

from support import ROOT

PROGRAM = """
from pulumi import Output
from cpln_components import models

def build(text: Output[str], n: Output[int], texts: Output[list[str]], tags: Output[dict[str, str]]) -> None:
    ports = [models.Port(number=n, protocol=text), models.Port(number=80, protocol="grpc")]
    main = models.Container(name="main", image=text, args=texts, ports=ports, extra={"newField": 1})
    side = models.Container(name="side", args=["a", text], env=[models.EnvVar(name="A", value=text)])
    options = models.WorkloadOptions(capacity_ai=True)
    spec = models.WorkloadSpec(containers=[main, side], default_options=options)
    models.Workload(name="api", tags=tags, spec=spec)
    models.Secret(name="db", type="dictionary", data={"a": text}, tags={"a": 1, "b": text})
    models.Secret(name="db", type="opaque", data=models.OpaqueData(payload=text))
    models.Container(name="main", imagee="api:1")  # call-arg
    models.Workload(name="api")  # call-arg
    models.Port(number="80")  # arg-type
    models.Port(number=text)  # arg-type
    models.Port(number=80, protocol="udp")  # arg-type
    models.Container(name="main", args=[1])  # list-item
    models.Contaner  # attr-defined
"""


def test_mypy_flags_mistakes_and_takes_outputs(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    cache = ROOT / ".mypy_cache" / "user-program"
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", f"--cache-dir={cache}"]
    run = subprocess.run([*command, "program.py"], cwd=tmp_path, capture_output=True, text=True)
    expected = [
        (str(n), line.split("# ")[1]) for n, line in enumerate(PROGRAM.splitlines(), 1) if "# " in line
    ]
    assert re.findall(r"program\.py:(\d+): error: .*\[([-a-z]+)\]$", run.stdout, re.M) == expected, run.stdout
