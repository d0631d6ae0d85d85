//! One object for each sort of pod in the built-in table, with the same faults planted in each.

use crate::gitops_support::*;

pub const SPARK: &str = "sparkoperator.k8s.io/v1beta2";
pub const APACHE_SPARK: &str = "spark.apache.org/v1";
pub const FLINK: &str = "flink.apache.org/v1beta1";
pub const LWS: &str = "leaderworkerset.x-k8s.io/v1";
pub const KUBEFLOW: &str = "kubeflow.org/v1";
pub const TRAINER: &str = "trainer.kubeflow.org/v1alpha1";
pub const VOLCANO: &str = "batch.volcano.sh/v1alpha1";
pub const TEKTON: &str = "tekton.dev/v1";
pub const ROOK: &str = "ceph.rook.io/v1";
pub const KUBEVIRT: &str = "kubevirt.io/v1";
pub const RUNNERS: &str = "actions.github.com/v1alpha1";
pub const OLD_RUNNERS: &str = "actions.summerwind.dev/v1alpha1";
pub const METRICS: &str = "operator.victoriametrics.com/v1beta1";
pub const LOGS: &str = "operator.victoriametrics.com/v1";
pub const PXC: &str = "pxc.percona.com/v1";
pub const MONGO: &str = "psmdb.percona.com/v1";
pub const MYSQL: &str = "ps.percona.com/v1";
pub const CRUNCHY: &str = "postgres-operator.crunchydata.com/v1beta1";
pub const ENVOY: &str = "gateway.envoyproxy.io/v1alpha1";

/// `PLACE` is an `affinity`, `NODES` the `nodeAffinity` in one, `SIZE` a `resources`, and `POD` a template with both.
#[rustfmt::skip]
const PROVED: &[(&str, &str, &str)] = &[
    (SPARK, "SparkApplication", "driver: {PLACE, cores: CORES}"),
    (SPARK, "SparkApplication", "executor: {template: {spec: {PLACE}}, coreRequest: 'CORES'}"),
    (SPARK, "ScheduledSparkApplication", "template: {executor: {PLACE, cores: CORES}}"),
    (APACHE_SPARK, "SparkApplication", "{driverSpec: {podTemplateSpec: {spec: {PLACE}}}, sparkConf: {spark.driver.cores: 'CORES'}}"),
    (APACHE_SPARK, "SparkApplication", "{executorSpec: {podTemplateSpec: {spec: {PLACE}}}, sparkConf: {spark.executor.cores: 'CORES'}}"),
    (APACHE_SPARK, "SparkCluster", "masterSpec: {statefulSetSpec: {template: POD}}"),
    (APACHE_SPARK, "SparkCluster", "workerSpec: {statefulSetSpec: {template: POD}}"),
    (FLINK, "FlinkDeployment", "jobManager: {podTemplate: {spec: {PLACE}}, resource: {cpu: CORES}}"),
    (FLINK, "FlinkDeployment", "taskManager: {replicas: 1, podTemplate: {spec: {PLACE}}, SIZE}"),
    (LWS, "LeaderWorkerSet", "leaderWorkerTemplate: {workerTemplate: POD}"),
    (LWS, "LeaderWorkerSet", "leaderWorkerTemplate: {size: 2, leaderTemplate: POD, workerTemplate: {}}"),
    (LWS, "LeaderWorkerSet", "leaderWorkerTemplate: {size: 2, leaderTemplate: {}, workerTemplate: POD}"),
    ("jobset.x-k8s.io/v1alpha2", "JobSet", "replicatedJobs: [{template: {spec: {template: POD}}}]"),
    (KUBEFLOW, "PyTorchJob", "pytorchReplicaSpecs: {Worker: {template: POD}}"),
    (KUBEFLOW, "TFJob", "tfReplicaSpecs: {PS: {template: POD}}"),
    (KUBEFLOW, "XGBoostJob", "xgbReplicaSpecs: {Master: {template: POD}}"),
    (KUBEFLOW, "PaddleJob", "paddleReplicaSpecs: {Worker: {template: POD}}"),
    (KUBEFLOW, "JAXJob", "jaxReplicaSpecs: {Worker: {template: POD}}"),
    ("kubeflow.org/v2beta1", "MPIJob", "mpiReplicaSpecs: {Launcher: {template: POD}}"),
    (VOLCANO, "Job", "tasks: [{replicas: 1, template: POD}]"),
    (VOLCANO, "CronJob", "jobTemplate: {spec: {schedulerName: volcano, tasks: [{replicas: 1, template: POD}]}}"),
    (TEKTON, "TaskRun", "{podTemplate: {PLACE}, computeResources: REQUESTS}"),
    (TEKTON, "TaskRun", "{podTemplate: {PLACE}, taskSpec: {steps: [{computeResources: REQUESTS}]}}"),
    (TEKTON, "PipelineRun", "taskRunSpecs: [{podTemplate: {PLACE}, computeResources: REQUESTS}]"),
    (TEKTON, "PipelineRun", "{taskRunTemplate: {podTemplate: {PLACE}}, pipelineSpec: {tasks: [{taskSpec: {steps: [{computeResources: REQUESTS}]}}]}}"),
    (ROOK, "CephCluster", "{mon: {count: 1}, placement: {mon: {NODES}}, resources: {mon: REQUESTS}}"),
    (ROOK, "CephCluster", "{placement: {mgr: {NODES}}, resources: {mgr: REQUESTS}}"),
    (ROOK, "CephCluster", "storage: {storageClassDeviceSets: [{count: 1, placement: {NODES}, SIZE}]}"),
    (ROOK, "CephFilesystem", "metadataServer: {activeCount: 1, placement: {NODES}, SIZE}"),
    (ROOK, "CephObjectStore", "gateway: {placement: {NODES}, SIZE}"),
    (ROOK, "CephNFS", "server: {active: 1, placement: {NODES}, SIZE}"),
    (KUBEVIRT, "VirtualMachine", "{runStrategy: Always, template: {spec: {PLACE, domain: {SIZE}}}}"),
    (KUBEVIRT, "VirtualMachineInstance", "{PLACE, domain: {cpu: {cores: CORES, dedicatedCpuPlacement: true}}}"),
    (KUBEVIRT, "VirtualMachineInstanceReplicaSet", "template: {spec: {PLACE, domain: {SIZE}}}"),
    ("pool.kubevirt.io/v1beta1", "VirtualMachinePool", "virtualMachineTemplate: {spec: {template: {spec: {PLACE, domain: {SIZE}}}}}"),
    (RUNNERS, "AutoscalingRunnerSet", "{minRunners: 0, template: POD}"),
    (RUNNERS, "AutoscalingRunnerSet", "listenerTemplate: POD"),
    (OLD_RUNNERS, "RunnerDeployment", "template: {spec: {PLACE, SIZE}}"),
    (OLD_RUNNERS, "RunnerSet", "template: POD"),
    (METRICS, "VMSingle", "{PLACE, SIZE}"),
    (METRICS, "VMAgent", "{PLACE, SIZE}"),
    (METRICS, "VMAlert", "{PLACE, SIZE}"),
    (METRICS, "VMAlertmanager", "{PLACE, SIZE}"),
    (METRICS, "VMAuth", "{PLACE, SIZE}"),
    (METRICS, "VMCluster", "vmselect: {PLACE, SIZE}"),
    (METRICS, "VMCluster", "vminsert: {PLACE, SIZE}"),
    (METRICS, "VMCluster", "vmstorage: {PLACE, SIZE}"),
    (LOGS, "VLSingle", "{PLACE, SIZE}"),
    (LOGS, "VTSingle", "{PLACE, SIZE}"),
    (LOGS, "VLCluster", "vlselect: {PLACE, SIZE}"),
    (LOGS, "VLCluster", "vlinsert: {PLACE, SIZE}"),
    (LOGS, "VLCluster", "vlstorage: {PLACE, SIZE}"),
    ("rabbitmq.com/v1beta1", "RabbitmqCluster", "{PLACE, SIZE}"),
    ("rabbitmq.com/v1beta1", "RabbitmqCluster", "override: {statefulSet: {spec: {template: POD}}}"),
    ("k8s.mariadb.com/v1alpha1", "MariaDB", "{PLACE, SIZE}"),
    ("k8s.mariadb.com/v1alpha1", "MaxScale", "{PLACE, SIZE}"),
    (PXC, "PerconaXtraDBCluster", "pxc: {ADVANCED, SIZE}"),
    (PXC, "PerconaXtraDBCluster", "haproxy: {enabled: true, ADVANCED, SIZE}"),
    (PXC, "PerconaXtraDBCluster", "proxysql: {enabled: true, ADVANCED, SIZE}"),
    (MONGO, "PerconaServerMongoDB", "replsets: [{name: rs0, ADVANCED, SIZE}]"),
    (MONGO, "PerconaServerMongoDB", "replsets: [{name: rs0, arbiter: {enabled: true, ADVANCED, SIZE}}]"),
    (MONGO, "PerconaServerMongoDB", "sharding: {enabled: true, mongos: {ADVANCED, SIZE}}"),
    (MONGO, "PerconaServerMongoDB", "sharding: {enabled: true, configsvrReplSet: {ADVANCED, SIZE}}"),
    (MYSQL, "PerconaServerMySQL", "mysql: {ADVANCED, SIZE}"),
    (MYSQL, "PerconaServerMySQL", "proxy: {router: {enabled: true, ADVANCED, SIZE}}"),
    (MYSQL, "PerconaServerMySQL", "{mysql: {clusterType: async}, orchestrator: {enabled: true, ADVANCED, SIZE}}"),
    ("pgv2.percona.com/v2", "PerconaPGCluster", "instances: [{PLACE, SIZE}]"),
    (CRUNCHY, "PostgresCluster", "instances: [{PLACE, SIZE}]"),
    (CRUNCHY, "PostgresCluster", "proxy: {pgBouncer: {PLACE, SIZE}}"),
    (CRUNCHY, "PostgresCluster", "backups: {pgbackrest: {repos: [{volume: {}}], repoHost: {PLACE, SIZE}}}"),
    ("acid.zalan.do/v1", "postgresql", "{numberOfInstances: 1, NODES, SIZE}"),
    ("postgresql.cnpg.io/v1", "Cluster", "{instances: 1, PLACE, SIZE}"),
    ("dragonflydb.io/v1alpha1", "Dragonfly", "{PLACE, SIZE}"),
    ("opensearch.org/v1", "OpenSearchCluster", "nodePools: [{component: a, PLACE, SIZE}]"),
    ("opensearch.opster.io/v1", "OpenSearchCluster", "dashboards: {enable: true, PLACE, SIZE}"),
    (ENVOY, "EnvoyProxy", "provider: {kubernetes: {envoyDeployment: {pod: {PLACE}, container: {SIZE}}}}"),
];

/// Something else may override these, or they have no pods at present.
#[rustfmt::skip]
const UNPROVED: &[(&str, &str, &str)] = &[
    (TRAINER, "ClusterTrainingRuntime", "template: {spec: {replicatedJobs: [{template: {spec: {template: POD}}}]}}"),
    (TRAINER, "TrainJob", "podTemplateOverrides: [{spec: {PLACE, containers: [{name: a, SIZE}]}}]"),
    (ROOK, "CephCluster", "{storage: {useAllNodes: true}, placement: {osd: {NODES}}, resources: {osd: REQUESTS}}"),
    (ENVOY, "EnvoyProxy", "provider: {kubernetes: {envoyDeployment: {patch: {}, pod: {PLACE}, container: {SIZE}}}}"),
    (KUBEVIRT, "VirtualMachine", "{running: false, template: {spec: {PLACE, domain: {SIZE}}}}"),
    (PXC, "PerconaXtraDBCluster", "{pause: true, pxc: {ADVANCED, SIZE}}"),
    (FLINK, "FlinkDeployment", "{job: {state: suspended}, jobManager: {podTemplate: {spec: {PLACE}}, SIZE}}"),
    (KUBEFLOW, "PyTorchJob", "{runPolicy: {suspend: true}, pytorchReplicaSpecs: {Worker: {template: POD}}}"),
];

fn findings(cases: &[(&str, &str, &str)], disk: &str, cores: u32) -> Vec<String> {
    let folder = repo(&[]);
    folder.write(
        ".nodes/nodes.yaml",
        crate::support::NODES.replace("count: 3", "count: 300"),
    );
    let term = format!("{{matchExpressions: [{{key: disktype, operator: In, values: [{disk}]}}]}}");
    let nodes = format!(
        "nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{term}]}}}}"
    );
    for (index, (api_version, kind, spec)) in cases.iter().enumerate() {
        let spec = spec
            .replace(
                "POD",
                "{spec: {PLACE, containers: [{name: a, image: a, SIZE}]}}",
            )
            .replace("PLACE", "affinity: {NODES}")
            .replace("ADVANCED", "affinity: {advanced: {NODES}}")
            .replace("NODES", &nodes)
            .replace("SIZE", "resources: REQUESTS")
            .replace("REQUESTS", "{requests: {cpu: 'CORES'}}")
            .replace("CORES", &cores.to_string());
        // Two clusters of Ceph never share a namespace.
        let text = object(api_version, kind, "own", &spec).replace(
            "{name: \"own\"",
            &format!("{{namespace: n{index}, name: own"),
        );
        folder.write(&format!("{index:02}.yaml"), text);
    }
    let mut findings = folder.findings(&with_nodes(&[]));
    findings.dedup();
    findings
}

fn in_each(cases: &[(&str, &str, &str)], finding: &str) -> Vec<String> {
    (0..cases.len())
        .map(|index| format!("{finding} {index:02}.yaml:6"))
        .collect()
}

#[test]
fn sound_objects_pass() {
    assert_eq!(findings(PROVED, "ssd", 1), [""; 0]);
    assert_eq!(findings(UNPROVED, "ssd", 1), [""; 0]);
}

#[test]
fn a_label_that_no_node_has_is_found() {
    for (cases, level) in [(PROVED, "error"), (UNPROVED, "warning")] {
        let expected = in_each(cases, &format!("{level} unsatisfiable-selector"));
        assert_eq!(findings(cases, "hdd", 1), expected);
    }
}

#[test]
fn a_request_that_no_node_holds_is_found() {
    for (cases, level) in [(PROVED, "error"), (UNPROVED, "warning")] {
        let expected = in_each(cases, &format!("{level} exceeds-allocatable"));
        assert_eq!(findings(cases, "ssd", 9), expected);
    }
}
