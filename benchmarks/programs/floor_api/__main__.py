"""The floor of the api route: one bare dynamic resource for each object."""

import os

import bodies
import pulumi
from provider import Provider
from wrapping import options


class Resource(pulumi.dynamic.Resource):
    """A bare dynamic resource. It is a subclass because Pulumi names the type after one."""


org, provider = f"/org/{os.environ['CPLN_ORG']}", Provider()
shop = Resource(provider, "shop", {"collection": f"{org}/gvc", "body": bodies.GVC}, options("shop"))
for number in range(int(os.environ["BENCH_WORKLOADS"])):
    body = bodies.workload(number)
    props = {"collection": f"{org}/gvc/shop/workload", "body": body}
    Resource(provider, body["name"], props, options(body["name"], shop))
