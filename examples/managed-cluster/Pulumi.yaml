name: managed-cluster
description: A managed Kubernetes cluster with the operator in it
runtime: python
