"""Container images: what goes into one, and how it is built, copied and removed. It imports no Pulumi."""
