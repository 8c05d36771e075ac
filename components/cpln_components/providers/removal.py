"""Deleting an object, and the reasons not to."""

from contextlib import suppress

from tenacity import RetryError, Retrying, retry_if_result, stop_after_delay, wait_exponential

from cpln_components.client import ApiError, Client
from cpln_components.errors import CplnError
from cpln_components.models.cluster_names import OWNER_TAG
from cpln_components.models.values import Json
from cpln_components.providers.base import say
from cpln_components.providers.declared import Declared
from cpln_components.providers.ownership import Owner, contents_of, kept_because

_VANISH_LATER = ("workload", "volumeset")
_LONGEST_VANISH_S = 15


def remove(client: Client, props: Json) -> None:
    state = Declared(props)
    if state.flag("keep"):
        return say(f"{state.title} stays in Control Plane: {kept_because(state.body) or 'it is kept'}.")
    live = client.find(state.path)
    if live is None:
        return None
    found = Owner.of(live)
    if found is None:
        return say(f"{state.title} stays in Control Plane: its tag {OWNER_TAG} was removed.")
    if found.holder != state.props["holder"]:
        return None  # moved: its new holder has it
    if str(live["tags"].get("cpln/protected")).lower() == "true":
        raise CplnError(
            f"{state.title} has the tag cpln/protected. Remove the tag first, or deploy keep=True."
        )
    if state.kind.name == "gvc":
        _check_empty(client, state)
    try:
        client.delete(state.path)
    except ApiError as error:
        raise CplnError(f"{state.title} could not be deleted, and stays in the stack. {error}") from None
    if state.kind.name in _VANISH_LATER:
        _await_absence(client, state.path)
    return None


def _check_empty(client: Client, gvc: Declared) -> None:
    if inside := contents_of(client, gvc.org, gvc.body["name"]):
        names = ", ".join(f"{item['kind']} {item['name']}" for item in inside[:10])
        raise CplnError(
            f"{gvc.title} was not deleted, because that would delete the {len(inside)} objects still in it: "
            f"{names}. Delete those first, or deploy the GVC with keep=True and then remove it."
        )


def _await_absence(client: Client, path: str) -> None:
    """Else the GVC would not be empty yet, and a new object of this name would vanish with the old."""
    with suppress(RetryError):
        Retrying(
            retry=retry_if_result(bool),
            stop=stop_after_delay(_LONGEST_VANISH_S),
            wait=wait_exponential(0.05, max=1),
        )(client.find, path)
