apiVersion: apps/v1
kind: Deployment
metadata:
  name: till
spec:
  replicas: 1
  selector:
    matchLabels: {app: till}
  template:
    metadata:
      labels: {app: till}
    spec:
      containers:
        - name: till
          image: example.com/till:1.0
          resources:
            requests: {cpu: 500m, memory: 6Gi} # The planted fault: too much for the store.
