"""Components for a Kubernetes cluster."""
