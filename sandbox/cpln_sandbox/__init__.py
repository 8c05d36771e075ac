"""A local sandbox for Control Plane stacks."""
