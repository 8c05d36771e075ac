apiVersion: v2
name: cert-manager
version: v1.16.3
appVersion: v1.16.3
description: The sandbox's stand-in for cert-manager's chart
