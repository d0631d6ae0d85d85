version: 1
pools:
  - name: counter
    count: 2
    allocatable: {cpu: 2, memory: 4Gi}
