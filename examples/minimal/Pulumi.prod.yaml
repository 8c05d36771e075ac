config:
  org: acme
  replicas: 2
