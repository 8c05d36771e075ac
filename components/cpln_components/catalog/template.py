"""Helm charts, such as those of Control Plane's catalog, rendered here and declared object by object."""

import os
import re
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from inspect import signature
from typing import Any, ClassVar, TypeVar, Unpack, cast

import pulumi

from cpln_components.catalog import edits
from cpln_components.catalog.secrets import undeclared_secrets
from cpln_components.catalog.takeover import takeover_notes
from cpln_components.charts import rendering, sources, value_mistakes
from cpln_components.charts.chart import ChartRelease
from cpln_components.charts.trees import leaves
from cpln_components.charts.unknown_values import all_unknown, unknown_paths
from cpln_components.checks.catalog import described
from cpln_components.checks.policies import connector_policy
from cpln_components.engine.outputs import Resolved, resolve
from cpln_components.engine.waiting import block_on
from cpln_components.errors import CplnError
from cpln_components.kinds.arguments import check_keywords, check_nesting, check_switch, mistake
from cpln_components.kinds.base import Object
from cpln_components.kinds.gvc import Gvc
from cpln_components.kinds.loading import Objects, declare_model, gvc_name, org_of, writing_order
from cpln_components.lifecycle.naming import path_of
from cpln_components.lifecycle.values import has_pending, rebuilt
from cpln_components.manifests.entries import Entry
from cpln_components.models.base import UNKNOWN, Resource, pending, to_api
from cpln_components.models.errors import Fault, caller
from cpln_components.models.kinds import parse
from cpln_components.models.values import Json, dotted
from cpln_components.routes.org import Org
from cpln_components.run.options import Bundle, LifecycleOptions, Options, Tags
from cpln_components.run.previous import COMPONENT
from cpln_components.run.run import current

T = TypeVar("T", bound=Object)

_RELEASE_NAME = re.compile(r"[a-z]([-a-z0-9]{0,51}[a-z0-9])?")
_KEEP_TAG = "helm.sh/resource-policy"


class Template(Bundle):
    """A Helm chart of Control Plane objects, rendered as `cpln helm` would under the release name `name`.

    Each object is declared by itself, so it gets its own plan, checks and protection. The options are those
    of each object. Its identities lose the AWS policy `cpln-connector`, unless `connector-policy` is waived.

    :param template: A name in Control Plane's catalog, or in the mirror that `CPLN_CATALOG` names.
    :param chart: A chart of your own: a folder, an archive or an `oci://` address.
    :param version: The exact version. A folder or an archive needs none, and must have it if it is given.
    :param gvc: Where its objects go. For a chart that makes its own GVC, give `org` instead.
    :param values: They may hold Outputs, for which the program waits here, and secrets.
    :param tags: Added to each object. The chart's own tags win.
    :param allow_unknown: Send fields newer than the library as they are.
    """

    _noun: ClassVar[str] = "Template"
    _own_warnings: ClassVar[tuple[str, ...]] = value_mistakes.IDS
    """The ids that are waived for the template as a whole, and mean nothing to its objects."""

    name: str
    org: Org

    def __init__(
        self,
        name: str,
        *,
        template: str | None = None,
        chart: str | os.PathLike[str] | None = None,
        version: str | None = None,
        org: Org | None = None,
        gvc: Gvc | str | None = None,
        values: Mapping[str, Any] | pulumi.Output[Any] | None = None,
        tags: Tags | None = None,
        allow_unknown: bool = False,
        **options: Unpack[Options],
    ) -> None:
        self._place, self._title = caller(), f"{self._noun.lower()} {name!r}"
        own = [each for each in signature(type(self)).parameters if each not in ("name", "options")]
        hint = f"Its own arguments are {', '.join(own)}. Any other setting of the chart goes in values."
        check_keywords(self._title, options, Options, type(self).__init__, otherwise=hint)
        check_switch(self._title, "allow_unknown", allow_unknown)
        _check_arguments(self._title, name, template, chart, version, tags)
        self.name, self.org, self._gvc = name, org_of(self._title, org, gvc), gvc_name(gvc)
        self._options, self._tags, self._allow_unknown = options, tags or {}, allow_unknown
        self._lifecycle = LifecycleOptions.of(self._title, options, self.org._defaults, kept_because=None)
        self._state_name = "/".join(filter(None, (self.org.name, self._gvc, name)))
        self._earlier = current().previous.find(self._state_name, COMPONENT + self._noun)
        super().__init__(COMPONENT + self._noun, self._state_name, None, self._component_options())

        self._values = _resolved_values(self._title, values)
        self._objects = Objects()
        self._declare_objects(template, chart, version, self._prepare())

    @property
    def objects(self) -> Objects:
        """All that it declares, in the order in which they are written."""
        return self._objects

    def get(self, kind: type[T], name: str, *, gvc: str | None = None) -> T:
        """The one object of that class and name, as in `search.get(Workload, "search-qdrant")`."""
        try:
            return self._objects.get(kind, name, gvc=gvc)
        except CplnError as error:
            raise mistake(self._title, str(error)) from None

    def _render(
        self, template: str | None, chart: str | os.PathLike[str] | None, version: str | None, forced: Json
    ) -> rendering.Rendering:
        """Finds and renders the chart."""
        if template is not None:
            found = sources.catalog_chart(template, version)
        else:
            found = sources.own_chart(os.fspath(chart or ""), version)
        release = ChartRelease(found, self.name, self.org.name, self._gvc, forced)
        rendered = rendering.render(release, self._values.value, self._values.secret_paths)
        if template is None and not os.fspath(chart or "").startswith("oci://"):
            return rendered
        return replace(
            rendered, source={"name": template or chart, "version": version, "digest": found.digest}
        )

    def _declare_objects(
        self, template: str | None, chart: str | os.PathLike[str] | None, version: str | None, forced: Json
    ) -> None:
        try:
            rendered = self._render(template, chart, version, forced)
            self._adjust(rendered.entries)
            models = rendering.models_of(
                rendered.entries, self._gvc, self._tags, allow_unknown=self._allow_unknown
            )
        except CplnError as error:
            raise self._mistake(str(error)) from None
        self._report(*rendered.faults)
        self._warn_if_republished(rendered.source)
        if unknown_paths(self._values.value):
            models += self._undecided_objects([model for model, _ in models], rendered.refusal)
        for model, file in sorted(models, key=lambda each: writing_order(each[0])):
            self._objects.append(self._declare_object(model, file))
        self.register_outputs(
            {"objects": sorted(each.link for each in self._objects), "chart": rendered.source}
        )
        current().see_through(self._warn(rendered))

    def _warn_if_republished(self, source: Json | None) -> None:
        before = next((each.output("chart") for each in self._earlier), None)
        if (
            source
            and before
            and before != source
            and before.get("version") == source["version"]
            and before["name"] == source["name"]
        ):
            message = (
                "its chart differs from the one of the same version that the last update used. It was "
                "published again, or this machine has an older copy. Read the diff before you deploy."
            )
            current().warn_once(str(self._mistake(message)))

    async def _warn(self, rendered: rendering.Rendering) -> None:
        """Gives the warnings that must wait until the program has declared everything else."""
        await current().declared()
        for fault in await undeclared_secrets(self.org, self._objects, rendered.values):
            self._report(fault)
        if self._lifecycle.adopt:
            for note in await takeover_notes(self.org, self.name, rendered.version, is_new=not self._earlier):
                current().warn_once(str(self._mistake(note)))

    def _declare_object(self, model: Resource, file: str) -> Object:
        """Declares one rendered object.

        Its source is a function, which makes the checks treat it as a manifest.
        """
        source = f"{self._place}: {self._title}, {file}"
        return declare_model(model, self.org, None, self._object_options(model), lambda _: source)

    def _prepare(self) -> Json:
        """Lets a subclass declare what the chart needs. It returns values that win over the given ones."""
        return {}

    def _adjust(self, entries: list[Entry]) -> None:
        """Edits the rendered objects before they are checked. What is adopted must stay as it is."""
        if not self._lifecycle.adopt and connector_policy.id not in self._lifecycle.waivers:
            edits.drop_connector_policy(edits.Rendered(self.name, entries))

    def _undecided_objects(self, models: list[Resource], refusal: str | None) -> list[tuple[Resource, str]]:
        """Placeholders for the last update's objects that this preview did not render.

        Values that are still unknown may bring them back, so the preview must not show them as deleted.
        """
        rendered = {path_of(self.org.name, to_api(model)) for model in models}
        recorded = {link for each in self._earlier for link in each.output("objects") or ()}
        missing = recorded - rendered - current().registry.keys()
        undecided = (
            {each.path: each for each in current().previous.objects() if each.path in missing}
            if missing
            else {}
        )
        names = ", ".join(dotted(("values", *path)) for path in unknown_paths(self._values.value))
        message = f"{names} will be known only in the update, which may make other objects than shown here."
        if undecided:
            message += f" It may also delete {', '.join(each.desired.title for each in undecided.values())}."
        if refusal:
            message += f" No field can be shown, since the chart takes no stand-in for it. {refusal}"
        report = pulumi.log.warn if undecided or refusal else pulumi.log.info
        report(str(self._mistake(message)))
        bodies = (
            {"data": UNKNOWN, **each.body} if each.kind.name == "secret" else each.body
            for each in undecided.values()
        )
        return [(parse(all_unknown(each), allow_unknown=True), "the last update") for each in bodies]

    def _component_options(self) -> pulumi.ResourceOptions:
        """The options of the template's own component, which are those that its children inherit.

        It gets an alias for its earlier URN, so that its parent may change.
        """
        given = self._lifecycle.opts
        return pulumi.ResourceOptions(
            parent=given.parent,
            protect=given.protect,
            provider=given.provider,
            providers=cast(Any, given.providers),
            transformations=given.transformations,
            transforms=given.transforms,
            aliases=[*(given.aliases or ()), *(each.urn for each in self._earlier)],
        )

    def _child_options(self, *after: pulumi.Resource) -> Options:
        opts = copy(self._lifecycle.opts)
        opts.parent, opts.aliases, opts.transformations, opts.transforms = self, None, None, None
        if after:
            opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(depends_on=list(after)))
        waivers = {id: why for id, why in self._lifecycle.waivers.items() if id not in self._own_warnings}
        return {**self._options, "waive": waivers, "opts": opts}

    def _object_options(self, model: Resource) -> Options:
        options = self._child_options(*self._prerequisites())
        kept_by_chart = isinstance(model.tags, Mapping) and model.tags.get(_KEEP_TAG) == "keep"
        if kept_by_chart and options.get("keep") is None:
            options["keep"] = True
        return options

    def _prerequisites(self) -> list[pulumi.Resource]:
        """What every object waits for, beside what it links to."""
        return list(self._values.resources)

    def _mistake(self, message: str) -> CplnError:
        """An error that names the line which declared the template, even if that line ran long ago."""
        return CplnError(f"{self._place}: {self._title}: {message}")

    def _report(self, *faults: Fault) -> None:
        """Logs the warnings and raises the errors, but for those whose ids are waived."""
        errors = []
        for fault in (each for each in faults if each.id not in self._lifecycle.waivers):
            if fault.warning:
                current().warn_once(str(self._mistake(described(fault))))
            else:
                errors.append(f"{fault}. If that is meant, or is in use already, waive {fault.id!r}.")
        if errors:
            raise self._mistake("\n".join(errors))


def _check_arguments(
    title: str, name: object, template: object, chart: object, version: object, tags: object
) -> None:
    if not isinstance(name, str) or not _RELEASE_NAME.fullmatch(name):
        raise mistake(
            title,
            "its name starts the names of its objects, so it must be plain text of up to 53 lower-case "
            "letters, digits and hyphens, starting with a letter and not ending in a hyphen.",
        )
    if (template is None) == (chart is None):
        raise mistake(title, "give either template=, a name in the catalog, or chart=, a chart of your own.")
    if not isinstance(template, str | None) or not isinstance(chart, str | os.PathLike | None) or chart == "":
        raise mistake(title, "template must be a name, and chart a path or an address, each as plain text.")
    if not isinstance(version, str | None):
        raise mistake(title, 'version must be plain text, as in version="1.0.0".')
    if not isinstance(tags, Mapping | None):
        raise mistake(title, 'tags must map names to values, as in tags={"team": "shop"}.')


def _resolved_values(title: str, values: object) -> Resolved:
    """The values as plain data, with `UNKNOWN` for what a preview cannot know."""
    check_nesting(title, "values", values)
    resolved = Resolved(rebuilt({} if values is None else values, lambda leaf: leaf))
    if has_pending(resolved.value):
        resolved = block_on(resolve(resolved.value))
    if not (isinstance(resolved.value, dict) or resolved.value is UNKNOWN):
        raise mistake(title, 'values must be a dict, as in values={"replicas": 2}.')
    for path, value in leaves(resolved.value):
        if type(value) not in (str, int, float, bool, type(None)) and not pending(value):
            fix = (
                "Give its .name or its .link."
                if isinstance(value, Object)
                else "Give text, a number or a switch."
            )
            raise mistake(title, f"{dotted(('values', *path))} is a {type(value).__name__}. {fix}")
    return resolved
