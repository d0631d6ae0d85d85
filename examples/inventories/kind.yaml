apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
name: lab
nodes:
  - role: control-plane
    kubeadmConfigPatches:
      - |
        kind: InitConfiguration
        nodeRegistration:
          kubeletExtraArgs:
            node-labels: edge=true
  - role: worker
    labels:
      disk: ssd
  - role: worker
