//! The parameters of OpenShift Templates.

use super::{NONE, on, tainted};
use crate::gitops_support::*;
use crate::support::NODES;

/// The defaults are on lines 4 to 7.
const TEMPLATE: &str = "\
apiVersion: template.openshift.io/v1
kind: Template
parameters:
- {name: REPLICAS, value: '3'}
- {name: MEMORY, value: '5'}
- {name: DISK, value: ssd}
- {name: TOLERATIONS, value: '[]'}
- {name: NAME, value: web}
objects:
- apiVersion: apps.openshift.io/v1
  kind: DeploymentConfig
  metadata: {name: '${NAME}'}
  spec:
    replicas: ${{REPLICAS}}
    template:
      metadata: {labels: {app: '${NAME}'}}
      spec:
        nodeSelector: {disktype: '${DISK}'}
        tolerations: ${{TOLERATIONS}}
        containers:
        - {name: a, image: a, resources: {requests: {memory: '${MEMORY}Gi'}}}
";

#[test]
fn a_fault_in_a_default_is_a_warning_at_that_default() {
    assert_eq!(on(NODES, TEMPLATE), NONE);
    for (sound, faulty, finding) in [
        ("'3'", "'4'", "warning too-many-replicas a.yaml:4"),
        ("'5'", "'9'", "warning exceeds-allocatable a.yaml:5"),
        ("ssd", "hdd", "warning unsatisfiable-selector a.yaml:6"),
    ] {
        assert_eq!(on(NODES, &TEMPLATE.replace(sound, faulty)), [finding]);
    }
}

#[test]
fn a_default_may_hold_json() {
    assert_eq!(
        on(&tainted(), TEMPLATE),
        ["warning untolerated-taint a.yaml:12"]
    );
    let tolerant = TEMPLATE.replace("[]", r#"[{"key": "own", "operator": "Exists"}]"#);
    assert_eq!(on(&tainted(), &tolerant), NONE);
}

#[test]
fn a_fault_that_no_parameter_cures_is_an_error() {
    let fixed = TEMPLATE.replace("${DISK}", "hdd");
    assert_eq!(
        on(NODES, &fixed),
        ["error unsatisfiable-selector a.yaml:18"]
    );
}

#[test]
fn a_parameter_without_a_default_is_unknown() {
    let open = TEMPLATE.replace("value: ssd", "required: true");
    let report = repo(&[("a.yaml", &open)]).report(&with_nodes(&[]));
    assert_eq!(workloads(&report), ["default/${NAME} unknown"]);
}

#[test]
fn an_image_trigger_fills_in_a_blank_image() {
    let blank = TEMPLATE.replace("image: a", "image: ' '");
    assert_eq!(on(NODES, &blank), ["error invalid-value a.yaml:21"]);
    let triggered = format!("{blank}    triggers: [{{type: ImageChange}}]\n");
    assert_eq!(on(NODES, &triggered), NONE);
}

#[test]
fn a_workload_without_a_kind_is_unchecked() {
    let headless = TEMPLATE.replace("  kind: DeploymentConfig\n", "");
    let report = repo(&[("a.yaml", &headless)]).report(&with_nodes(&[]));
    assert_eq!(
        unchecked(&report),
        ["a workload without `apiVersion` or `kind` (add them)"]
    );
}
