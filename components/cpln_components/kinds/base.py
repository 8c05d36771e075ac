"""What every kind's class shares: a name, a link, options, an order and a status."""

from collections.abc import Awaitable, Callable, Coroutine, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar, Unpack

import pulumi

from cpln_components.engine.overhead import lean_registrations
from cpln_components.engine.resources import refer
from cpln_components.errors import CplnError
from cpln_components.kinds.arguments import check_keywords
from cpln_components.kinds.status_types import status_property
from cpln_components.lifecycle.decisions import kept_because
from cpln_components.models.base import UNKNOWN, Resource, Source, Status, pending
from cpln_components.models.errors import caller
from cpln_components.models.kinds import KINDS, parse
from cpln_components.models.mistakes import refuse_mistakes
from cpln_components.models.shortcut_faults import Shortcuts, naming_shortcuts
from cpln_components.models.values import Json
from cpln_components.release.observing import observed
from cpln_components.release.readiness import await_ready, is_awaited
from cpln_components.routes.org import Org
from cpln_components.run import lookups, order, placeholders
from cpln_components.run.adoption import announce_adoption
from cpln_components.run.checks import check_at_preview
from cpln_components.run.declaration import Check, Declaration
from cpln_components.run.failed_waits import failing_as_a_step
from cpln_components.run.options import DERIVED_FOR, LifecycleOptions, Options, Tags
from cpln_components.run.previous import COMPONENT
from cpln_components.run.registry import Prerequisites, Registration
from cpln_components.run.resource_options import component_options
from cpln_components.run.run import current
from cpln_components.run.sharing import warn_if_unsharing_removes_parts

S = TypeVar("S", bound=Status)
Text: TypeAlias = str | pulumi.Output[str]


class Common(Options, total=False):
    description: Text | None
    """Shown in the console. Default: the name."""
    tags: Tags | None
    """Labels for queries and policies. They are added to the org's default tags, and win over them."""


class Object(pulumi.ComponentResource):
    """One Control Plane object."""

    _kind: ClassVar[str]
    _noun: ClassVar[str] = ""
    """What messages call the object, where that is not its kind."""

    _is_partial: ClassVar[bool] = False
    """Whether it declares only some fields of an object, and leaves the rest as they are."""

    name: str
    link: str
    """The full link, as plain text. Using it in another object orders that one after this."""
    org: Org
    _gvc: str | None = None
    _declaration: Declaration | None = None
    """The object's declaration, or None if it is owned elsewhere."""
    _registration: Registration
    _shortcuts: Shortcuts = MappingProxyType({})
    """The arguments that set the model's fields, so that a fault names what was written."""

    def _model(self, name: str, common: Common, **fields: Any) -> Resource:
        title = f"{self._noun or self._kind} {name!r}"
        check_keywords(title, common.keys() - {DERIVED_FOR}, Common, type(self).__init__)
        own = {"description": common.get("description"), "tags": common.get("tags")}
        with naming_shortcuts(title, self._shortcuts):
            given = {"kind": self._kind, "name": name, **own, **fields}
            model = parse(given, source=caller(), partial=self._is_partial)
            refuse_mistakes(model, self._shortcuts)
        return model

    def _create(self, org: Org, name: str, common: Common, *, shared: bool = False, **fields: Any) -> None:
        self._declare(org, self._model(name, common, **fields), common, shared=shared)

    def _identify(self, org: Org, name: object, gvc: object = None) -> None:
        title = KINDS[self._kind].title
        if not isinstance(org, Org):
            raise CplnError(
                f"{title}: org must be made by Org.api, Org.operator, Org.files or operator.connect."
            )
        if not isinstance(name, str) or pending(gvc):
            raise CplnError(
                f"{title}: a name must be plain text, since it names the resource in Pulumi's state."
            )
        self.org, self.name, self._gvc = org, name, gvc if isinstance(gvc, str) else None
        self.link = KINDS[self._kind].link(org.name, name, self._gvc)

    def _declare(
        self,
        org: Org,
        model: Resource,
        options: Options,
        *,
        source: Source = None,
        shared: bool = False,
        unmanaged: tuple[str, ...] = (),
        after: Sequence[pulumi.Resource] = (),
        checks: Sequence[Check] = (),
    ) -> None:
        self._identify(org, model.name, getattr(model, "gvc", None))
        model = self._adjusted(org._with_default_tags(model, source or caller()))
        lifecycle = self._lifecycle_of(model, options)
        self._declaration = declaration = Declaration(
            org.name,
            model,
            lifecycle,
            source or caller(),
            self._shortcuts,
            shared,
            unmanaged,
            self._is_partial,
            self._noun,
            [*checks, self._check],
            self._completed,
        )
        org._start_provider(declaration)
        entry, needs = order.enter(declaration, after)
        with current().outputs.tracked_as_one(), lean_registrations():
            type_, name = COMPONENT + declaration.kind.title, declaration.state_name
            super().__init__(type_, name, None, component_options(declaration, type_, name))
            registration = self._registration = self._place(declaration, needs)
            entry.registration, entry.resource, entry.component = registration, registration.resource, self
            registration.resource.hold_dependants(self._follow_write(declaration))

    def _adjusted(self, model: Resource) -> Resource:
        """The model with the kind's own defaults, whether it came from arguments, a manifest or a chart."""
        return model

    def _lifecycle_of(self, model: Resource, options: Options) -> LifecycleOptions:
        return lifecycle_of(self.org, model, options)

    async def _check(self, declaration: Declaration, model: Resource) -> None:
        """Checks the object once its Outputs have resolved. Nothing is written for it before that."""
        access = self.org._access
        await check_at_preview(access, declaration, model)
        if declaration.lifecycle.adopt:
            await announce_adoption(access, declaration, self)
        await warn_if_unsharing_removes_parts(access, declaration, model)

    async def _completed(self, declaration: Declaration, body: Json) -> Json:
        """The checked object as it is written, with what depends on the previous state or on what is live."""
        return body

    def _place(self, declaration: Declaration, needs: Prerequisites) -> Registration:
        return self.org._place(declaration, self, needs)

    def _follow_write(self, declaration: Declaration) -> Awaitable[Any]:
        """Starts what follows the object's write, and returns what its dependants wait for."""
        if not is_awaited(self.org._access, declaration):
            return self._registration.accepted
        self.org._access.require(f'wait="ready" on {declaration.title}')
        return current().see_through(self._as_a_step(self._await_ready(declaration)))

    def _as_a_step(self, wait: Awaitable[Any]) -> Coroutine[Any, Any, Any]:
        return failing_as_a_step(wait, self._registration.resource, self, self.org._access)

    async def _await_ready(self, declaration: Declaration) -> None:
        await await_ready(self.org._access, declaration, self)

    @classmethod
    def _referring(cls, org: Org, name: str, gvc: str | None = None) -> Self:
        self = cls.__new__(cls)
        refer(self, name)
        self._identify(org, name, gvc)
        stand_in = {
            name: UNKNOWN
            for name, field in KINDS[cls._kind].model.model_fields.items()
            if field.is_required()
        }
        parse({**stand_in, "kind": cls._kind, "name": name}, source=caller())
        return self

    def _observed(self, what: str, pick: Callable[[Json], Any]) -> pulumi.Output[Any]:
        access = self.org._access
        if (declaration := self._declaration) is None:
            placeholder = pick(placeholders.live_object(self.link))
            return lookups.lookup(
                access, self.link, lambda client: pick(lookups.existing(client, self.link)), placeholder
            )
        outputs: dict[str, pulumi.Output[Any]] = vars(self).setdefault("_observed_outputs", {})
        if what not in outputs:
            outputs[what] = observed(access, declaration, self._registration, what, pick)
        return outputs[what]


class OrgObject(Object):
    """An object that is not in a GVC."""

    @classmethod
    def existing(cls, name: str, *, org: Org) -> Self:
        """Refers to an object that is owned elsewhere. Nothing is read until an output is used."""
        return cls._referring(org, name)


class WithStatus(Object, Generic[S]):
    @status_property
    def status(self) -> pulumi.Output[S]:
        """What Control Plane reported when the object was last written or refreshed."""
        model: Any = KINDS[self._kind].status_model
        return self._observed("status", lambda seen: seen.get("status") or {}).apply(model.model_validate)


def lifecycle_of(org: Org, model: Resource, options: Options) -> LifecycleOptions:
    always_kept = kept_because({"kind": model.kind, "name": model.name})
    return LifecycleOptions.of(
        f"{model.kind} {model.name!r}", options, org._defaults, kept_because=always_kept
    )


class Bare(OrgObject):
    """A kind with no fields of its own."""

    def __init__(self, name: str, *, org: Org, **common: Unpack[Common]) -> None:
        self._create(org, name, common)
