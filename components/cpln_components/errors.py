"""The base of every error that the library reports to a person."""

import sys
from functools import cache
from typing import Self, cast


class CplnError(Exception):
    """A fault that its message explains in full, so it is shown without a traceback.

    Pulumi prints only the message of a `pulumi.RunError`. The models and the client must not import
    Pulumi, so an error takes that class as a second base when a program has already loaded it.
    """

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        run_error = getattr(sys.modules.get("pulumi"), "RunError", None)
        own: type = cls
        shown = own if run_error is None or issubclass(cls, run_error) else _with_base(own, run_error)
        return cast(Self, super().__new__(shown, *args))


@cache
def _with_base(error: type, base: type) -> type[CplnError]:
    return type(error.__name__, (error, base), {"__module__": error.__module__})
