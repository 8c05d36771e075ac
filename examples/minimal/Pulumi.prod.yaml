# A token that may write policies can grant itself all of its org, so no other stack may share this one.
config:
  org: acme-prod
  replicas: 2
