"""A Helm repository, and small charts with the shape and the traps of the real ones."""
