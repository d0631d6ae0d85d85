apiVersion: cloud.google.com/v1
kind: ComputeClass
metadata:
  name: burst
spec:
  priorities:
    - machineType: n2-standard-16
      spot: true
  nodePoolAutoCreation:
    enabled: true
