clusterName: attic
talosVersion: v1.11.0
endpoint: https://attic.example:6443
worker:
  nodeLabels:
    disk: ssd
nodes:
  - hostname: wren
    ipAddress: 192.0.2.10
    controlPlane: true
  - hostname: finch
    ipAddress: 192.0.2.11
    controlPlane: false
  - hostname: robin
    ipAddress: 192.0.2.12
    controlPlane: false
    nodeLabels:
      gpu: intel
    patches:
      - |-
        machine:
          nodeTaints:
            dedicated: video:NoSchedule
