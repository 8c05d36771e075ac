"""What a template with adopt=True says of the Helm release that it takes over."""

from cpln_components.client.helm_releases import read_release
from cpln_components.errors import CplnError
from cpln_components.routes.org import Org
from cpln_components.run.adoption import warn_of_release
from cpln_components.run.run import current


async def takeover_notes(org: Org, name: str, version: str | None, *, is_new: bool) -> list[str]:
    """How the release differs from a template that is new to the stack.

    Every run also says how to let go of the release, for as long as that exists. Call this once the program
    has declared all its objects.
    """
    secrets = await warn_of_release(org._access, org.name, name)
    if not secrets or not is_new:
        return []
    try:
        release = await org._access.call(lambda client: read_release(client, org.name, name, secrets))
    except CplnError:  # Each object is still compared with its declaration.
        return []
    notes = []
    installed = str(release.chart.get("version"))
    if version and version != installed:
        notes.append(
            f"the Helm release has version {installed} of its chart, not {version}. An object is adopted "
            f"only as it is, so take it over with version={installed!r}, and upgrade in the next update."
        )
    if left := [each["link"] for each in release.resources if each["link"] not in current().registry]:
        notes.append(
            f"the Helm release also has {', '.join(left)}, which these values do not render. Nothing will "
            f"manage that. `cpln-components export --helm-release {name}` writes the release's own values."
        )
    return notes
