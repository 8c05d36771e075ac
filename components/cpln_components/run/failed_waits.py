"""A failed wait fails one step, and so stops only what depends on it if Pulumi is told to go on."""

from collections.abc import Awaitable
from typing import Any

import pulumi

from cpln_components.engine.outputs import value_of
from cpln_components.engine.resources import ResourceWithWait
from cpln_components.errors import CplnError
from cpln_components.models.values import UNKNOWN
from cpln_components.providers.guards import FailureProvider
from cpln_components.run.access import Access
from cpln_components.run.run import current


async def failing_as_a_step(
    wait: Awaitable[Any], resource: ResourceWithWait, parent: pulumi.Resource, access: Access
) -> Any:
    """The result of a wait for `resource`, or `UNKNOWN` once the engine has heard of its failure.

    An error in the program would end it at once, and abandon the work of every other resource.
    """
    try:
        return await wait
    except CplnError as error:
        if error is current().failures or not current().applying:
            raise
        # The error also fails the program's end, since --target would skip the step.
        current().failures.add(error)
        name, options = resource.pulumi_resource_name, pulumi.ResourceOptions(parent=parent)
        resource.failure = access.resource(FailureProvider, "Failure", name, {"message": str(error)}, options)
        await value_of(resource.failure.urn)
        if name in current().failed_steps:  # The engine has shown it, and goes on.
            current().failures.discard(error)
        return UNKNOWN
