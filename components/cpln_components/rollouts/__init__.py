"""How far a workload's new version has come, and why it or a job's run failed. It imports no Pulumi."""
