"""Workloads, with the identity and policy that their secrets need."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias, Unpack, cast

import pulumi

from cpln_components.errors import CplnError
from cpln_components.kinds import order
from cpln_components.kinds.arguments import Fields, mistake, several
from cpln_components.kinds.base import Common, Object, Text, WithStatus
from cpln_components.kinds.gvc import Env, Gvc, GvcObject, checked_gvc
from cpln_components.kinds.identity import Identity
from cpln_components.kinds.policy import Policy, policy_name
from cpln_components.kinds.secret import Secret
from cpln_components.kinds.shortcuts import workload_spec
from cpln_components.kinds.volumeset import VolumeSet
from cpln_components.models.base import Resource, pending, to_api
from cpln_components.models.kinds import KINDS
from cpln_components.models.links import links_of
from cpln_components.models.workload import Probe, WorkloadSpec, WorkloadStatus
from cpln_components.providers.edits import UNMANAGED
from cpln_components.routes.declaration import declarations

Number: TypeAlias = int | pulumi.Output[int]
Volumes: TypeAlias = Mapping[str, VolumeSet | Secret | Text]
_INHERITED = ("keep", "adopt", "wait", "timeout_s", "waive", "tags")


class Workload(GvcObject, WithStatus[WorkloadStatus]):
    """A workload with one container, or with any number through `spec`. It is closed unless opened.

    :param type: Default: `standard`, or `cron` with a `schedule`.
    :param protocol: Of `port`. Default: `http`.
    :param env: Values may be `secret.key(...)` or a whole `Secret`.
    :param env_from: Dictionary secrets whose keys all become variables.
    :param replicas: A number, or `(min, max)`. A stateful workload defaults to 1.
    :param health: An HTTP path, or a probe, that says when it is ready.
    :param public: Open it to the internet, or to some CIDRs.
    :param allow_from: Workloads, `NAME`, `GVC/NAME`, `"same-gvc"` or `"same-org"`.
    :param egress: Hosts, CIDRs or `"any"`.
    :param volumes: From a path to a volume set, a secret or a URI.
    :param only_in: The locations where it runs, or `"all"`. In a GVC of several, a stateful or cron workload
        must say, since each location gets its own data or run.
    :param grant: Derive an identity, unless one is given, and a policy for the secrets that it uses.
    :param after: What must be done first, such as a `Job`.
    :param unmanaged: `"image"` or `"suspend"`: set on creation, then left to someone else.
    """

    _kind = "workload"

    identity: Identity | None = None
    """The one given, or the one derived for its secrets."""

    def __init__(
        self,
        name: str,
        *,
        gvc: Gvc,
        image: Text | None = None,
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
        health: Text | Probe | None = None,
        public: bool | Sequence[Text] = False,
        allow_from: "Sequence[Workload | Text]" = (),
        egress: Sequence[Text] = (),
        volumes: Volumes | None = None,
        schedule: Text | None = None,
        suspend: bool | pulumi.Output[bool] = False,
        only_in: Sequence[str] | None = None,
        identity: Identity | None = None,
        grant: bool = True,
        after: Sequence[pulumi.Resource] = (),
        unmanaged: Sequence[Literal["image", "suspend"]] = (),
        spec: WorkloadSpec | None = None,
        **common: Unpack[Common],
    ) -> None:
        title, gvc = f"workload {name!r}", checked_gvc(self._kind, name, gvc)
        left = tuple(several(unmanaged))
        if not set(left) <= set(UNMANAGED):
            raise mistake(title, f"unmanaged takes {' and '.join(map(repr, UNMANAGED))}.")
        if "suspend" in left and only_in not in (None, "all"):
            raise mistake(title, 'only_in works by suspending, so it cannot go with unmanaged=["suspend"].')
        if not all(isinstance(each, pulumi.Resource) for each in several(after)):
            raise mistake(title, "after takes resources, such as a Job or a Workload, and not their names.")
        given = workload_spec(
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
            health=health,
            public=public,
            allow_from=allow_from,
            egress=egress,
            volumes=volumes,
            schedule=schedule,
            suspend=suspend,
            only_in=only_in,
            identity=identity,
            spec=spec,
        )
        _check_neighbours(title, gvc, [identity, *several(env_from), *_values(env), *_values(volumes)])
        model = self._model(name, common, gvc=gvc.name, spec=given)
        self.identity = identity
        if grant and (secrets := _secrets_of(model, gvc)):
            given = self._grant(name, gvc, Fields(title, WorkloadSpec, given), secrets, common)
            model = self._model(name, common, gvc=gvc.name, spec=given)
        check = partial(_check_locations, title, gvc, Fields(title, WorkloadSpec, given), only_in)
        self._declare(gvc.org, model, common, unmanaged=left, after=several(after), check=check)

    def _grant(self, name: str, gvc: Gvc, fields: Fields, secrets: list[str], common: Common) -> Any:
        """They are the workload's siblings, as they would be if declared by hand or in YAML."""
        inherited: Any = {key: value for key, value in common.items() if key in _INHERITED}
        if opts := common.get("opts"):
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
            fields.set("identity", ("identityLink",), link := self.identity.link)
        if isinstance(link, str) and link.startswith("//identity/"):
            link = f"//gvc/{gvc.name}{link[1:]}"
        policy = policy_name(gvc.name, name, "secrets")
        Policy(policy, org=gvc.org, targets=secrets, grants={"reveal": [link]}, **inherited)
        return fields.value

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


def _check_neighbours(title: str, gvc: Gvc, used: list[object]) -> None:
    """These are named without their org and GVC, so one from elsewhere would silently mean another."""
    for each in used:
        if isinstance(each, Object) and (each.org.name != gvc.org.name or each._gvc not in (None, gvc.name)):
            raise mistake(title, f"it cannot use {each.link}, which is in another GVC or org.")


def _secrets_of(model: Resource, gvc: Gvc) -> list[str]:
    links = [link for _, link in links_of(model, org=gvc.org.name)]
    declared = declarations().get(gvc.link)
    if declared and order.inherits_env(to_api(model)):
        links += order.env_secrets(declared)
    return sorted({link.short for link in links if link.kind == "secret"})


async def _check_locations(title: str, gvc: Gvc, fields: Fields, only_in: Sequence[str] | None) -> None:
    alone = fields.get("type") in ("stateful", "cron") and fields.get("defaultOptions", "suspend") is not True
    if only_in == "all" or (only_in is None and (not alone or fields.get("localOptions") is not None)):
        return
    if declared := declarations().get(gvc.link):
        body = (await declared.resolved).value
    else:
        body = (await gvc.org._access.listed(KINDS["gvc"].collection(gvc.org.name)) or {}).get(gvc.name, {})
    placement = Fields(title, KINDS["gvc"].model, body)
    links = placement.get("spec", "staticPlacement", "locationLinks")
    if not isinstance(links, list) or any(map(pending, links)):
        return
    names = [link.rpartition("/")[2] for link in links]
    if only_in is None and len(names) > 1:
        raise CplnError(
            f"{title} is {fields.get('type')}, and GVC {gvc.name!r} has {len(names)} locations, each of "
            "which "
            f'would get its own data or run. Say only_in=[{names[0]!r}], or only_in="all" if that is meant.'
        )
    outside = [
        each for each in several(only_in) if isinstance(each, str) and each.rpartition("/")[2] not in names
    ]
    if outside and placement.get("spec", "staticPlacement", "locationQuery") is None:
        raise CplnError(
            f"{title}: GVC {gvc.name!r} has no location {outside[0]!r}. It has {', '.join(names)}."
        )
