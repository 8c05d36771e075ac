image: ghcr.io/acme/notes:1.0
replicas: 1
greeting: hello
interval: 5m
labels: {}
auth:
  password: change-me-notes
  licenceSecretName: ""
storage:
  enabled: true
  keep: false
gvc:
  name: ""
# debug: true
