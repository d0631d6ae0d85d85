apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: till
  namespace: argocd
spec:
  goTemplate: true
  generators:
    - clusters:
        selector:
          matchLabels: {till: "yes"}
  template:
    metadata:
      name: "till-{{ .name }}"
    spec:
      project: default
      source:
        repoURL: https://git.example/acme/fleet.git
        path: apps/till
      destination:
        server: "{{ .server }}"
        namespace: shop
