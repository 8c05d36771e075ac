"""One pool of connections, bounded retries, and lists read to their end."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, TypeVar

from cpln_components.client.credentials import Credentials
from cpln_components.client.errors import ApiError, NotFound, Unreachable, passing
from cpln_components.errors import CplnError
from cpln_components.models.values import Json

if TYPE_CHECKING:  # a program that only declares objects never pays for importing httpx or tenacity
    import httpx

T = TypeVar("T")

ATTEMPTS = 9


class Client:
    """Safe to share between threads. Paths are links, such as `/org/acme/gvc/shop`."""

    def __init__(
        self,
        credentials: Credentials,
        *,
        transport: httpx.BaseTransport | None = None,
        backoff_s: float = 0.1,
    ) -> None:
        import httpx

        self.credentials = credentials
        self._backoff_s = backoff_s
        self._http = httpx.Client(
            base_url=credentials.endpoint,
            headers={"Authorization": f"Bearer {credentials.token}", "User-Agent": "cpln-components"},
            timeout=httpx.Timeout(60, connect=10),
            transport=transport,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def send_once(self, method: str, path: str, body: object = None) -> httpx.Response:
        """No retry: for writes that must not be repeated blindly. Wrap the check and the write in `retry`."""
        import httpx

        if not path.startswith("/") or path.startswith("//"):
            raise CplnError(f"Refused to send the token to {path!r}, which is not a path of the endpoint.")
        try:
            reply = self._http.request(method, path, json=body)
        except httpx.TransportError as error:
            raise Unreachable(
                f"Control Plane at {self.credentials.endpoint} did not answer {method} {path} "
                f"({type(error).__name__}: {error}). Check the network and the endpoint."
            ) from None
        if reply.is_success:
            return reply
        raise _error(f"{method} {path}", reply)

    def retry(self, attempt: Callable[[], T], *, also: Callable[[ApiError], bool] = lambda _: False) -> T:
        """Repeats `attempt` after throttling, 5xx, lost replies and the refusals that `also` picks."""
        from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

        return Retrying(
            retry=retry_if_exception(lambda e: passing(e) or (isinstance(e, ApiError) and also(e))),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_random_exponential(self._backoff_s, min=self._backoff_s, max=8),
            reraise=True,
        )(attempt)

    def send(self, method: str, path: str, body: object = None) -> httpx.Response:
        """For calls that may be repeated."""
        return self.retry(lambda: self.send_once(method, path, body))

    def get(self, path: str) -> Json:
        return self.retry(lambda: self._get_once(path))

    def find(self, path: str) -> Json | None:
        """None only after a 404."""
        return self.retry(lambda: self.find_once(path))

    def find_once(self, path: str) -> Json | None:
        try:
            return self._get_once(path)
        except NotFound:
            return None

    def list(self, path: str, *, on_page: Callable[[int], None] = lambda count: None) -> list[Json]:
        """Every item that the caller may view. `on_page` hears the count so far."""
        items: list[Json] = []
        following: str | None = path
        while following:
            page = self.get(following)
            items += page.get("items", [])
            on_page(len(items))
            following = next((x["href"] for x in page.get("links", []) if x.get("rel") == "next"), None)
        return items

    def edit(self, path: str, change: Callable[[Json], Mapping[str, Any] | None], *, read: str = "") -> Json:
        """Patches what `change` asks of the live object, under its version, so no other write is lost.

        `change` runs again on a fresh read after a conflict or a lost reply, and returns None once
        there is nothing to do. `read` is where to read, if not at `path`.
        """

        def attempt() -> Json:
            live = self._get_once(read or path)
            if not (patch := change(live)):
                return live
            return json_of(
                self.send_once("PATCH", path, {**patch, "id": live["id"], "version": live["version"]})
            )

        return self.retry(attempt, also=lambda error: error.status == 409)

    def delete(self, path: str) -> None:
        """Waits a bounded time for dependants, which Control Plane removes asynchronously."""
        with suppress(NotFound):
            self.retry(lambda: self.send_once("DELETE", path), also=lambda error: error.status in (400, 409))

    def _get_once(self, path: str) -> Json:
        return json_of(self.send_once("GET", path))


def json_of(reply: httpx.Response) -> Json:
    with suppress(ValueError):
        if isinstance(body := reply.json(), dict):
            return body
    raise CplnError(
        f"The reply to {reply.request.method} {reply.request.url} is not a JSON object. "
        "Check that the endpoint is Control Plane's API."
    )


def _error(request: str, reply: httpx.Response) -> ApiError:
    try:
        body = json_of(reply)
    except CplnError:
        body = {"message": reply.text[:300]}
    error = NotFound if reply.status_code == 404 else ApiError
    message = str(body.get("message") or reply.reason_phrase)
    return error(request, reply.status_code, message, str(body.get("code", "")), body.get("details"))
