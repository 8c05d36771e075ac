config:
  platform:settings:
    org: acme-dev
    locations: [aws-eu-central-1]
