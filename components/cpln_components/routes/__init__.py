"""How objects reach an org: one model in, one Pulumi resource out."""
