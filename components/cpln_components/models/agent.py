"""Agents: tunnels from workloads into a private network."""

from pydantic import Field

from cpln_components.models.base import Resource, Status

__all__ = ["Agent", "AgentBootstrapConfig", "AgentStatus"]


class Agent(Resource):
    """Registers an agent. It has no settings: the machine that runs it is given the bootstrap config."""

    kind = "agent"


class AgentBootstrapConfig(Status):
    """What an agent starts with. Only the reply to its creation holds a usable one."""

    registration_token: str | None = Field(default=None, repr=False)
    """Lets the agent join the org. A secret."""
    agent_id: str | None = None
    agent_link: str | None = None
    hub_endpoint: str | None = None
    """Where the agent connects."""
    protocol_version: str | None = None


class AgentStatus(Status):
    bootstrap_config: AgentBootstrapConfig | None = None
    protocol_version: str | None = None
    """`v1` or `v2`."""
