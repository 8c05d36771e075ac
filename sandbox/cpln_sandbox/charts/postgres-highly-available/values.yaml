replicas: 3
config: {credentialsSecretName: my-postgres-ha-credentials}
volumeset: {capacity: 10}
proxy: {enabled: true}
