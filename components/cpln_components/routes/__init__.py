"""The routes by which objects reach an org. Each turns one model into one Pulumi resource."""
