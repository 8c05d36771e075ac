"""Secrets, with a constructor for each type."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, TypeAlias, Unpack

import pulumi

from cpln_components.kinds.arguments import mistake
from cpln_components.kinds.base import Common, Object, OrgObject, Text
from cpln_components.kinds.policy import Policy, policy_name
from cpln_components.models.base import Model, pending
from cpln_components.providers.base import has_pending
from cpln_components.routes import lookups
from cpln_components.routes.org import Org

Encoding: TypeAlias = Literal["plain", "base64"]
Document: TypeAlias = str | Mapping[str, Any] | pulumi.Output[Any]


class Secret(OrgObject):
    """All of its data is a Pulumi secret, whether or not the values given are.

    A new value redeploys the program's workloads that use it.
    """

    _kind = "secret"

    def __init__(
        self, name: str, *, org: Org, type: str, data: Model | Document, **common: Unpack[Common]
    ) -> None:
        if not isinstance(type, str):
            raise mistake(f"secret {name!r}", "type must be plain text, since it decides the route.")
        self._create(org, name, common, type=type, data=data)

    @classmethod
    def dictionary(
        cls,
        name: str,
        values: Mapping[str, Text] | pulumi.Output[Any],
        *,
        org: Org,
        **common: Unpack[Common],
    ) -> Self:
        return cls(name, org=org, type="dictionary", data=values, **common)

    @classmethod
    def opaque(
        cls, name: str, payload: Text, *, org: Org, encoding: Encoding = "plain", **common: Unpack[Common]
    ) -> Self:
        """With `encoding="base64"`, workloads get the payload decoded."""
        return cls(name, org=org, type="opaque", data={"payload": payload, "encoding": encoding}, **common)

    @classmethod
    def userpass(
        cls,
        name: str,
        *,
        org: Org,
        username: Text,
        password: Text,
        encoding: Encoding = "plain",
        **common: Unpack[Common],
    ) -> Self:
        data = {"username": username, "password": password, "encoding": encoding}
        return cls(name, org=org, type="userpass", data=data, **common)

    @classmethod
    def tls(
        cls,
        name: str,
        *,
        org: Org,
        cert: Text,
        key: Text | None = None,
        chain: Text | None = None,
        **common: Unpack[Common],
    ) -> Self:
        """Each part is PEM text."""
        return cls(name, org=org, type="tls", data={"cert": cert, "key": key, "chain": chain}, **common)

    @classmethod
    def keypair(
        cls,
        name: str,
        *,
        org: Org,
        secret_key: Text,
        public_key: Text | None = None,
        passphrase: Text | None = None,
        **common: Unpack[Common],
    ) -> Self:
        data = {"secretKey": secret_key, "publicKey": public_key, "passphrase": passphrase}
        return cls(name, org=org, type="keypair", data=data, **common)

    @classmethod
    def aws(
        cls,
        name: str,
        *,
        org: Org,
        access_key: Text,
        secret_key: Text,
        role_arn: Text | None = None,
        external_id: Text | None = None,
        **common: Unpack[Common],
    ) -> Self:
        data = {
            "accessKey": access_key,
            "secretKey": secret_key,
            "roleArn": role_arn,
            "externalId": external_id,
        }
        return cls(name, org=org, type="aws", data=data, **common)

    @classmethod
    def ecr(
        cls,
        name: str,
        *,
        org: Org,
        access_key: Text,
        secret_key: Text,
        repos: Sequence[Text],
        role_arn: Text | None = None,
        external_id: Text | None = None,
        **common: Unpack[Common],
    ) -> Self:
        """It goes through the API on every route, since a Kubernetes Secret cannot hold a list."""
        data = {
            "accessKey": access_key,
            "secretKey": secret_key,
            "roleArn": role_arn,
            "externalId": external_id,
        }
        return cls(name, org=org, type="ecr", data={**data, "repos": repos}, **common)

    @classmethod
    def docker(
        cls,
        name: str,
        config: Document | None = None,
        *,
        org: Org,
        registry: Text | None = None,
        username: Text | None = None,
        password: Text | None = None,
        **common: Unpack[Common],
    ) -> Self:
        """Give a whole Docker `config.json`, or one registry's login."""
        login = (registry, username, password)
        if any((part is None) != (config is not None) for part in login):
            raise mistake(
                f"secret {name!r}", "give either config, or all of registry, username and password."
            )
        if config is None:
            config = pulumi.Output.all(*login).apply(_auths) if any(map(pending, login)) else _auths(login)
        return cls(name, org=org, type="docker", data=_json_text(config), **common)

    @classmethod
    def gcp(cls, name: str, key: Document, *, org: Org, **common: Unpack[Common]) -> Self:
        """`key` is a service account's whole JSON key."""
        return cls(name, org=org, type="gcp", data=_json_text(key), **common)

    @classmethod
    def azure_sdk(cls, name: str, credentials: Document, *, org: Org, **common: Unpack[Common]) -> Self:
        """`credentials` has `subscriptionId`, `tenantId`, `clientId` and `clientSecret`."""
        return cls(name, org=org, type="azure-sdk", data=_json_text(credentials), **common)

    @classmethod
    def azure_connector(cls, name: str, *, org: Org, url: Text, code: Text, **common: Unpack[Common]) -> Self:
        return cls(name, org=org, type="azure-connector", data={"url": url, "code": code}, **common)

    @classmethod
    def nats_account(
        cls, name: str, *, org: Org, account_id: Text, private_key: Text, **common: Unpack[Common]
    ) -> Self:
        data = {"accountId": account_id, "privateKey": private_key}
        return cls(name, org=org, type="nats-account", data=data, **common)

    def key(self, key: str) -> str:
        """The link to one value, for `env` or `volumes`. A workload that uses it is granted the secret."""
        return f"cpln://secret/{self.name}.{key}"

    def reveal(self) -> pulumi.Output[Any]:
        """The data as a Pulumi secret: a dict, or JSON text for docker, gcp and azure-sdk."""
        if self._declaration:
            return pulumi.Output.secret(self._declaration.given["data"])
        path = f"{self.link}/-reveal"
        found = lookups.lookup(
            self.org._access, self.link, lambda client: lookups.existing(client, path)["data"]
        )
        return pulumi.Output.secret(found)

    def grant_reveal(self, principal: Object, **common: Unpack[Common]) -> Policy:
        """A policy that lets an identity, a group or a service account read this secret alone."""
        name = policy_name(self.name, "reveal", principal._gvc, principal.name)
        return Policy(name, org=self.org, targets=[self], grants={"reveal": [principal]}, **common)


def _auths(login: Sequence[Any]) -> dict[str, Any]:
    registry, username, password = login
    return {"auths": {registry: {"username": username, "password": password}}}


def _json_text(document: Any) -> Any:
    if has_pending(document):
        return pulumi.Output.from_input(document).apply(_json_text)
    return json.dumps(document, sort_keys=True) if isinstance(document, Mapping) else document
