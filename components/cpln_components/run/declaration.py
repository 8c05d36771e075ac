"""One object as the program declared it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

from cpln_components.checks.catalog import SECRET_CONFIG
from cpln_components.engine.outputs import Resolved, resolve
from cpln_components.errors import CplnError
from cpln_components.lifecycle.desired import Desired
from cpln_components.lifecycle.naming import path_of, state_name, title_of
from cpln_components.lifecycle.secrets import is_secret_field
from cpln_components.lifecycle.values import has_pending
from cpln_components.models.base import Resource, Source, to_api
from cpln_components.models.errors import Fault, InvalidObject
from cpln_components.models.kinds import KINDS, Kind, parse
from cpln_components.models.links import Link, links_of
from cpln_components.models.shortcut_faults import Shortcuts, with_shortcut
from cpln_components.models.values import Json, Path
from cpln_components.run.left_out import without_left_out
from cpln_components.run.options import LifecycleOptions
from cpln_components.run.run import current
from cpln_components.run.secret_config import config_leaks

_DEFAULT_TIMEOUT_S = 300
_TIMEOUT_PER_OBJECT_S = 1
_LONGER_IN_A_BUNDLE_S = 600
"""Control Plane has measured up to nine minutes for a chart's first start."""


@dataclass(frozen=True, eq=False)
class Declaration:
    org: str
    model: Resource
    lifecycle: LifecycleOptions
    source: Source
    """The user's file and line, for faults that show only when an Output resolves."""
    shortcuts: Shortcuts = field(default_factory=dict)
    shared: bool = False
    unmanaged: tuple[str, ...] = ()
    partial: bool = False
    """Whether the model is merged into a live object, so that it need not be valid by itself."""
    noun: str = ""
    """What the checks call it, where that is not its kind."""
    checks: Sequence["Check"] = ()
    """Checks that get the model once its Outputs have resolved. Nothing is written before they pass."""
    complete: Callable[["Declaration", Json], Awaitable[Json]] | None = None
    """Adds to the checked object what depends on the previous state, or on what is live."""

    @cached_property
    def given(self) -> Json:
        """The object in the API's spelling, with its Outputs still in place."""
        return dict(to_api(self.model))

    def body_of(self, model: Resource) -> Json:
        """The model that a check is given, in the API's spelling. Without Outputs it is the declared one."""
        return self.given if model is self.model else dict(to_api(model))

    @property
    def kind(self) -> Kind:
        return KINDS[self.model.kind]

    @property
    def name(self) -> str:
        return str(self.given["name"])

    @property
    def gvc(self) -> str | None:
        return self.given.get("gvc")

    @cached_property
    def state_name(self) -> str:
        return state_name(self.org, self.given)

    @property
    def title(self) -> str:
        return title_of(self.org, self.given)

    @cached_property
    def path(self) -> str:
        return path_of(self.org, self.given)

    @property
    def collection(self) -> str:
        return self.kind.collection(self.org, self.gvc)

    @property
    def timeout_s(self) -> float:
        longer_s = _LONGER_IN_A_BUNDLE_S if self.lifecycle.bundle else 0
        return self.lifecycle.timeout_s or default_timeout_s() + longer_s

    @cached_property
    def links(self) -> list[tuple[Path, Link]]:
        return list(links_of(self.model, org=self.org))

    @cached_property
    def has_outputs(self) -> bool:
        return has_pending(self.given)

    @cached_property
    def resolved(self) -> Awaitable[Resolved]:
        """The object with its Outputs' values, checked again."""
        return current().task(self._resolve())

    def desired(self, body: Json) -> Desired:
        """The object with its options. `body` is `given`, or what that resolves to."""
        life = self.lifecycle
        return Desired(
            self.org,
            body,
            keep=life.keep,
            adopt=life.adopt,
            allow_replace=life.allow_replace,
            allow_delete=life.allow_delete,
            shared=self.shared,
            unmanaged=self.unmanaged,
        )

    def located(self, fault: Fault) -> Fault:
        """The fault with the user's line, and with the argument that set its field."""
        source = self.source(fault.path) if callable(self.source) else self.source
        return with_shortcut(replace(fault, source=source), self.shortcuts)

    def mistake(self, message: str) -> CplnError:
        """An error about the object as a whole, with the place that declared it."""
        source = self.source(()) if callable(self.source) else self.source
        title = f"{self.noun or self.kind.name} {self.name!r}"
        return CplnError(f"{source}: {title}: {message}" if source else f"{title}: {message}")

    async def _resolve(self) -> Resolved:
        result, model = Resolved(self.given), self.model
        if self.has_outputs:
            first = await resolve(self.given)
            result = await resolve(without_left_out(self.given, first.value, self.shortcuts))
            result.resources |= first.resources
            model = self._checked(result)
            result = replace(result, value=to_api(model))
        self._refuse_secret_config(result)
        for check in self.checks:
            await check(self, model)
        return replace(result, value=await self.complete(self, result.value)) if self.complete else result

    def _refuse_secret_config(self, result: Resolved) -> None:
        leaks = (
            () if SECRET_CONFIG in self.lifecycle.waivers else config_leaks(result.value, result.output_paths)
        )
        if faults := [each for each in leaks if not is_secret_field(self.kind.name, each.path)]:
            raise InvalidObject(self.title, map(self.located, faults))

    def _checked(self, result: Resolved) -> Resource:
        faults = [
            self._leak(path) for path in result.secret_paths if not is_secret_field(self.kind.name, path)
        ]
        try:
            model = parse(result.value, secret_paths=result.secret_paths, partial=self.partial)
        except InvalidObject as strictly:
            # By now, what the program gave under `extra` looks like an unknown field, and must be let
            # through. Unknown fields that came from an Output are still faults.
            faults += [each for each in strictly.faults if _is_inside(each.path, result.output_paths)]
            try:
                model = parse(
                    result.value, secret_paths=result.secret_paths, partial=self.partial, allow_unknown=True
                )
            except InvalidObject as invalid:
                faults += [each for each in invalid.faults if each not in faults]
        if faults:
            raise InvalidObject(self.title, map(self.located, faults))
        return model

    def _leak(self, path: Path) -> Fault:
        return Fault(
            path,
            "is a Pulumi secret, and Control Plane would show it in the clear",
            "put it in a Secret and refer to that, as in env={NAME: secret.key(...)}; "
            "if it is not secret, wrap it in pulumi.Output.unsecret",
        )


Check: TypeAlias = Callable[[Declaration, Resource], Awaitable[None]]


def _is_inside(path: Path, outer: list[Path]) -> bool:
    return any(len(path) > len(each) and path[: len(each)] == each for each in outer)


def default_timeout_s() -> float:
    return _DEFAULT_TIMEOUT_S + _TIMEOUT_PER_OBJECT_S * len(current().registry)
