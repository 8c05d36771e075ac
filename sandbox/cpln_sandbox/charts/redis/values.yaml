redis: &server
  image: redis:8
  replicas: 3
  resources: {cpu: 200m, memory: 256Mi}
  auth:
    fromSecret: {enabled: false, name: example-redis-auth-password, passwordKey: password}
  persistence:
    enabled: false
    volumes: {data: {initialCapacity: 10}}
sentinel: *server
