# The local sandbox has one org, whatever yours is called.
config:
  org: acme
  buildStage: source  # see app/Dockerfile
