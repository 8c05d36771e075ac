apiVersion: v2
name: postgres
version: 3.4.1
description: The sandbox's stand-in for the catalog's postgres template. Its workloads are not meant to run.
