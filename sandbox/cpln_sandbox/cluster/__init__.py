"""The cluster: real Kubernetes servers, with stand-ins for the node and for cert-manager."""
