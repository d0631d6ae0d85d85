# One Talos machine. The keys are made up.
version: v1alpha1
machine:
  type: controlplane
  token: made-up-machine-token
  nodeLabels:
    radio: zigbee
  ca:
    crt: made-up-certificate
    key: made-up-ca-key
  kubelet:
    extraConfig:
      maxPods: 150
cluster:
  clusterName: attic
  secret: made-up-cluster-secret
  allowSchedulingOnControlPlanes: true
  token: made-up-join-token
  apiServer:
    admissionControl:
      - name: PodSecurity
        configuration:
          defaults:
            enforce: baseline
          exemptions:
            namespaces: [kube-system]
---
apiVersion: v1alpha1
kind: HostnameConfig
hostname: wren
---
apiVersion: v1alpha1
kind: DiscoveryIdentityConfig
clusterSecret: made-up-discovery-secret
