"""The record of an image in a stack. The program builds or copies the image, once this step has run.

So the engine decides whether that happens, and `--target`, a refresh and a destroy start no build.
"""

from contextlib import suppress
from uuid import uuid4

from pulumi.dynamic import CreateResult, DiffResult, UpdateResult
from tenacity import Retrying, retry_if_result, stop_after_delay, wait_exponential

from cpln_components.client import NoCredentials
from cpln_components.client.registry import NotPermitted, find_digest
from cpln_components.errors import CplnError
from cpln_components.images.names import ImageName
from cpln_components.images.removal import images_in, in_use, unused
from cpln_components.models.values import Json
from cpln_components.providers.base import Provider, changed, say

_LONGEST_RELEASE_S = 15
"""How long a workload that was just deleted may go on naming its image."""


class ImageProvider(Provider):
    """Its outputs are `stepId`, which is new after each step, and `ownImages`, which go with the resource."""

    def note_declared(self, news: Json) -> None:
        if isinstance(news["image"], str):
            self.operation.paths.add(ImageName.read(news["image"]).path(news["org"]))

    def diff(self, _id: str, _olds: Json, _news: Json) -> DiffResult:
        """An image that the registry lacks is a change, whether its build failed or someone deleted it."""
        if changed(_olds, _news, "image", "keep", "keepLast"):
            return DiffResult(changes=True)
        try:
            return DiffResult(changes=self._is_missing(_news))
        except NoCredentials:
            return DiffResult(changes=False)
        except NotPermitted:  # The program then fails the update, and says which permission is missing.
            return DiffResult(changes=True)

    def create(self, props: Json) -> CreateResult:
        return CreateResult(f"/org/{props['org']}/image", self.update("", {}, props).outs)

    def update(self, _id: str, _olds: Json, _news: Json) -> UpdateResult:
        """An image is noted as the stack's own before it is pushed, so that no kill leaves one behind."""
        name, own = ImageName.read(_news["image"]), set(_olds.get("ownImages") or ())
        if _olds.get("keep"):  # A promotion of another repository may take the place of one that was kept.
            own = {each for each in own if ImageName.read(each).repository == name.repository}
        with suppress(NotPermitted):  # A tag that the token may not see could be another stack's.
            if name.stack or self._is_missing(_news):
                own.add(_news["image"])
        return UpdateResult({**_news, "stepId": uuid4().hex, "ownImages": sorted(own)})

    def delete(self, _id: str, _props: Json) -> None:
        if _props["keep"]:
            return
        org, own = _props["org"], map(ImageName.read, _props["ownImages"])
        names = [name for name in own if name.path(org) not in self.operation.paths]
        for repository in sorted({name.repository for name in names}):
            try:
                left = Retrying(
                    retry=retry_if_result(bool),
                    stop=stop_after_delay(_LONGEST_RELEASE_S),
                    wait=wait_exponential(0.5, max=4),
                    retry_error_callback=lambda last: last.outcome and last.outcome.result(),
                )(self._delete_unused, org, repository, set(map(str, names)))
            except CplnError as error:
                message = f"image {org}/{repository} could not be deleted, and stays in the stack: {error}"
                if not any(name.stack for name in names):  # A review environment ignores `keep`.
                    message += " To leave its tags in the registry, deploy it with keep=True first."
                raise CplnError(message) from None
            for name in left:
                say(f"image {org}/{name} is left in the registry, because a workload or another tag uses it.")

    def _is_missing(self, props: Json) -> bool:
        name = ImageName.read(props["image"])
        return find_digest(self.client, props["org"], name.repository, name.tag) is None

    def _delete_unused(self, org: str, repository: str, names: set[str]) -> list[str]:
        """Returns the names of those that are in use."""
        images = images_in(self.client, org, repository)
        own = [image for image in images if image["name"] in names]
        if not own:
            return []
        others = [ImageName.read(image["name"]) for image in images if image not in own]
        needed = in_use(self.session, org, repository) | {name.tag for name in others if not name.stack}
        deleted = unused(own, images, needed)
        for image in deleted:
            self.client.delete(ImageName.read(image["name"]).path(org))
        return [image["name"] for image in own if image not in deleted]
