# The real chart's values. The sandbox's node refuses to start the operator with these two URLs.
image: ghcr.io/controlplane-com/cpln-build/cpln-operator:v0.4.0
env:
  CONTROLLER_ENABLED: true
  CPLN_API_URL: https://api.cpln.io
  CPLN_WORKLOAD_STATUS_URL: wss://workload-status.cpln.io/register
  RECONCILE_INTERVAL_SECONDS: 30
  TLS_CERT_DIR: /cert
  TLS_CERT_NAME: tls.crt
  TLS_KEY_NAME: tls.key
  WEBHOOK_PORT: 9443
