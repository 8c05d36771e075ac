"""Puts each object in an empty component for the subject `wrapped`, to show what a component itself costs."""

import os

import pulumi


def options(name: str, *after: pulumi.Resource) -> pulumi.ResourceOptions:
    wrapped = os.environ["BENCH_SUBJECT"] == "wrapped"
    parent = pulumi.ComponentResource("bench:index:Object", name) if wrapped else None
    return pulumi.ResourceOptions(parent=parent, depends_on=list(after))
