apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: shop-worker-a
  namespace: openshift-machine-api
spec:
  replicas: 2
  template:
    spec:
      metadata:
        labels:
          tier: apps
      providerSpec:
        value:
          kind: AWSMachineProviderConfig
          instanceType: m6i.xlarge
          placement: {region: eu-west-1, availabilityZone: eu-west-1a}
---
apiVersion: autoscaling.openshift.io/v1beta1
kind: MachineAutoscaler
metadata:
  name: shop-worker-a
  namespace: openshift-machine-api
spec:
  minReplicas: 1
  maxReplicas: 6
  scaleTargetRef: {kind: MachineSet, name: shop-worker-a}
