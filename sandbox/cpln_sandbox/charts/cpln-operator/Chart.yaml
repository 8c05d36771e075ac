apiVersion: v2
name: cpln-operator
version: 0.5.0
description: The sandbox's stand-in for the Control Plane operator's chart
