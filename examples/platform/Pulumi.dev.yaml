# A platform exists once in an org, so each stack has an org and a cluster of its own.
config:
  org: acme
