"""Tells how far a workload's rollout has come, and why it or a job's run failed. Imports no Pulumi."""
