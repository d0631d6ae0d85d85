apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: flux-system
data:
  SEARCH_REPLICAS: "2"
  SEARCH_POOL: high-mem # The planted fault: the pool's label is `highmem`.
