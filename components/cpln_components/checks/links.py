"""The fields in which one object names others."""

from collections.abc import Iterator
from typing import NamedTuple

from cpln_components.checks.fields import Field
from cpln_components.checks.views import ObjectView
from cpln_components.checks.workload_fields import containers_of, variables_of, volumes_of
from cpln_components.models.links import Link


class SecretUse(NamedTuple):
    place: Field
    secret: Link
    key: str
    """The `KEY` of `cpln://secret/NAME.KEY`. Empty if the whole secret is used."""


def secret_in(holder: ObjectView, place: Field) -> SecretUse | None:
    text = place.text() or ""
    link = holder.link_in(place) if text.startswith("cpln://secret/") else None
    return SecretUse(place, link, text.partition(".")[2]) if link else None


def secrets_named_by(user: ObjectView) -> Iterator[SecretUse]:
    """The secrets that a workload or GVC uses in its variables, its mounts and `envFrom`."""
    places = [variable["value"] for variable in variables_of(user)]
    places += [volume["uri"] for volume in (*volumes_of(user), *user["spec"]["sidecar"]["envoy"]["volumes"])]
    yield from filter(None, (secret_in(user, place) for place in places))
    for container in containers_of(user):
        for source in container["envFrom"]:
            if name := source["secretRef"]["name"].text():
                yield SecretUse(source["secretRef"]["name"], Link("secret", name), "")


def routes_of(domain: ObjectView) -> Iterator[Field]:
    """A domain's routes and their canaries, each of which has a `workloadLink` and may have a `port`."""
    for port in domain["spec"]["ports"]:
        for route in port["routes"]:
            yield route
            yield from route["canaries"]
