"""A stand-in for the Control Plane API, and the remote control that tests steer it with.

It shares no code with the library: two independent readings of the API check each other.
"""

from cpln_sandbox.api.control import ApiControl, ControlError, Request
from cpln_sandbox.api.server import ApiServer

__all__ = ["ApiControl", "ApiServer", "ControlError", "Request"]
