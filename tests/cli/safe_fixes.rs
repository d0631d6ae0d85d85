//! `--fix` never changes what the author meant.

use crate::support::{Folder, deployment};

fn fixed(pod_spec: &str, flags: &[&str]) -> String {
    let folder = Folder::with(&[("web.yaml", &deployment("web", 1, pod_spec))]);
    folder.run(&[&["--fix"], flags].concat());
    folder.read("web.yaml")
}

fn assert_left_alone(pod_spec: &str) {
    let text = deployment("web", 1, pod_spec);
    assert_eq!(fixed(pod_spec, &["--unsafe-fixes"]), text);
    let report = Folder::with(&[("web.yaml", &text)]).report(&[]);
    let findings = report["findings"].as_array().unwrap();
    assert!(
        !findings.is_empty() && findings.iter().all(|finding| finding["fix"].is_null()),
        "{findings:#?}"
    );
}

#[test]
fn a_switch_is_renamed_only_for_its_letter_case() {
    let container =
        |field| format!("containers: [{{name: a, image: a, securityContext: {{{field}: true}}}}]");
    for field in ["unprivileged", "disallowPrivilegeEscalation", "runAsRoot"] {
        assert_left_alone(&container(field));
    }
    assert!(fixed(&container("Privileged"), &[]).contains("{privileged: true}"));
}

#[test]
fn a_distant_guess_is_unsafe() {
    assert!(fixed("nodeSelectorrr: {a: b}", &[]).contains("nodeSelectorrr"));
    assert!(fixed("nodeSelectorrr: {a: b}", &["--unsafe-fixes"]).contains("nodeSelector:"));
}

#[test]
fn two_keys_are_not_given_one_name() {
    assert_left_alone("nodeselector: {a: b}\nNodeSelector: {c: d}");
}

#[test]
fn half_of_a_list_item_is_not_deleted() {
    assert_left_alone(
        "containers:\n- name: a\n  image: a\n  env:\n  - name: A\n    value: x\n    name: B\n    value: x",
    );
}

#[test]
fn a_value_that_an_alias_repeats_is_not_changed() {
    assert_left_alone(
        "containers: [{name: a, image: a, livenessProbe: {tcpSocket: &port {port: 80}}}]\n\
         volumes: [{name: v, csi: {driver: d, volumeAttributes: *port}}]",
    );
}
