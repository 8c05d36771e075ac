"""Fields whose absence on one side of a comparison means something other than their `Default` mark says.

Either Control Plane's sources disagree on what the server stores, and then each reading is no difference, or
the stored value depends on the object's history.
"""

from typing import Any

from cpln_components.models.marks import Place
from cpln_components.models.values import UNKNOWN


def is_set_on_creation(at: Place) -> bool:
    """Whether the field gets its default only on creation, so that its absence is a value of its own."""
    return at.path == ("spec", "endpointNamingFormat")


def may_be_dropped(at: Place) -> bool:
    """Whether the server may leave out the field although it was declared."""
    return at.path[-1] == "autoscaling" and at.get("spec", "type") == "cron"


def other_default(at: Place) -> Any:
    """What the server may hold in place of the marked default: None if nothing, `UNKNOWN` if anything."""
    if is_set_on_creation(at):
        return UNKNOWN  # Every write carries the live value over.
    match at.path:
        case ("description",) if at.get("kind") == "location" and at.get("provider") != "byok":
            return UNKNOWN  # A built-in location comes with a description.
        case ("spec", "snapshots"):
            return {"retentionDuration": "7d"}
        case ("spec", "snapshots", "retentionDuration"):
            return "7d"
        case ("spec", *_, "autoscaling", "metric") if at.get("spec", "type") == "stateful":
            return None if at.parent.get("multi") else "cpu"
        case ("spec", "containers", index, _, "grpc", "port"):
            return _first_grpc_port(at.get("spec", "containers", index, "ports"))
    return None


def _first_grpc_port(ports: Any) -> Any:
    for port in ports if isinstance(ports, list) else ():
        if isinstance(port, dict) and port.get("protocol") == "grpc":
            return port.get("number")
    return None
