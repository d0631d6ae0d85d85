apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: apps
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "1"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "4"
spec:
  clusterName: shop
  template:
    metadata:
      labels:
        node-role.kubernetes.io/apps: ""
        owner: shop # stays on the Machine
    spec:
      bootstrap:
        configRef: {kind: KubeadmConfigTemplate, name: apps}
      infrastructureRef: {kind: AWSMachineTemplate, name: apps}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: apps
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
            node-labels: disk=ssd
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: apps
spec:
  template:
    spec:
      instanceType: m5.xlarge
