"""Secrets of every type. Nothing under `data` is ever shown."""

import base64
import json
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, TypeAlias

from cpln_components.models.base import Model, Resource
from cpln_components.models.errors import Fault
from cpln_components.models.formats import HTTPS_URI, JSON, UUID, Format
from cpln_components.models.marks import (
    IMMUTABLE,
    SECRET,
    SORTED,
    Count,
    Default,
    Keys,
    Length,
    Mark,
    Pattern,
    Variants,
)
from cpln_components.models.values import Choice, In, Map, Opt, Seq, known

__all__ = [
    "AwsData",
    "AzureConnectorData",
    "EcrData",
    "KeypairData",
    "NatsAccountData",
    "OpaqueData",
    "Secret",
    "TlsData",
    "UserpassData",
]

_Hidden = Annotated[str, SECRET]
_Encoding = Annotated[Choice[Literal["plain", "base64"]], Default("plain")]
_BASE64 = Format(
    "base64",
    lambda text: base64.b64decode("".join(text.split()), validate=True) is not None,
    "valid base64",
    "encode it, or set encoding to plain",
)


class _Pem(Mark):
    def faults(self, value: str) -> Iterator[Fault]:
        if value and "-----BEGIN " not in value:
            yield Fault((), "is not in PEM form", "give the text from -----BEGIN to the END line")


class _JsonWith(Mark):
    """Keys that the JSON in a string must have, and those of them that are UUIDs."""

    def __init__(self, *keys: str, uuids: tuple[str, ...] = ()) -> None:
        self.keys, self.uuids = (*uuids, *keys), uuids

    def faults(self, value: str) -> Iterator[Fault]:
        document = json.loads(value)
        if absent := [key for key in self.keys if not document.get(key)]:
            yield Fault((), f"lacks {', '.join(absent)} in its JSON", "give the whole credentials file")
        elif wrong := [key for key in self.uuids if not UUID.accepts(document[key])]:
            yield Fault((), f"has no UUID at {', '.join(wrong)} in its JSON", UUID.fix)


_PemText = Annotated[str, _Pem(), SECRET]


def _encoding_faults(data: Model, *fields: str) -> Iterator[Fault]:
    for field in fields if data.api_value("encoding") == "base64" else ():
        if (value := known(data.api_value(field))) and not _BASE64.accepts(value):
            yield Fault((field,), f"is not {_BASE64.what}", _BASE64.fix)


class OpaqueData(Model):
    payload: In[_Hidden]
    """Any text."""
    encoding: Opt[_Encoding] = None
    """`base64` has the payload decoded for workloads. Default: `plain`."""

    def rules(self) -> Iterator[Fault]:
        return _encoding_faults(self, "payload")


class UserpassData(Model):
    username: In[Annotated[_Hidden, Length(lo=1)]]
    """The user's name."""
    password: In[Annotated[_Hidden, Length(lo=1)]]
    """The password."""
    encoding: Opt[_Encoding] = None
    """How the values are encoded. Default: `plain`."""


class TlsData(Model):
    cert: In[_PemText]
    """The certificate, in PEM."""
    key: Opt[_PemText] = None
    """Its private key, in PEM."""
    chain: Opt[_PemText] = None
    """The intermediate certificates, in PEM."""


class KeypairData(Model):
    secret_key: In[_PemText]
    """The private key, in PEM."""
    public_key: Opt[_Hidden] = None
    """The public key."""
    passphrase: Opt[_Hidden] = None
    """What unlocks the private key."""


class AwsData(Model):
    access_key: In[Annotated[_Hidden, Pattern(r"^AKIA.*", "a long-term access key, which starts with AKIA")]]
    """The access key's id."""
    secret_key: In[_Hidden]
    """The secret access key."""
    role_arn: Opt[Annotated[_Hidden, Pattern(r"^arn:.*", "an ARN, which starts with arn:")]] = None
    """A role to assume."""
    external_id: Opt[_Hidden] = None
    """The external id that the role asks for."""


class EcrData(AwsData):
    repos: Opt[Annotated[Seq[str], Count(1, 20), SORTED, SECRET]] = None
    """The repositories that it pulls from."""


class AzureConnectorData(Model):
    url: In[Annotated[_Hidden, HTTPS_URI]]
    """The address of the connector's function app."""
    code: In[_Hidden]
    """The function's key."""


class NatsAccountData(Model):
    account_id: In[Annotated[_Hidden, Pattern(r"^A[A-Z0-9]{55}$")]]
    """The account's public key."""
    private_key: In[Annotated[_Hidden, Pattern(r"^SA[A-Z0-9]{56}$")]]
    """Its seed."""


_DATA = {
    "aws": AwsData,
    "azure-connector": AzureConnectorData,
    "azure-sdk": Annotated[
        str, JSON, _JsonWith("clientSecret", uuids=("subscriptionId", "tenantId", "clientId"))
    ],
    "dictionary": Annotated[Map[str], Keys(r"^[-._a-zA-Z0-9]+$", "letters, digits, '-', '.' and '_'")],
    "docker": Annotated[str, JSON, _JsonWith("auths")],
    "ecr": EcrData,
    "gcp": Annotated[str, JSON, _JsonWith("type", "project_id", "private_key", "client_email")],
    "keypair": KeypairData,
    "nats-account": NatsAccountData,
    "opaque": OpaqueData,
    "tls": TlsData,
    "userpass": UserpassData,
}
_Type: TypeAlias = Literal[
    "aws", "azure-connector", "azure-sdk", "dictionary", "docker", "ecr",
    "gcp", "keypair", "nats-account", "opaque", "tls", "userpass",
]  # fmt: skip
_Data: TypeAlias = (
    OpaqueData
    | UserpassData
    | TlsData
    | KeypairData
    | AwsData
    | AzureConnectorData
    | NatsAccountData
    | Mapping[str, Any]
    | str
)


class Secret(Resource):
    """A value that workloads read through an identity with the permission `reveal`."""

    kind = "secret"

    type: In[Annotated[Choice[_Type], IMMUTABLE]]
    """Decides the form of `data`."""
    data: In[Annotated[_Data, Variants("type", _DATA), SECRET]]
    """The type's `...Data`; a map of text for `dictionary`; JSON text for `docker`, `gcp` and `azure-sdk`."""
