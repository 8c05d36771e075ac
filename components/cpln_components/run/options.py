"""The options that every kind takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias, TypedDict, cast, get_args

import pulumi

from cpln_components.errors import CplnError
from cpln_components.run.review import is_review_environment

Wait = Literal["accepted", "ready", "none"]
Tags: TypeAlias = Mapping[str, str | float | bool | pulumi.Output[Any]]
DERIVED_FOR = "derived_for"
"""An option that only `Workload` gives, to the identity and policy that it derives."""
_SWITCHES = ("keep", "adopt", "allow_replace", "allow_delete")


class Options(TypedDict, total=False):
    keep: bool | None
    """Removing it leaves the object in Control Plane. Default: the org's, or on with `adopt`."""
    adopt: bool
    """Take over an object that exists, if the declaration matches it."""
    allow_replace: bool
    """An immutable field may change, by deleting the object and creating it anew."""
    allow_delete: bool
    """Lets a volume set, database or generated secret be deleted, or a GVC that the token cannot see into."""
    wait: Wait | None
    """What the update waits for before it succeeds. Default: the org's, or that a workload is ready."""
    timeout_s: float | None
    """How long to wait. Default: the org's, or 300 (900 in a template) and a second for each object."""
    waive: Mapping[str, str] | None
    """The ids of warnings and guardrails that do not apply to this object, each with its reason."""
    opts: pulumi.ResourceOptions | None


class Bundle(pulumi.ComponentResource):
    """A component whose objects make up one application, as a chart's do."""


@dataclass(frozen=True)
class Defaults:
    """The options that an org gives to the objects that do not set them."""

    keep: bool = False
    wait: Wait | None = None
    timeout_s: float | None = None
    tags: Tags | None = None


@dataclass(frozen=True)
class LifecycleOptions:
    """One object's options, checked and with the defaults filled in."""

    keep: bool
    adopt: bool
    allow_replace: bool
    allow_delete: bool
    wait: Wait | None
    """None leaves it to the kind, and to what the route can know."""
    timeout_s: float | None
    waivers: dict[str, str]
    opts: pulumi.ResourceOptions
    derived_for: str | None = None
    """The link of the workload whose secrets this identity or policy was derived for."""

    @property
    def bundle(self) -> Bundle | None:
        return self.opts.parent if isinstance(self.opts.parent, Bundle) else None

    @classmethod
    def of(cls, title: str, options: Options, defaults: Defaults, *, kept_because: str | None) -> Self:
        for name, value in options.items():
            if name in _SWITCHES and not isinstance(value, bool | None):
                raise CplnError(f"{title}: {name} must be a plain True or False.")
        opts = options.get("opts") or pulumi.ResourceOptions()
        if not isinstance(opts, pulumi.ResourceOptions):
            raise CplnError(f"{title}: opts must be a pulumi.ResourceOptions, not a {type(opts).__name__}.")
        if opts.import_ or opts.id or opts.urn:
            raise CplnError(f"{title}: use adopt=True or .existing(...) instead of Pulumi's import_ and id.")
        adopt, keep = bool(options.get("adopt")), options.get("keep")
        if keep is False and kept_because:
            raise CplnError(f"{title} is always kept, because {kept_because}. Remove keep=False.")
        if keep is None:
            keep = bool(kept_because or adopt or defaults.keep or opts.retain_on_delete)
        if keep and options.get("allow_replace"):
            raise CplnError(f"{title} is kept, and allow_replace=True would delete it. Add keep=False.")
        allow_delete = bool(options.get("allow_delete"))
        # A review environment is deleted with all that it holds, so it must adopt nothing.
        if is_review_environment():
            keep, adopt, allow_delete = bool(kept_because or opts.retain_on_delete), False, True
        wait = options.get("wait") or defaults.wait
        timeout_s = defaults.timeout_s if options.get("timeout_s") is None else options["timeout_s"]
        check_waiting(title, wait, timeout_s)
        return cls(
            keep=keep,
            adopt=adopt,
            allow_replace=bool(options.get("allow_replace")),
            allow_delete=allow_delete,
            wait=wait,
            timeout_s=timeout_s,
            waivers=checked_waivers(title, options.get("waive")),
            opts=opts,
            derived_for=cast(str | None, options.get(DERIVED_FOR)),
        )


def check_waiting(title: str, wait: object, timeout_s: object) -> None:
    if wait not in (None, *get_args(Wait)):
        raise CplnError(f'{title}: wait={wait!r} is not one of "accepted", "ready" and "none".')
    if timeout_s is not None and not (isinstance(timeout_s, int | float) and timeout_s > 0):
        raise CplnError(f"{title}: timeout_s={timeout_s!r} must be a number of seconds above 0.")


def checked_waivers(title: str, waive: object) -> dict[str, str]:
    if waive is None:
        return {}
    if not isinstance(waive, Mapping) or not all(isinstance(r, str) and r.strip() for r in waive.values()):
        raise CplnError(
            f'{title}: each waiver needs a reason, as in waive={{"pinned-image": "Rebuilt nightly."}}.'
        )
    return dict(waive)
