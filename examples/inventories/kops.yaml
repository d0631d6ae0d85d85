apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: apps
  labels:
    kops.k8s.io/cluster: shop.example
spec:
  role: Node
  machineType: m5.large
  minSize: 2
  maxSize: 3
  subnets: [eu-west-1a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: batch
  labels:
    kops.k8s.io/cluster: shop.example
spec:
  role: Node
  machineType: m6g.xlarge
  minSize: 0
  maxSize: 5
  subnets: [eu-west-1a]
  nodeLabels:
    pool: batch
  taints:
    - dedicated=batch:NoSchedule
