"""The operator route: an object becomes a custom resource, or for a secret a native Secret."""
