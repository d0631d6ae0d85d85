nodes: nodes.yaml
render: true
