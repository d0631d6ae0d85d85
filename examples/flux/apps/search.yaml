apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
spec:
  replicas: ${SEARCH_REPLICAS}
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      nodeSelector:
        pool: ${SEARCH_POOL}
      containers:
        - name: search
          image: example.com/search:1.0
          resources:
            requests: {cpu: 500m, memory: 32Gi}
