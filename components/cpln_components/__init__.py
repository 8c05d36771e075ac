"""Control Plane as code, for Pulumi."""
