# The real chart's values that have an effect here. As there, the CRDs come only when asked for.
crds:
  enabled: false
  keep: true
installCRDs: false
fullnameOverride: ""
replicaCount: 1
startupapicheck:
  enabled: true
