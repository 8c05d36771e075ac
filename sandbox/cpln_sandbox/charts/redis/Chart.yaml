apiVersion: v2
name: redis
version: 3.5.1
description: The sandbox's stand-in for the catalog's redis template. Its workloads are not meant to run.
