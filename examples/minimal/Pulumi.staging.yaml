config:
  org: acme
