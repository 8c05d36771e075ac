image: postgres:18
resources: {maxCpu: 500m, maxMemory: 256Mi, minCpu: 200m, minMemory: 128Mi}
config: {credentialsSecretName: my-postgres-credentials}
volumeset: {capacity: 10}
