"""Components for a Kubernetes cluster. Each has a folder, and the modules beside the folders are shared."""
