"""The shipped stacks: their settings, the platform and the example application."""
