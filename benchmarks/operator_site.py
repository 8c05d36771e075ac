"""The one operator that serves every subject of the operator route."""

from cpln_components.models.cluster_names import MANAGED_BY_LABEL, MANAGED_BY_OPERATOR, OPERATOR_NAMESPACE
from cpln_components.routes.operator.health import DEFAULT_INTERVAL_S, advised_interval_s
from cpln_sandbox import Sandbox

_FITS_THE_DEFAULT = 200
"""For more workloads than this, the library advises a longer interval than the operator's default."""
_PROGRAM = """\
from cpln_components import CertManager, Operator

Operator("cpln", cert_manager=CertManager("cert-manager"), interval_s={interval_s}, env={env!r})
"""


def interval_for(size: int, stacks: int) -> int:
    """The operator's interval in seconds, for `stacks` stacks of `size` workloads each.

    The subjects are deployed side by side, so the interval is stretched until the load is that of one stack.
    """
    return stacks * (DEFAULT_INTERVAL_S if size <= _FITS_THE_DEFAULT else advised_interval_s(size))


class OperatorSite:
    def __init__(self, box: Sandbox, *, throttled: bool) -> None:
        self._box = box
        self._env = {} if throttled else {"SANDBOX_OPERATOR_QPS": "0"}

    def install(self, interval_s: int) -> None:
        folder = self._box.folder / "platform"
        folder.mkdir()
        (folder / "Pulumi.yaml").write_text("name: platform\nruntime: python\n")
        (folder / "__main__.py").write_text(_PROGRAM.format(interval_s=interval_s, env=self._env))
        self._box.stack(folder).up()

    def give_key(self, org: str) -> None:
        labels = {MANAGED_BY_LABEL: MANAGED_BY_OPERATOR}
        metadata = {"name": org, "namespace": OPERATOR_NAMESPACE, "labels": labels}
        data = {"token": self._box.api.new_token(org)}
        self._box.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})
