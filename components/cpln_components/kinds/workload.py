"""Workloads, with the identity and policy that their secrets need."""

from collections.abc import Awaitable, Coroutine, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal, TypeAlias, Unpack, cast

import pulumi

from cpln_components.charts.trees import leaves
from cpln_components.kinds.admission import note_firewall, until_admitted
from cpln_components.kinds.arguments import Fields, check_switch, several
from cpln_components.kinds.base import Common, Object, Text, WithStatus
from cpln_components.kinds.gvc import Env, Gvc, GvcObject, checked_gvc
from cpln_components.kinds.identity import Identity
from cpln_components.kinds.image import Image
from cpln_components.kinds.placement import check_only_in, placed
from cpln_components.kinds.policy import Policy, policy_name
from cpln_components.kinds.secret import Secret, dictionary_keys
from cpln_components.kinds.shortcuts import secret_names, write_shortcuts
from cpln_components.kinds.stored_data import check_stored_data, plan_servers, record_servers
from cpln_components.kinds.volumeset import VolumeSet
from cpln_components.lifecycle.unmanaged import UNMANAGED
from cpln_components.models.base import Resource, to_api
from cpln_components.models.links import Link, links_of, parse_link
from cpln_components.models.values import Json
from cpln_components.models.workload import Probe, WorkloadSpec, WorkloadStatus
from cpln_components.release.requested_rollback import rolled_back
from cpln_components.release.rollback import release_of
from cpln_components.run import order
from cpln_components.run.blockers import refuse_if_placed_nowhere
from cpln_components.run.declaration import Check, Declaration
from cpln_components.run.options import DERIVED_FOR
from cpln_components.run.registry import Prerequisites, Registration
from cpln_components.run.run import current

Number: TypeAlias = int | pulumi.Output[int]
Volumes: TypeAlias = Mapping[str, VolumeSet | Secret | Text]
_INHERITED = ("keep", "adopt", "wait", "timeout_s", "waive", "tags")


class Workload(GvcObject, WithStatus[WorkloadStatus]):
    """A workload with one container, or with any number through `spec`. It is closed unless opened.

    :param type: Default: `standard`, or `cron` with a `schedule`.
    :param protocol: Of `port`. Default: `http`. A database needs `tcp`.
    :param env: Values may be `secret.key(...)` or a whole `Secret`.
    :param env_from: Dictionary secrets that this program declares. Each key becomes a variable.
    :param replicas: A number, or `(min, max)`. A stateful workload defaults to 1.
    :param metric: What a range of `replicas` scales on. Default for a standard workload: `cpu`.
    :param health: An HTTP path, or a probe, that says when it is ready.
    :param request_timeout_s: How long a request may take before Control Plane cuts it off. Default: 5.
    :param public: Open it to the internet, or to some CIDRs.
    :param allow_from: Workloads, `NAME`, `GVC/NAME`, `"same-gvc"` or `"same-org"`.
    :param egress: Hosts, `HOST:PORT`, CIDRs or `"any"`. A host alone is open on ports 80, 443 and 445.
    :param volumes: From a path to a volume set, a secret or a URI.
    :param filesystem_group_id: The group that owns the volumes. Without it only root can write to them.
    :param only_in: The locations where it runs, or `"all"`. Without it, a stateful or cron workload stays in
        the location that it starts in. In a GVC of several it must say.
    :param grant: Derive an identity, unless one is given, and a policy for the secrets that it uses.
    :param after: What must be done first, such as a `Job`.
    :param unmanaged: `"image"`, `"replicas"` or `"suspend"`: set on creation, then left to someone else.
    :param rollback: If a rollout or a job of an update fails, give it its last ready spec back.
    """

    _kind = "workload"
    _noun: ClassVar[str] = "workload"
    _argument_names: ClassVar[Mapping[str, str]] = {}
    """What a subclass calls the shortcuts that it offers under other names."""

    identity: Identity | None = None
    """The one given, or the one derived for its secrets."""
    _rollback = False
    _everywhere = False

    def __init__(
        self,
        name: str,
        *,
        gvc: Gvc,
        image: Image | Text | None = None,
        type: Literal["standard", "serverless", "stateful", "cron", "vm"] | None = None,
        port: Number | None = None,
        protocol: Literal["http", "http2", "tcp", "grpc"] | None = None,
        command: Text | None = None,
        args: Sequence[Text] = (),
        env: Env | None = None,
        env_from: Sequence[Secret | str] = (),
        inherit_env: bool = False,
        cpu: Text | None = None,
        memory: Text | None = None,
        replicas: Number | tuple[Number, Number] | None = None,
        metric: Literal["concurrency", "cpu", "memory", "rps", "latency", "keda", "disabled"] | None = None,
        health: Text | Probe | None = None,
        request_timeout_s: Number | None = None,
        public: bool | Sequence[Text] = False,
        allow_from: "Sequence[Workload | Text]" = (),
        egress: Sequence[Text] = (),
        volumes: Volumes | None = None,
        filesystem_group_id: Number | None = None,
        schedule: Text | None = None,
        suspend: bool | pulumi.Output[bool] = False,
        only_in: Sequence[str] | None = None,
        identity: Identity | None = None,
        grant: bool = True,
        after: Sequence[pulumi.Resource] = (),
        unmanaged: Sequence[Literal["image", "replicas", "suspend"]] = (),
        rollback: bool = False,
        spec: WorkloadSpec | None = None,
        **common: Unpack[Common],
    ) -> None:
        title, gvc = f"{self._noun} {name!r}", checked_gvc(self._noun, name, gvc)
        fields = Fields(title, WorkloadSpec, spec, renamed=self._argument_names)
        self._shortcuts = fields.shortcuts
        env_from, after, unmanaged = several(env_from), several(after), several(unmanaged)
        check_switch(title, "grant", grant)
        check_switch(title, "rollback", rollback)
        if rollback:
            _check_rollback(fields, gvc, common.get("wait"))
            self._rollback, common["wait"] = True, "ready"
        _check_unmanaged(fields, unmanaged)
        if not all(isinstance(each, pulumi.Resource) for each in after):
            raise fields.mistake("after takes resources, such as a Job or a Workload, and not their names.")
        _check_neighbours(fields, gvc, [identity, *env_from, *_values(env), *_values(volumes)])
        write_shortcuts(
            fields,
            name,
            gvc.name,
            image=image,
            type=type,
            port=port,
            protocol=protocol,
            command=command,
            args=args,
            env=env,
            env_from=env_from,
            inherit_env=inherit_env,
            cpu=cpu,
            memory=memory,
            replicas=replicas,
            metric=metric,
            health=health,
            request_timeout_s=request_timeout_s,
            public=public,
            allow_from=allow_from,
            egress=egress,
            volumes=volumes,
            filesystem_group_id=filesystem_group_id,
            schedule=schedule,
            suspend=suspend,
            only_in=only_in,
            identity=identity,
            secret_keys=dictionary_keys(gvc.org, secret_names(fields, env_from)),
        )
        model = self._model(name, common, gvc=gvc.name, spec=fields.value)
        self.identity = identity
        checks: list[Check] = [lambda *_: check_only_in(fields, gvc, only_in)]
        if grant and fields.get("identityLink") is None:
            checks.append(partial(_check_granted, fields, gvc))
        if grant and (secrets := _secrets_of(model, gvc)):
            self._grant(name, gvc, fields, secrets, common)
            model = self._model(name, common, gvc=gvc.name, spec=fields.value)
        self._everywhere = only_in == "all"
        self._declare(gvc.org, model, common, unmanaged=tuple(unmanaged), after=after, checks=checks)

    async def _check(self, declaration: Declaration, model: Resource) -> None:
        await super()._check(declaration, model)
        body = declaration.body_of(model)
        await check_stored_data(self.org._access, declaration, body)
        await refuse_if_placed_nowhere(self.org._access, declaration, body)

    async def _completed(self, declaration: Declaration, body: Json) -> Json:
        body = await placed(self.org._access, declaration, body, everywhere=self._everywhere)
        return rolled_back(current(), declaration, body)

    def _place(self, declaration: Declaration, needs: Prerequisites) -> Registration:
        in_release = release_of(current()).join(self.org._access, declaration, self, rollback=self._rollback)
        note_firewall(declaration)

        async def gate(after: list[pulumi.Resource]) -> list[pulumi.Resource]:
            await current().task(until_admitted(declaration))
            return await in_release(after) if in_release else []

        is_held = in_release or current().registry.changed_firewalls
        return super()._place(declaration, replace(needs, gate=gate if is_held else None))

    def _follow_write(self, declaration: Declaration) -> Awaitable[Any]:
        started = super()._follow_write(declaration)
        if pulumi.runtime.is_dry_run() and not current().mocked:
            plan_servers(declaration)
        elif current().applying and any(link.kind == "volumeset" for _, link in declaration.links):
            current().see_through(record_servers(declaration, self._registration, started))
        return started

    def _as_a_step(self, wait: Awaitable[Any]) -> Coroutine[Any, Any, Any]:
        return release_of(current()).watch(wait, self._registration.resource, self, self.org._access)

    def _grant(self, name: str, gvc: Gvc, fields: Fields, secrets: list[str], common: Common) -> None:
        """Declares a policy that reveals the secrets, and an identity for it unless the workload has one.

        They are the workload's siblings, as they would be if declared by hand or in YAML.
        """
        self._identify(gvc.org, name, gvc.name)
        inherited: Any = {key: value for key, value in common.items() if key in _INHERITED}
        inherited[DERIVED_FOR] = self.link
        if isinstance(opts := common.get("opts"), pulumi.ResourceOptions):
            inherited["opts"] = pulumi.ResourceOptions(
                parent=opts.parent,
                provider=opts.provider,
                providers=cast(Any, opts.providers),
                protect=opts.protect,
                retain_on_delete=opts.retain_on_delete,
                aliases=[each for each in opts.aliases or () if _moves_parent_only(each)],
            )
        link = fields.get("identityLink")
        if link is None:
            self.identity = Identity(name, gvc=gvc, **inherited)
            link = self.identity.link
            fields.replace(("identityLink",), link)
        if isinstance(link, str) and link.startswith("//identity/"):
            link = f"//gvc/{gvc.name}{link[1:]}"
        policy = policy_name(gvc.name, name, "secrets")
        Policy(policy, org=gvc.org, targets=secrets, grants={"reveal": [link]}, **inherited)

    @property
    def host(self) -> str:
        """Its name on the internal network, for the workloads that it allows."""
        return f"{self.name}.{self._gvc}.cpln.local"

    @property
    def endpoint(self) -> pulumi.Output[str]:
        """Its URL. Only a `public` workload answers there."""
        return self._observed("endpoint", lambda seen: _endpoint(seen.get("status") or {}))


def _endpoint(status: Mapping[str, Any]) -> Any:
    return status.get("canonicalEndpoint") or status.get("endpoint")


def _values(mapping: object) -> list[object]:
    return list(mapping.values()) if isinstance(mapping, Mapping) else []


def _moves_parent_only(alias: object) -> bool:
    return isinstance(alias, pulumi.Alias) and not isinstance(alias.name, str)


def _check_rollback(fields: Fields, gvc: Gvc, wait: object) -> None:
    if gvc.org._in_files:
        raise fields.mistake("rollback=True does not work on the files route. There, revert the commit.")
    if wait not in (None, "ready"):
        raise fields.mistake(f"rollback=True must see it become ready. Remove wait={wait!r}.")


def _check_unmanaged(fields: Fields, unmanaged: list[Any]) -> None:
    if not all(each in UNMANAGED for each in unmanaged):
        raise fields.mistake(f"unmanaged takes {', '.join(map(repr, UNMANAGED))}.")


def _check_neighbours(fields: Fields, gvc: Gvc, used: list[object]) -> None:
    """Refuses an identity, secret or volume set from another org or GVC.

    A workload names these without their org and GVC, so the name would silently mean a different object.
    """
    for each in used:
        if isinstance(each, Object) and (each.org.name != gvc.org.name or each._gvc not in (None, gvc.name)):
            raise fields.mistake(f"it cannot use {each.link}, which is in another GVC or org.")


async def _check_granted(fields: Fields, gvc: Gvc, declaration: Declaration, resolved: Resource) -> None:
    """Refuses a secret that only an Output names. The identity and its policy were declared before that."""
    grants, identity = (
        current().registry.inventory.grants[gvc.org.name],
        Link("identity", str(resolved.name), gvc.name),
    )
    links = _secrets_of(resolved, gvc) if declaration.has_outputs else []
    if gvc._declaration and order.inherits_env(declaration.body_of(resolved)):
        env = ((await gvc._declaration.resolved).value.get("spec") or {}).get("env")
        links += [each for _, each in leaves(env) if str(each).startswith("cpln://secret/")]
    for name in (parse_link(each).name for each in links):
        if not grants.may_reveal(identity, name):
            raise fields.mistake(
                f"an Output names secret {name!r}, too late for it to be granted. Name it plainly, "
                f"as in Secret.existing({name!r}, org=org).key(...), or give an identity= that may reveal it."
            )


def _secrets_of(model: Resource, gvc: Gvc) -> list[str]:
    links = [link for _, link in links_of(model, org=gvc.org.name)]
    declared = current().registry.get(gvc.link)
    if declared and (inherited := order.env_secrets(declared)) and order.inherits_env(to_api(model)):
        links += inherited
    return sorted({link.short for link in links if link.kind == "secret"})
