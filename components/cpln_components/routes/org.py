"""An org, and the route by which objects reach it."""

import os
from typing import Self

import pulumi

from cpln_components.engine.waiting import send_early
from cpln_components.errors import CplnError
from cpln_components.models.base import NAME, Resource, Source, to_api
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import Json
from cpln_components.routes.api import ApiRoute, always_exists
from cpln_components.routes.claims import look_ahead
from cpln_components.routes.route import OrgRoute
from cpln_components.run import default_tags, lookups, placeholders
from cpln_components.run.access import Access, access_for
from cpln_components.run.declaration import Declaration
from cpln_components.run.options import Defaults, Tags, Wait, check_waiting
from cpln_components.run.registry import Prerequisites, Registration
from cpln_components.run.removals import Removals
from cpln_components.run.review import refuse_settings_in_review
from cpln_components.run.run import current

_NO_DEFAULTS = Defaults()


class Org:
    """Made by `Org.api`, `Org.operator`, `Org.files` or `Operator.connect`.

    `keep`, `wait` and `timeout_s` are defaults for the org's objects. `token_key` names the config key that
    holds this org's token, where it is not `cpln:token`.

    `tags` go on every object, and an object's own tag of the same name wins. They are left off what is built
    into an org, and a secret on the operator route gets only those that start with `cpln.io/`.
    """

    name: str

    def __init__(
        self,
        name: str,
        *,
        _access: Access | None = None,
        _route: OrgRoute | None = None,
        _defaults: Defaults = _NO_DEFAULTS,
    ) -> None:
        if _access is None:
            raise CplnError(
                f"An org needs a route: write Org.api({name!r}), Org.operator(...) or Org.files(...)."
            )
        check_org_name(name)
        if not isinstance(_defaults.keep, int | None):
            raise CplnError(f"org {name}: keep must be a plain True or False.")
        check_waiting(f"org {name}", _defaults.wait, _defaults.timeout_s)
        self.name = name
        self._access = _access
        self._route = _route or ApiRoute(_access)
        self._defaults = _defaults
        self._tags = default_tags.checked_tags(name, _defaults.tags)
        self._in_files = False
        current().removals.setdefault(name, Removals(name)).ways.append((_access, self._route))

    @classmethod
    def api(
        cls,
        name: str,
        *,
        keep: bool = False,
        wait: Wait | None = None,
        timeout_s: float | None = None,
        token_key: str | None = None,
        tags: Tags | None = None,
    ) -> Self:
        """Objects are written straight to the Control Plane API. No cluster is needed."""
        return cls(
            name, _access=access_for(token_key), _route=None, _defaults=Defaults(keep, wait, timeout_s, tags)
        )

    @classmethod
    def operator(
        cls,
        name: str,
        *,
        provider: pulumi.ProviderResource | None = None,
        namespace: str | None = None,
        create_namespaces: bool = True,
        allow_unchecked: bool = False,
        keep: bool = False,
        wait: Wait | None = None,
        timeout_s: float | None = None,
        token_key: str | None = None,
        tags: Tags | None = None,
    ) -> Self:
        """Objects become custom resources for an operator that another stack or a person installed.

        Without `provider`, each object uses its parent's, or else one made by `cluster_provider`.
        `namespace` holds them all, in place of one for the org and one for each GVC.

        Without a token, creating an object and deleting a GVC are refused, since either may destroy what
        others own. `allow_unchecked=True` lets them through.
        """
        access = access_for(token_key)
        # Imported here, so that the other routes never load the Kubernetes libraries.
        from cpln_components.routes.operator.route import OperatorRoute

        route = OperatorRoute(access, provider, namespace, create_namespaces, allow_unchecked)
        return cls(name, _access=access, _route=route, _defaults=Defaults(keep, wait, timeout_s, tags))

    @classmethod
    def files(
        cls,
        name: str,
        folder: str | os.PathLike[str],
        *,
        namespace: str | None = None,
        allow_unchecked: bool = False,
        keep: bool = False,
        wait: Wait | None = None,
        timeout_s: float | None = None,
        token_key: str | None = None,
        tags: Tags | None = None,
    ) -> Self:
        """Objects become custom resources in `folder`, for Argo CD or Flux. Secrets go through the API.

        `namespace` and `allow_unchecked` are as for `Org.operator`.
        """
        from cpln_components.routes.files import FilesRoute

        access = access_for(token_key)
        route = FilesRoute(access, folder, namespace, allow_unchecked)
        org = cls(name, _access=access, _route=route, _defaults=Defaults(keep, wait, timeout_s, tags))
        org._in_files = True
        return org

    def locations(self) -> pulumi.Output[list[str]]:
        """The names of the org's enabled locations."""
        return lookups.lookup(
            self._access,
            "locations",
            lambda api: lookups.enabled_locations(api, self.name),
            [placeholders.LOCATION],
        )

    def image_digest(self, image: str) -> pulumi.Output[str]:
        """The digest that `NAME:TAG` has now in the org's registry."""
        _check_text("image_digest", image)
        return lookups.lookup(
            self._access, image, lambda api: lookups.image_digest(api, self.name, image), placeholders.DIGEST
        )

    def latest_image(self, repository: str) -> pulumi.Output[str]:
        """`//image/NAME:TAG` for the tag last pushed to a repository of the org's registry."""
        _check_text("latest_image", repository)
        return lookups.lookup(
            self._access,
            repository,
            lambda api: lookups.latest_image(api, self.name, repository),
            f"//image/{repository}:{placeholders.TEXT}",
        )

    def _with_default_tags(self, model: Resource, source: Source) -> Resource:
        if not self._tags:
            return model
        body, tags = to_api(model), self._tags
        if always_exists(body) or default_tags.is_built_in_group(body):
            return model  # All of an org's stacks share these, so none may label them as its own.
        if model.kind == "secret" and not isinstance(self._route_for(body), ApiRoute):
            tags = default_tags.synced_from_secrets(tags)
        return default_tags.with_tags(model, tags, source) if tags else model

    def _start_provider(self, declaration: Declaration) -> None:
        """Lets the provider of a program's first object start while the other objects are declared."""
        if current().registry or current().mocked:
            return
        # A GVC needs it on every route, for its guard.
        if declaration.kind.name == "gvc" or isinstance(self._route_for(declaration.given), ApiRoute):
            send_early(lambda: self._access.provider)

    def _place(self, declaration: Declaration, parent: pulumi.Resource, needs: Prerequisites) -> Registration:
        """Has the object's route register the resource that writes it."""
        look_ahead(self._access, declaration)
        return self._route_for(declaration.given).place(declaration, parent, needs)

    def _route_for(self, body: Json) -> OrgRoute:
        """The route for an object. It depends on kind and type alone, so that no edit moves an object."""
        if always_exists(body):
            refuse_settings_in_review(body)
        secret_by_api = body["kind"] == "secret" and (self._in_files or body["type"] == "ecr")
        if secret_by_api or KINDS[body["kind"]].api_only or always_exists(body):
            return ApiRoute(self._access)
        return self._route


def _check_text(method: str, name: object) -> None:
    if not isinstance(name, str):
        raise CplnError(f"{method} takes a name as plain text, not a {type(name).__name__}.")


def check_org_name(name: object) -> None:
    if not isinstance(name, str) or not NAME.matches(name) or len(name) > 64:
        shown = repr(name) if isinstance(name, str) else f"a {type(name).__name__}"
        raise CplnError(f"An org's name must be plain text, not {shown}: {NAME.fix}.")
