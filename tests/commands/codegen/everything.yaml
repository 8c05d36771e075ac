# One object of every kind, linked to each other.
kind: location
name: basement
provider: byok
spec: {enabled: true}
---
kind: serviceaccount
name: ci
---
kind: group
name: deployers
memberLinks: [//serviceaccount/ci, //user/ada@example.com]
identityMatcher: {expression: "contains(groups, 'ops')", language: jmespath}
---
kind: agent
name: office
tags: {floor: 3}
---
kind: auditctx
name: billing
---
kind: secret
name: db
type: dictionary
data: {password: hunter2, port: "5432"}
---
kind: secret
name: start
type: opaque
data: {payload: "#!/bin/sh\necho hunter2\n", encoding: plain}
---
kind: secret
name: hub
type: docker
data: '{"auths": {"ghcr.io": {"username": "acme", "password": "hunter2"}}}'
---
kind: secret
name: login
type: userpass
data: {username: ada, password: hunter2}
---
kind: cloudaccount
name: aws
provider: aws
data: {roleArn: "arn:aws:iam::123456789012:role/cpln"}
---
kind: mk8s
name: edge
spec:
  version: 1.34.2
  provider: {generic: {location: aws-eu-central-1, nodePools: [{name: general}]}}
  addOns: {dashboard: {}, metrics: {}, byok: {location: //location/basement}}
---
kind: ipset
name: front
spec:
  link: //gvc/shop
  locations: [{name: //location/aws-eu-central-1, retentionPolicy: keep}]
---
kind: gvc
name: shop
spec:
  staticPlacement: {locationLinks: [//location/aws-eu-central-1, //location/gcp-us-east1]}
  pullSecretLinks: [//secret/hub]
  env: [{name: REGION, value: eu}]
---
kind: identity
name: api
gvc: shop
aws: {cloudAccountLink: //cloudaccount/aws, policyRefs: ["aws::ReadOnlyAccess"]}
---
kind: volumeset
name: data
gvc: shop
spec: {initialCapacity: 20, performanceClass: general-purpose-ssd, snapshots: {schedule: "0 3 * * *"}}
---
kind: policy
name: api-secrets
targetKind: secret
targetLinks: [//secret/db, //secret/start]
bindings: [{permissions: [reveal, use], principalLinks: [//gvc/shop/identity/api, //group/deployers]}]
---
kind: workload
name: api
gvc: shop
description: "The shop's \"API\""
spec:
  type: standard
  identityLink: //identity/api
  containers:
    - name: api
      image: shop/api:1.4
      ports: [{number: 8080, protocol: http}]
      env: [{name: PASSWORD, value: "cpln://secret/db.password"}, {name: DEBUG, value: "off"}]
      readinessProbe: {httpGet: {path: /health, port: 8080}}
  defaultOptions: {autoscaling: {minScale: 2, maxScale: 4}}
  firewallConfig:
    external: {inboundAllowCIDR: [0.0.0.0/0], outboundAllowHostname: [api.example.com]}
    internal: {inboundAllowType: workload-list, inboundAllowWorkload: [//gvc/shop/workload/store]}
---
kind: workload
name: store
gvc: shop
spec:
  type: stateful
  containers:
    - name: postgres
      image: postgres:17
      volumes: [{path: /var/lib/postgresql, uri: "cpln://volumeset/data"}]
---
kind: workload
name: report
gvc: shop
spec:
  type: cron
  job: {schedule: "0 4 * * *"}
  containers: [{name: report, image: "shop/report:2"}]
---
kind: domain
name: example.com
spec:
  ports:
    - routes:
        - {prefix: /api, replacePrefix: /, workloadLink: //gvc/shop/workload/api}
        - {prefix: /, workloadLink: //gvc/shop/workload/api}
---
kind: org
name: acme
spec:
  logging:
    elastic:
      generic: {host: es.example.com, index: logs, type: doc, credentials: //secret/login, password: hunter2}
---
kind: certificategenerator
name: issuer
spec:
  provider: acme
  acme: {server: "https://acme.example.com/directory", challenge: {http01: {}}}
