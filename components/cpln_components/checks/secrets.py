"""Whether a workload gets the secrets that it names."""

from collections.abc import Iterator, Mapping
from functools import cache

from cpln_components.checks.definition import check, resting_on
from cpln_components.checks.fields import Field, items_of
from cpln_components.checks.inventory import Neighbours
from cpln_components.checks.links import secret_in, secrets_named_by
from cpln_components.checks.views import ObjectView
from cpln_components.checks.workload_fields import containers_of, variables_of
from cpln_components.models.errors import Fault
from cpln_components.models.kinds import KINDS
from cpln_components.models.links import Link
from cpln_components.models.relations import pull_secret_faults
from cpln_components.models.shapes import fields_of

_SECRET_LINK = r"cpln://secret/[a-z]"
_DNS_SECRET_TYPES = {"route53": "aws", "cloudDns": "gcp", "azureDns": "azure-sdk", "cloudflare": "opaque"}


def secrets_needed(workload: ObjectView, others: Neighbours) -> dict[Link, Field]:
    """The secrets that a workload uses or inherits from its GVC, each with the first field that does."""
    needed: dict[Link, Field] = {}
    for use in secrets_named_by(workload):
        needed.setdefault(use.secret, use.place)
    for container in containers_of(workload):
        if container["inheritEnv"].flag():
            gvc = others.gvc_of(workload.link)
            own = {variable["name"].text() for variable in items_of(container["env"])}
            for variable in gvc["spec"]["env"]:
                inherited, name = secret_in(gvc, variable["value"]), variable["name"].text()
                if inherited and name and not own & {None, name}:
                    needed.setdefault(inherited.secret, container["inheritEnv"])
    return needed


@check("secret-without-identity", "workload")
def secret_without_identity(workload: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A workload that uses a secret and has no identity."""
    if workload["spec"]["identityLink"].missing and (needed := secrets_needed(workload, others)):
        secret, place = next(iter(needed.items()))
        cause = (
            f"needs secret {secret.name!r}, but the workload has no identity, so it stalls without logs or "
            "gets an empty value"
        )
        yield Fault(
            place.path, cause, "give it an identityLink, and a policy that grants that identity reveal"
        )


@check("secret-not-revealed", "workload")
def secret_not_revealed(workload: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A declared identity that no declared policy lets reveal a secret that its workload uses.

    An identity that no declared policy names, with a secret that is declared elsewhere, is taken to get its
    grant there too.
    """
    identity = workload.link_in(workload["spec"]["identityLink"])
    if identity is None or not others.is_declared(identity):
        return
    for secret, place in secrets_needed(workload, others).items():
        granted_here = others.is_declared(secret) or others.grants.binds(identity)
        if granted_here and not others.grants.may_reveal(identity, secret.name):
            cause = (
                f"no declared policy lets identity {identity.name!r} reveal secret {secret.name!r}, so the "
                "workload stalls without logs or gets an empty value"
            )
            yield Fault(place.path, cause, "check the secret's name, and grant the identity reveal on it")


@cache
def _fixed_keys(secret_type: str | None) -> tuple[str, ...]:
    """The keys of this type of secret. Empty if the user chooses them, or its data is one text."""
    data = fields_of(KINDS["secret"].model).by_api["data"].shape.beside({"type": secret_type})
    return tuple(fields_of(data.model).by_api) if data.form == "model" else ()


@check("secret-key", "workload", "gvc")
def secret_key(user: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A key that the secret's type does not have, such as `.pass` of a `userpass` secret."""
    for place, link, key in secrets_named_by(user):
        secret_type = others.find(link)["type"].text() if key else None
        if secret_type and (keys := _fixed_keys(secret_type)) and key not in keys:
            cause = f"names the key {key!r}, which no {secret_type} secret has, so the workload gets no value"
            yield Fault(place.path, cause, f"use one of {', '.join(k for k in keys if k != 'encoding')}")


@check("dictionary-key", "workload", "gvc")
def dictionary_key(user: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A key that a declared dictionary lacks. In Python this is an error."""
    for place, link, key in secrets_named_by(user):
        if key and others.is_declared(link) and (secret := others.find(link))["type"].text() == "dictionary":
            data = secret["data"].value
            if isinstance(data, Mapping) and key not in data:
                cause = f"names the key {key!r}, which secret {link.name!r} lacks"
                yield Fault(place.path, cause, f"use one of {', '.join(data)}")


@check("undecoded-secret", "workload", "gvc")
def undecoded_secret(user: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A variable that takes a declared base64 secret whole, and not by its `.payload`."""
    for variable in variables_of(user):
        use = secret_in(user, variable["value"])
        if use and not use.key and others.is_declared(use.secret):
            secret = others.find(use.secret)
            if secret["type"].text() == "opaque" and secret["data"]["encoding"].text() == "base64":
                cause = f"takes secret {secret.name!r} whole, so the workload gets it still in base64"
                yield Fault(use.place.path, cause, f"write cpln://secret/{secret.name}.payload")


@check("literal-secret-link", "workload", "secret")
def literal_secret_link(holder: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """A secret link in a command, in arguments or in another secret. Only a variable's value is resolved."""
    data = holder["data"]
    places = [data[key] for key in data.value] if isinstance(data.value, Mapping) else []
    for container in containers_of(holder):
        places += [container["command"], *container["args"]]
    for place in places:
        if isinstance(place.value, str) and place.matches(rf"(?m)^[^#\n]*{_SECRET_LINK}"):
            cause = "has a secret link, which is resolved only in a variable, so the workload reads the link"
            yield Fault(place.path, cause, "put the link in a variable, and have the program read that")


@check("pull-secret-type", "gvc", refused=True)
def pull_secret_type(gvc: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A pull secret that is not of type `docker`, `ecr` or `gcp`."""
    for place in gvc["spec"]["pullSecretLinks"]:
        if link := gvc.link_in(place):
            secret = others.find(link)
            yield from resting_on(secret, pull_secret_faults(place.path, link, secret["type"].text()))


@check("generator-secret-type", "certificategenerator")
def generator_secret_type(generator: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A certificate generator's secret that is not of the type that its place needs."""
    acme = generator["spec"]["acme"]
    needed = [(acme["challenge"]["dns01"][name], kind) for name, kind in _DNS_SECRET_TYPES.items()]
    for holder, wanted in (*needed, (acme["externalAccountBinding"], "opaque")):
        secret = others.find(generator.link_in(holder["secretLink"]))
        if secret["type"].text() not in (None, wanted):
            cause = f"secret {secret.name!r} is of the wrong type, so no certificate is issued"
            yield Fault(holder["secretLink"].path, cause, f"link to a secret of type {wanted}")
