version: 1
pools:
  - name: general
    count: 3
    allocatable: {cpu: 8, memory: 32Gi}
