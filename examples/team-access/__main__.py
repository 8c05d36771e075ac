"""Adds a team's parts to the platform's objects. These go through the API, so this stack has a token."""

import pulumi

from cpln_components import (
    Domain,
    DomainRoute,
    Group,
    GroupMember,
    Gvc,
    Org,
    Policy,
    PolicyBinding,
    Route,
    ServiceAccount,
    Workload,
)

team = pulumi.get_stack()
org = Org.api(pulumi.Config().require("org"))
robot = ServiceAccount(f"{team}-robot", org=org)
service = Workload.existing(team, gvc=Gvc.existing("apps", org=org))

GroupMember("robot", group=Group.existing("developers", org=org), member=robot)
PolicyBinding("robot", policy=Policy.existing("view-workloads", org=org), grants={"view": [robot]})
DomainRoute(
    "service",
    domain=Domain.existing("apps.example.com", org=org),
    routes={f"/{team}/": Route(service, replace_prefix="/")},
)
