apiVersion: v2
name: postgres-highly-available
version: 2.5.1
description: The sandbox's stand-in for the catalog's postgres-highly-available template. Its workloads are not meant to run.
