# Workloads of the kinds and with the fields that charts tend to have.
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway, labels: {app.kubernetes.io/name: gateway}}
spec:
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app.kubernetes.io/name: gateway}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gateway}
      annotations: {prometheus.io/port: "9090"}
    spec:
      serviceAccountName: gateway
      securityContext: {runAsNonRoot: true, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      nodeSelector: {kubernetes.io/os: linux}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector: {matchLabels: {app.kubernetes.io/name: gateway}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app.kubernetes.io/name: gateway}}
      containers:
        - name: gateway
          image: registry.example/gateway:1
          ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: TOKEN, valueFrom: {secretKeyRef: {name: gateway, key: token}}}
            - {name: GOMAXPROCS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          envFrom: [{configMapRef: {name: gateway}}]
          resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 256Mi}}
          readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 5}
          livenessProbe: {tcpSocket: {port: 8080}}
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: config, mountPath: /etc/gateway}, {name: tmp, mountPath: /tmp}]
      volumes:
        - {name: config, configMap: {name: gateway, items: [{key: config, path: config.yaml}]}}
        - {name: tmp, emptyDir: {sizeLimit: 1Gi}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  serviceName: store
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec:
      terminationGracePeriodSeconds: 60
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}]
      initContainers:
        - name: permissions
          image: registry.example/shell:1
          securityContext: {runAsUser: 0}
          volumeMounts: [{name: data, mountPath: /data}]
        - name: exporter
          image: registry.example/exporter:1
          restartPolicy: Always
          startupProbe: {grpc: {port: 9000}}
      containers:
        - name: store
          image: registry.example/store:1
          resources: {requests: {cpu: 1, memory: 2Gi}, limits: {cpu: 2, memory: 2Gi}}
          volumeMounts: [{name: data, mountPath: /data, subPath: store}, {name: keys, mountPath: /keys}]
      volumes:
        - name: keys
          projected:
            sources:
              - secret: {name: store}
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      hostPID: true
      dnsPolicy: ClusterFirstWithHostNet
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}, {key: dedicated, value: agent, effect: NoExecute}]
      containers:
        - name: agent
          image: registry.example/agent:1
          ports: [{containerPort: 9100, hostPort: 9100}]
          securityContext: {privileged: true}
          volumeMounts: [{name: root, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}]
      volumes: [{name: root, hostPath: {path: /, type: Directory}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 2
  completions: 1
  completionMode: Indexed
  podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [2]}}]}
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: "registry.example/migrate:1", volumeMounts: [{name: work, mountPath: /work}]}]
      volumes:
        - name: work
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: "0 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          containers: [{name: backup, image: "registry.example/backup:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: connection-test}
spec:
  restartPolicy: Never
  dnsConfig: {searches: [svc.example], options: [{name: ndots, value: "2"}]}
  hostAliases: [{ip: 192.0.2.1, hostnames: [store.example]}]
  containers: [{name: test, image: "registry.example/shell:1", command: [wget, gateway]}]
