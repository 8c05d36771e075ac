"""The dynamic providers that call the Control Plane API.

Pulumi pickles a provider into state by its module and class name, so those, and the names of the
properties that each stores, must open every older state.
"""
