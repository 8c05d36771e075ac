"""The real operator, its chart and the Kubernetes provider, where the checkout has their sources beside it.

Run as a module, this installs every tool that the demo and the tests need.
"""

import os
import sys
from pathlib import Path
from typing import Any

from cpln_sandbox import SandboxError, tools
from cpln_sandbox.environment import PROVIDER_BINARY
from cpln_sandbox.tools import kubernetes_provider

VENDOR = Path(__file__).resolve().parents[2] / "shared/vendor"


def sandbox_options(*, cluster: bool = True) -> dict[str, Any]:
    """The arguments that give `Sandbox` each real part that is available. Each is built on first use."""
    options: dict[str, Any] = {}
    if any(VENDOR.glob("*.tgz")):
        options["charts"] = VENDOR
    if not cluster or tools.why_no_cluster():
        return options
    if provider := _source("pulumi-kubernetes"):
        version = provider.name.removeprefix("pulumi-kubernetes-").removesuffix(".tar.gz")
        options["provider_binary"] = tools.go_tool(
            provider,
            kubernetes_provider.PROGRAM,
            variables={kubernetes_provider.VERSION_VARIABLE: f"v{version}"},
            in_main={kubernetes_provider.EMPTY_SCHEMA: kubernetes_provider.SMALL_SCHEMA},
        )
    if operator := _source("k8s-operator"):
        options["operator_binary"] = tools.go_tool(operator, "cpln-operator")
    return options


def use_provider() -> None:
    """Gives the Kubernetes provider built from source to the sandboxes of this process and its children.

    A provider that the environment already names is left in place.
    """
    if PROVIDER_BINARY not in os.environ and (provider := sandbox_options().get("provider_binary")):
        os.environ[PROVIDER_BINARY] = str(provider)


def _source(project: str) -> Path | None:
    return max(VENDOR.glob(f"src/{project}-*.tar.gz"), default=None)


def main() -> None:
    try:
        # The engine is built first, since the provider's build reuses most of what it compiles.
        tools.install(cluster=False)
        tools.crane()
        if not tools.why_no_cluster():
            tools.buildah()
            tools.install(provider_binary=sandbox_options().get("provider_binary"))
    except SandboxError as error:
        sys.exit(f"cpln-sandbox: {error}")


if __name__ == "__main__":
    main()
