//! What operators add to their pods. The nodes are three of 4 CPU and 8Gi, one in each zone.

mod cases;
mod templates;

use cases::*;

use crate::gitops_support::*;
use crate::support::NODES;

const NONE: [&str; 0] = [];
const CNPG: &str = "postgresql.cnpg.io/v1";
const RABBIT: &str = "rabbitmq.com/v1beta1";

fn on(nodes: &str, text: &str) -> Vec<String> {
    let folder = repo(&[("a.yaml", text)]);
    folder.write(".nodes/nodes.yaml", nodes);
    let mut findings = folder.findings(&with_nodes(&[]));
    findings.dedup();
    findings
}

fn check(api_version: &str, kind: &str, spec: &str) -> Vec<String> {
    on(NODES, &object(api_version, kind, "a", spec))
}

fn tainted() -> String {
    format!("{NODES}    taints: ['own:NoSchedule']\n")
}

fn first_finding(text: &str) -> serde_json::Value {
    repo(&[("a.yaml", text)]).report(&with_nodes(&[]))["findings"][0].clone()
}

#[test]
fn a_switch_gives_each_pod_a_node_of_its_own() {
    #[rustfmt::skip]
    let cases = [
        (CNPG, "Cluster", "{instances: COUNT, affinity: {SWITCH}}", "podAntiAffinityType: required", ""),
        (CNPG, "Cluster", "{instances: COUNT, affinity: {podAntiAffinityType: required, SWITCH}}", "", "enablePodAntiAffinity: no"),
        (CNPG, "Cluster", "{instances: COUNT, affinity: {podAntiAffinityType: SWITCH}}", "required", "'${TYPE}'"),
        ("k8s.mariadb.com/v1alpha1", "MariaDB", "{replicas: COUNT, affinity: {antiAffinityEnabled: true, SWITCH}}", "", "podAntiAffinity: {}"),
        ("k8s.mariadb.com/v1alpha1", "MaxScale", "{replicas: COUNT, affinity: {SWITCH}}", "antiAffinityEnabled: true", ""),
        (ROOK, "CephCluster", "mon: {count: COUNT, SWITCH}", "", "allowMultiplePerNode: true"),
        (ROOK, "CephCluster", "{mon: {count: COUNT, allowMultiplePerNode: true}, SWITCH}", "network: {provider: host}", ""),
        (ROOK, "CephCluster", "mgr: {count: COUNT, SWITCH}", "", "allowMultiplePerNode: true"),
        (ROOK, "CephObjectStore", "gateway: {instances: COUNT, SWITCH}", "hostNetwork: true", ""),
        (PXC, "PerconaXtraDBCluster", "pxc: {size: COUNT, SWITCH}", "", "affinity: {antiAffinityTopologyKey: none}"),
        (PXC, "PerconaXtraDBCluster", "haproxy: {size: COUNT, enabled: SWITCH}", "true", "false"),
        (MONGO, "PerconaServerMongoDB", "replsets: [{name: rs0, size: COUNT, SWITCH}]", "", "affinity: {advanced: {}}"),
        (MYSQL, "PerconaServerMySQL", "mysql: {size: COUNT, SWITCH}", "", "affinity: {antiAffinityTopologyKey: none}"),
    ];
    for (api_version, kind, spec, switch_on, switch_off) in cases {
        let with = |count, switch| {
            let spec = spec.replace("COUNT", count).replace("SWITCH", switch);
            check(api_version, kind, &spec)
        };
        assert_eq!(
            with("4", switch_on),
            ["error too-many-replicas a.yaml:6"],
            "{spec}"
        );
        assert_eq!(with("3", switch_on), NONE, "{spec}");
        assert_eq!(with("4", switch_off), NONE, "{spec}");
    }
}

#[test]
fn a_switch_may_name_the_topology() {
    let six = NODES.replace("count: 3", "count: 6");
    let zone = "topology.kubernetes.io/zone";
    let cnpg = format!(
        "{{instances: 4, affinity: {{podAntiAffinityType: required, topologyKey: {zone}}}}}"
    );
    let mongo = format!(
        "replsets: [{{name: rs0, size: 4, affinity: {{antiAffinityTopologyKey: {zone}}}}}]"
    );
    let too_many = ["error too-many-replicas a.yaml:6"];
    assert_eq!(on(&six, &object(CNPG, "Cluster", "a", &cnpg)), too_many);
    assert_eq!(
        on(&six, &object(MONGO, "PerconaServerMongoDB", "a", &mongo)),
        too_many
    );
    // Before 1.16 the operator takes the hostname in place of this key.
    let older = format!("{mongo}\ncrVersion: 1.15.0");
    assert_eq!(
        on(&six, &object(MONGO, "PerconaServerMongoDB", "a", &older)),
        NONE
    );
}

#[test]
fn the_cure_names_the_operators_own_fields() {
    let spec = "instances: 4\naffinity:\n  podAntiAffinityType: required";
    let finding = first_finding(&object(CNPG, "Cluster", "a", spec));
    assert_eq!(
        finding["help"],
        "Set `podAntiAffinityType: preferred`, add nodes, or lower `instances` to 3."
    );
    assert_eq!(finding["related"][0]["line"], 8);
}

#[test]
fn a_written_term_selects_the_labels_that_the_operator_adds() {
    let with = |name: &str| {
        let term = format!(
            "{{labelSelector: {{matchLabels: {{app.kubernetes.io/name: {name}}}}}, topologyKey: kubernetes.io/hostname}}"
        );
        let affinity = format!(
            "{{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}"
        );
        check(
            RABBIT,
            "RabbitmqCluster",
            &format!("replicas: 4\naffinity: {affinity}"),
        )
    };
    assert_eq!(with("a"), ["error too-many-replicas a.yaml:6"]);
    assert_eq!(with("other"), NONE);
}

#[test]
fn sizes_are_worked_out_as_the_operator_does() {
    let too_large = ["error exceeds-allocatable a.yaml:6"];
    // With the first size the request is at most 8Gi, and with the second just over it.
    #[rustfmt::skip]
    let cases = [
        (SPARK, "SparkApplication", "executor: {memory: SIZE}", "7448m", "7449m"),
        (SPARK, "SparkApplication", "{type: Python, driver: {memory: 'SIZE'}}", "5852", "5853"),
        (SPARK, "SparkApplication", "{memoryOverheadFactor: '0.01', driver: {memory: SIZE}}", "7808m", "7809m"),
        (SPARK, "SparkApplication", "executor: {memory: 7g, memoryOverhead: SIZE}", "1g", "1025m"),
        (SPARK, "SparkApplication", "{executor: {memory: 4g, memoryOverhead: 1g}, sparkConf: {spark.memory.offHeap.enabled: 'true', spark.memory.offHeap.size: SIZE}}", "3g", "3073m"),
        (APACHE_SPARK, "SparkApplication", "sparkConf: {spark.executor.memory: SIZE}", "7448m", "7449m"),
        (FLINK, "FlinkDeployment", "taskManager: {resource: {memory: SIZE}}", "8192m", "8193m"),
        (FLINK, "FlinkDeployment", "taskManager: {resource: {memory: SIZE}}", "8Gi", "9 gb"),
        (KUBEVIRT, "VirtualMachineInstance", "domain: {resources: {limits: {memory: SIZE}}}", "8Gi", "9Gi"),
        (TRAINER, "TrainJob", "trainer: {resourcesPerNode: {requests: {memory: SIZE}}}", "8Gi", "9Gi"),
        (TEKTON, "TaskRun", "taskSpec: {steps: [{computeResources: {requests: {memory: 4Gi}}}, {computeResources: {requests: {memory: SIZE}}}]}", "4Gi", "5Gi"),
    ];
    for (api_version, kind, spec, fits, exceeds) in cases {
        let with = |size| check(api_version, kind, &spec.replace("SIZE", size));
        assert_eq!(with(fits), NONE, "{spec}");
        assert_eq!(with(exceeds), too_large, "{spec}");
        assert_eq!(with("$MEMORY"), NONE, "{spec}");
    }
    for (api_version, kind, spec) in [
        (
            SPARK,
            "SparkApplication",
            "executor: {gpu: {name: nvidia.com/gpu, quantity: 1}}",
        ),
        (
            KUBEVIRT,
            "VirtualMachineInstance",
            "domain: {devices: {gpus: [{deviceName: nvidia.com/T4}]}}",
        ),
        (
            KUBEVIRT,
            "VirtualMachineInstance",
            "domain: {memory: {guest: 1Gi, hugepages: {pageSize: 2Mi}}}",
        ),
    ] {
        assert_eq!(check(api_version, kind, spec), too_large, "{spec}");
    }
}

#[test]
fn the_operators_size_takes_the_place_of_the_templates() {
    let pod = |name| {
        format!("{{spec: {{containers: [{{name: {name}, resources: {{requests: {{cpu: 9}}}}}}]}}}}")
    };
    let flink = format!(
        "podTemplate: {}\njobManager: {{resource: {{cpu: 1}}}}\ntaskManager: {{resource: {{cpu: 1}}}}",
        pod("flink-main-container")
    );
    assert_eq!(check(FLINK, "FlinkDeployment", &flink), NONE);
    let spark = format!("driver: {{template: {}}}", pod("any"));
    assert_eq!(check(SPARK, "SparkApplication", &spark), NONE);
    let zalando = "{numberOfInstances: 1, resources: {limits: {cpu: '9'}}}";
    assert_eq!(check("acid.zalan.do/v1", "postgresql", zalando), NONE);
}

#[test]
fn a_default_is_an_error_only_if_nothing_can_change_it() {
    let small = NODES.replace("8Gi", "400Mi");
    let with = |api_version, kind, spec| on(&small, &object(api_version, kind, "a", spec));
    assert_eq!(
        with(RABBIT, "RabbitmqCluster", ""),
        ["error exceeds-allocatable a.yaml:4"]
    );
    assert_eq!(
        with(RABBIT, "RabbitmqCluster", "replicas: 1"),
        ["error exceeds-allocatable a.yaml:5"]
    );
    assert_eq!(with(RABBIT, "RabbitmqCluster", "resources: {}"), NONE);
    let daemons = "provider: {kubernetes: {envoyDaemonSet: {}}}";
    assert_eq!(
        with(ENVOY, "EnvoyProxy", daemons),
        ["error exceeds-allocatable a.yaml:6"]
    );
    assert_eq!(
        with(METRICS, "VMSingle", "port: '80'"),
        ["warning exceeds-allocatable a.yaml:5"]
    );
    assert_eq!(
        with(METRICS, "VMSingle", "useDefaultResources: false"),
        NONE
    );
    let guest = "domain: {memory: {guest: 1Gi}}";
    assert_eq!(
        with(KUBEVIRT, "VirtualMachineInstance", guest),
        ["warning exceeds-allocatable a.yaml:6"]
    );
    let task = "steps: [{computeResources: {requests: {memory: 1Gi}}}]";
    assert_eq!(
        with(TEKTON, "Task", task),
        ["warning exceeds-allocatable a.yaml:6"]
    );
    assert_eq!(
        on(
            &tainted(),
            &object(TEKTON, "TaskRun", "a", "taskRef: {name: a}")
        ),
        ["warning untolerated-taint a.yaml:4"]
    );
}

#[test]
fn pods_are_counted_as_the_operator_does() {
    // A node holds one of these pods. With the first number there are at most three, and with the second more.
    #[rustfmt::skip]
    let cases = [
        (LWS, "LeaderWorkerSet", "{replicas: COUNT, leaderWorkerTemplate: {size: 2, workerTemplate: POD}}", "1", "2", "error"),
        (LWS, "LeaderWorkerSet", "leaderWorkerTemplate: {size: COUNT, leaderTemplate: {}, workerTemplate: POD}", "4", "5", "error"),
        (KUBEFLOW, "PyTorchJob", "pytorchReplicaSpecs: {Worker: {replicas: COUNT, template: POD}}", "3", "4", "error"),
        (KUBEFLOW, "PyTorchJob", "{elasticPolicy: {}, pytorchReplicaSpecs: {Worker: {replicas: COUNT, template: POD}}}", "3", "4", "warning"),
        ("jobset.x-k8s.io/v1alpha2", "JobSet", "replicatedJobs: [{replicas: COUNT, template: {spec: {parallelism: 2, template: POD}}}]", "1", "2", "warning"),
        (SPARK, "SparkApplication", "executor: {instances: COUNT, cores: 3}", "3", "4", "warning"),
        (FLINK, "FlinkDeployment", "{job: {}, taskManager: {replicas: COUNT, resource: {cpu: 3}}}", "3", "4", "error"),
        (FLINK, "FlinkDeployment", "{job: {parallelism: COUNT}, flinkConfiguration: {taskmanager.numberOfTaskSlots: '2'}, taskManager: {resource: {cpu: 3}}}", "6", "7", "warning"),
        (RUNNERS, "AutoscalingRunnerSet", "{minRunners: COUNT, maxRunners: 50, template: POD}", "3", "4", "error"),
        (ROOK, "CephFilesystem", "metadataServer: {activeCount: COUNT, activeStandby: true, SIZE}", "1", "2", "error"),
        (METRICS, "VMAgent", "{replicaCount: 2, shardCount: COUNT, SIZE}", "1", "2", "error"),
        (METRICS, "VMCluster", "vminsert: {replicaCount: 9, hpa: {minReplicas: COUNT}, SIZE}", "3", "4", "error"),
    ];
    for (api_version, kind, spec, fit, too_many, level) in cases {
        let spec = spec
            .replace("POD", "{spec: {containers: [{name: a, SIZE}]}}")
            .replace("SIZE", "resources: {requests: {cpu: 3}}");
        let with = |count| check(api_version, kind, &spec.replace("COUNT", count));
        assert_eq!(with(fit), NONE, "{spec}");
        assert_eq!(
            with(too_many),
            [format!("{level} too-many-replicas a.yaml:6")],
            "{spec}"
        );
    }
}

#[test]
fn each_part_has_tolerations_of_its_own() {
    let with = |api_version, kind, spec: &str| {
        let spec = spec.replace("TOLERANT", "tolerations: [{key: own, operator: Exists}]");
        on(&tainted(), &object(api_version, kind, "a", &spec))
    };
    let at = |line| [format!("error untolerated-taint a.yaml:{line}")];
    let runners = "template: {spec: {TOLERANT}}";
    assert_eq!(with(RUNNERS, "AutoscalingRunnerSet", runners), at(4));
    let both = format!("{runners}\nlistenerTemplate: {{spec: {{TOLERANT}}}}");
    assert_eq!(with(RUNNERS, "AutoscalingRunnerSet", &both), NONE);
    assert_eq!(
        with(
            SPARK,
            "SparkApplication",
            "driver: {TOLERANT}\nexecutor: {cores: 1}"
        ),
        at(7)
    );
    let flink = "podTemplate: {spec: {TOLERANT}}\ntaskManager: {podTemplate: {spec: {nodeSelector: {disktype: ssd}}}}";
    assert_eq!(with(FLINK, "FlinkDeployment", flink), NONE);
    let rook = "placement: {all: {TOLERANT}, mon: {tolerations: [{key: other, operator: Exists}]}}";
    assert_eq!(with(ROOK, "CephCluster", rook), NONE);
}

#[test]
fn spark_takes_selectors_from_its_configuration() {
    let conf = "sparkConf:\n  spark.kubernetes.node.selector.disktype: hdd";
    assert_eq!(
        check(SPARK, "SparkApplication", conf),
        ["error unsatisfiable-selector a.yaml:7"]
    );
    let own = "{nodeSelector: {disktype: ssd}}";
    let overridden = format!("{conf}\ndriver: {own}\nexecutor: {own}");
    assert_eq!(check(SPARK, "SparkApplication", &overridden), NONE);
}

#[test]
fn an_object_that_runs_no_pods_is_not_called_unchecked() {
    let objects = [
        object(ROOK, "CephCluster", "a", "external: {enable: true}"),
        object(
            ROOK,
            "CephObjectStore",
            "a",
            "gateway: {externalRgwEndpoints: [{ip: 192.0.2.1}]}",
        ),
        object(
            ENVOY,
            "EnvoyProxy",
            "a",
            "logging: {level: {default: warn}}",
        ),
        object(TEKTON, "Task", "a", "steps: [{image: a}]"),
    ];
    let report = repo(&[("a.yaml", &objects.concat())]).report(&with_nodes(&[]));
    assert_eq!(workloads(&report), NONE);
    assert_eq!(unchecked(&report), NONE);
}

#[test]
fn the_class_of_an_operators_claim_must_exist() {
    let nodes = format!("{NODES}storageClasses: [fast]\n");
    let with = |class: &str| {
        let spec = format!("instances: 1\nstorage:\n  size: 1Gi\n  storageClass: {class}");
        on(&nodes, &object(CNPG, "Cluster", "a", &spec))
    };
    assert_eq!(with("fast"), NONE);
    assert_eq!(with("fats"), ["error missing-reference a.yaml:9"]);
}

#[test]
fn an_empty_class_is_explained() {
    let claim = "{storageClassName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let pod = "{containers: [{name: a, image: a}], volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}";
    let volume =
        "{storageClassName: other, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}}";
    let objects = [
        object("v1", "PersistentVolumeClaim", "a", claim),
        object("v1", "Pod", "a", pod),
        object("v1", "PersistentVolume", "a", volume),
    ];
    let finding = first_finding(&objects.concat());
    assert_eq!(finding["rule"], "unbindable-volume");
    let help = finding["help"].as_str().unwrap();
    assert!(
        help.contains("opts out of the default StorageClass"),
        "{help}"
    );
}

#[test]
fn an_autoscaler_leaves_flinks_job_manager_alone() {
    let flink = object(
        FLINK,
        "FlinkDeployment",
        "a",
        "{job: {}, jobManager: {resource: {cpu: 3}}}",
    );
    let scaler =
        "{scaleTargetRef: {kind: FlinkDeployment, name: a}, minReplicas: 4, maxReplicas: 4}";
    let scaler = object("autoscaling/v2", "HorizontalPodAutoscaler", "a", scaler);
    assert_eq!(on(NODES, &(flink + &scaler)), NONE);
}
