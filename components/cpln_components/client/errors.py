"""The errors of an API call. There is a separate class wherever callers need to act differently."""

from cpln_components.errors import CplnError

_ADVICE = {
    401: (
        "The token is wrong, expired or revoked. Set a valid one in CPLN_TOKEN or the `cpln:token` config. "
        "`pulumi refresh` and `pulumi destroy` use the config saved in state unless given --run-program."
    ),
    403: "The token's account lacks this permission, or the org's name is wrong.",
}


class Unreachable(CplnError):
    """No reply came, so a write may or may not have been applied."""


class ApiError(CplnError):
    """Control Plane answered with an error."""

    def __init__(
        self,
        request: str,
        status: int,
        message: str,
        code: str = "",
        details: object = None,
        *,
        retry_after_s: float = 0,
        advice: str | None = None,
    ):
        lines = [f"Control Plane answered {status} to {request}: {message}"]
        if advice := advice or _ADVICE.get(status):
            lines.append(advice)
        if retry_after_s:
            lines.append(f"It asks to be tried again in {retry_after_s:.0f} s.")
        super().__init__("\n".join(lines))
        self.request = request
        self.retry_after_s = retry_after_s
        self.status = status
        self.message = message
        self.code = code
        self.details = details

    @property
    def throttled(self) -> bool:
        """Whether this is a 429 that waiting will cure. A spent quota is a 429 too, but is permanent."""
        return self.status == 429 and "quota" not in self.message.lower()


class NotFound(ApiError):
    """A 404, the only answer that means an object is gone."""


def maybe_applied(error: BaseException) -> bool:
    """Whether a failed write may have taken effect all the same."""
    return isinstance(error, Unreachable) or (isinstance(error, ApiError) and error.status >= 500)


def passing(error: BaseException) -> bool:
    """Whether the same call may succeed later."""
    return maybe_applied(error) or (isinstance(error, ApiError) and error.throttled)
