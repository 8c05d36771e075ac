"""Secrets of every type. Nothing under `data` is ever shown."""

import base64
import binascii
import json
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, TypeAlias

from cpln_components.models.base import Model, Resource
from cpln_components.models.errors import Fault, warning
from cpln_components.models.formats import BASE64, JSON, UUID, Format
from cpln_components.models.hosts import HTTPS_URI
from cpln_components.models.marks import (
    IMMUTABLE,
    MAY_BE_EMPTY,
    SECRET,
    SORTED,
    Count,
    Default,
    Keys,
    Known,
    Mark,
    Pattern,
    Place,
    Variants,
)
from cpln_components.models.values import Choice, In, Map, Opt, Seq, known, pending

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
_Encodings: TypeAlias = Choice[Literal["plain", "base64"]]
_USELESS = "so it is refused or cannot be used"
_ECR_REPOSITORY = re.compile(
    r"[^./]*[0-9]{12}[^./]*\.dkr\.ecr\.(?P<region>[^./]+)\.amazonaws\.com(:[0-9]*)?(/.*)?", re.IGNORECASE
)
_ECR_REGIONS = Known(
    "ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-south-1", "ap-southeast-1", "ap-southeast-2",
    "ca-central-1", "eu-central-1", "eu-north-1", "eu-west-1", "eu-west-2", "eu-west-3", "sa-east-1",
    "us-east-1", "us-east-2", "us-west-1", "us-west-2",
)  # fmt: skip


def _has_checksum(key: str) -> bool:
    """Whether a NATS key's checksum is right. The key is base32, and ends in the CRC-16 of the rest."""
    raw = base64.b32decode(key + "=" * (-len(key) % 8))
    return binascii.crc_hqx(raw[:-2], 0) == int.from_bytes(raw[-2:], "little")


_NATS_KEY = Format("nats-key", _has_checksum, "a NATS key with a right checksum", "copy the key again")
_PEM = Format(
    "pem", lambda text: "-----BEGIN " in text, "in PEM form", "give the text from -----BEGIN to the END line"
)
_PemText = Annotated[str, _PEM.as_warning("secret-format", _USELESS), SECRET]


class _EcrRepository(Mark):
    def faults(self, value: str) -> Iterator[Fault]:
        if match := _ECR_REPOSITORY.fullmatch(value):
            yield from _ECR_REGIONS.faults(match["region"].lower())
        else:
            yield Fault((), "is not an ECR repository", "write ACCOUNT.dkr.ecr.REGION.amazonaws.com/NAME")


class _JsonWith(Mark):
    """Checks that the JSON in a string has these keys, and that those in `uuids` hold UUIDs."""

    def __init__(self, *keys: str, uuids: tuple[str, ...] = ()) -> None:
        self.keys, self.uuids = (*uuids, *keys), uuids

    def faults(self, value: str) -> Iterator[Fault]:
        if not JSON.accepts(value):
            return
        document = json.loads(value)
        if absent := [key for key in self.keys if not document.get(key)]:
            yield Fault((), f"lacks {', '.join(absent)} in its JSON", "give the whole credentials file")
        elif wrong := [key for key in self.uuids if not UUID.accepts(document[key])]:
            yield Fault((), f"has no UUID at {', '.join(wrong)} in its JSON", UUID.fix)


def _credentials_file(*keys: str, uuids: tuple[str, ...] = ()) -> Any:
    """The annotation for a secret whose data is a credentials file in JSON.

    Control Plane checks only that it is text, so a wrong file gets a warning.
    """
    has_keys = _JsonWith(*keys, uuids=uuids)
    return Annotated[
        str, JSON.as_warning("secret-format", _USELESS), has_keys.as_warning("secret-format", _USELESS)
    ]


def _default_encoding(at: Place) -> str | None:
    """The default encoding of an opaque secret: `plain`, or none if the payload is empty.

    An empty payload is accepted only with an explicit `plain`, so an export must not drop that as a default.
    """
    return None if at.parent.get("payload") == "" else "plain"


class OpaqueData(Model):
    payload: In[Annotated[_Hidden, MAY_BE_EMPTY]]
    """Any text that is not empty."""
    encoding: Opt[Annotated[_Encodings, Default(_default_encoding)]] = None
    """`base64` has the payload decoded for workloads. Default: `plain`."""

    def rules(self) -> Iterator[Fault]:
        payload = known(self.payload)
        if payload == "" and self.encoding == "plain":
            # Control Plane's validator refuses any empty payload, yet one of its templates has this form.
            yield warning(
                "empty-payload", ("payload",), "is empty, which Control Plane may refuse", "give a value"
            )
        elif payload == "" and not pending(self.encoding):
            yield Fault(("payload",), "is empty, which Control Plane refuses", "give a value")
        elif self.encoding == "base64" and payload and not BASE64.accepts(payload):
            yield Fault(("payload",), f"is not {BASE64.what}", f"{BASE64.fix}, or set encoding to plain")


class UserpassData(Model):
    username: In[_Hidden]
    """The user's name."""
    password: In[_Hidden]
    """The password."""
    encoding: Opt[Annotated[_Encodings, Default("plain")]] = None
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
    repos: Opt[Annotated[Seq[Annotated[str, _EcrRepository()]], Count(1, 20), SORTED, SECRET]] = None
    """The repositories that it pulls from."""


class AzureConnectorData(Model):
    url: In[Annotated[_Hidden, HTTPS_URI]]
    """The address of the connector's function app."""
    code: In[_Hidden]
    """The function's key."""


class NatsAccountData(Model):
    account_id: In[Annotated[_Hidden, Pattern(r"^A[A-Z0-9]{55}$"), _NATS_KEY]]
    """The account's public key."""
    private_key: In[Annotated[_Hidden, Pattern(r"^SA[A-Z0-9]{56}$"), _NATS_KEY]]
    """The account's seed, which is its private key."""


_DATA = {
    "aws": AwsData,
    "azure-connector": AzureConnectorData,
    "azure-sdk": _credentials_file("clientSecret", uuids=("subscriptionId", "tenantId", "clientId")),
    "dictionary": Annotated[
        Map[Annotated[str, MAY_BE_EMPTY]], Keys(r"^[-._a-zA-Z0-9]+$", "letters, digits, '-', '.' and '_'")
    ],
    "docker": _credentials_file("auths"),
    "ecr": EcrData,
    "gcp": _credentials_file("type", "project_id", "private_key", "client_email"),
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
