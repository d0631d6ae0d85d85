clusters:
  hub:
    nodes: nodes/hub.yaml
    paths: ["argocd/**"]
    labels: {till: "yes"}
  store:
    nodes: nodes/store.yaml
    destinations: ["https://store.example:6443"]
    labels: {till: "yes"}
