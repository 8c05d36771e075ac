"""What a route takes, and what it gives back."""

from typing import Any

import pulumi

from cpln_components.engine.outputs import output_of
from cpln_components.lifecycle.decisions import is_protected
from cpln_components.models.values import Json
from cpln_components.run.declaration import Declaration
from cpln_components.run.previous import PreviousObject
from cpln_components.run.registry import Prerequisites, Registration
from cpln_components.run.resource_options import passed_on


class OrgRoute:
    """A way for objects to reach Control Plane."""

    def place(self, declaration: Declaration, parent: pulumi.Resource, needs: Prerequisites) -> Registration:
        """Registers the resource that writes an object, as the child of the object's component."""
        raise NotImplementedError

    async def others_in_gvc(self, gvc: PreviousObject) -> list[Json]:
        """The objects in a GVC that the route knows of without a token."""
        return []

    async def stop_keeping(self, derived: PreviousObject) -> None:
        """Lets the removal of a kept identity or policy delete it, if its provider cannot decide that."""


def child_options(
    declaration: Declaration,
    parent: pulumi.Resource,
    needs: Prerequisites,
    *also_after: pulumi.Resource,
    body_at: str | None,
    **more: Any,
) -> pulumi.ResourceOptions:
    """The options of the resource that writes an object. `body_at` is the input that holds its fields."""
    known = [*needs.resources, *also_after]

    async def with_the_rest() -> list[pulumi.Resource]:
        found = [*known, *(await declaration.resolved).resources, *(needs.later() if needs.later else ())]
        return [*found, *await needs.gate(found)] if needs.gate else found

    is_known = not (declaration.has_outputs or needs.later or needs.gate)

    own = pulumi.ResourceOptions(
        parent=parent,
        depends_on=known if is_known else output_of(with_the_rest()),
        protect=is_protected(declaration.desired(declaration.given)) or None,
        **more,
    )
    return pulumi.ResourceOptions.merge(own, passed_on(declaration, body_at))
