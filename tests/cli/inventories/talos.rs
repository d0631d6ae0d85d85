//! Talos machine configs, their patches, and talconfig.yaml.

use super::*;

const CONFIG: &str = include_str!("../../../examples/inventories/talos.yaml");
const TALCONFIG: &str = include_str!("../../../examples/inventories/talconfig.yaml");

fn pools(files: &[(&str, &str)]) -> String {
    let run = Folder::with(files).run(&["nodes", "talos"]);
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.stdout
}

#[test]
fn a_config_is_a_node_whose_missing_label_is_only_a_warning() {
    expect(
        CONFIG,
        &[
            (
                selects("radio: zigbee, kubernetes.io/hostname: wren"),
                "fits",
            ),
            (selects("disk: ssd"), "warning unsatisfiable-selector"),
            (selects("radio: zwave"), "error unsatisfiable-selector"),
            (selects("feature.node.kubernetes.io/usb: 'true'"), "unknown"),
        ],
    );
}

#[test]
fn a_dump_gives_the_sizes_and_settles_the_labels() {
    let seen = dump(&[node("wren", json!({}))]);
    assert_eq!(outcome(&[CONFIG], 1, &needs("cpu: 4")), "unknown");
    assert_eq!(
        outcome(&[CONFIG, &seen], 1, &needs("cpu: 4")),
        "error exceeds-allocatable"
    );
    assert_eq!(
        outcome(&[CONFIG, &seen], 1, &selects("disk: ssd")),
        "error unsatisfiable-selector"
    );
}

#[test]
fn a_talconfig_has_its_roles_labels_and_patches() {
    expect(
        TALCONFIG,
        &[
            (selects("disk: ssd"), "fits"),
            (selects("gpu: intel"), "warning untolerated-taint"),
            (
                selects("kubernetes.io/hostname: wren"),
                "error untolerated-taint",
            ),
        ],
    );
}

#[test]
fn a_talconfig_reads_its_patch_files_but_none_outside_the_checkout() {
    let naming = |path: &str| format!("{TALCONFIG}patches: [\"@{path}\"]\n");
    let patch = "machine:\n  nodeLabels: {rack: one}\n";
    assert!(
        pools(&[
            ("talos/talconfig.yaml", &naming("./rack.yaml")),
            ("talos/rack.yaml", patch)
        ])
        .contains("rack: one")
    );
    let outside = Folder::with(&[("rack.yaml", patch)]);
    let pools = pools(&[(
        "talos/talconfig.yaml",
        &naming(outside.path("rack.yaml").to_str().unwrap()),
    )]);
    assert!(
        !pools.contains("rack") && pools.contains("unknownTaints"),
        "{pools}"
    );
}

#[test]
fn patches_for_hosts_go_over_a_templated_base() {
    let base = "version: v1alpha1\nmachine:\n  nodeLabels:\n    site: home\n    {% if gpu %}\n    gpu: intel\n    {% endif %}\n";
    let pools = pools(&[
        ("talos/base.yaml.j2", base),
        (
            "talos/controlplane.yaml",
            "machine:\n  type: controlplane\n",
        ),
        (
            "talos/controlplane/a.yaml",
            "machine:\n  network: {hostname: wren}\n",
        ),
    ]);
    for part in ["{name: wren}", "site: home", "control-plane:NoSchedule"] {
        assert!(pools.contains(part), "{part}\n{pools}");
    }
    assert!(!pools.contains("gpu: intel"), "{pools}");
}

#[test]
fn a_hostname_that_is_yet_to_be_filled_in_stands_for_any_number() {
    let pools = pools(&[("talos/node.yaml", &CONFIG.replace("wren", "${NODE}"))]);
    assert!(
        pools.contains("min: 1\n") && !pools.contains("max:"),
        "{pools}"
    );
}

#[test]
fn the_default_profile_holds_where_a_namespace_has_no_label() {
    let findings = |inventory: &str, name: &str, labels: &str| {
        let namespace = format!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}, labels: {{{labels}}}}}}}\n"
        );
        let app = namespace + &deployment("app", 1, "hostPID: true");
        Folder::with(&[("nodes", inventory), ("app.yaml", &app)])
            .findings(&["--nodes", "nodes", "-n", name, "app.yaml"])
    };
    for inventory in [CONFIG, TALCONFIG, &folded(CONFIG)] {
        assert_eq!(
            findings(inventory, "logs", ""),
            ["warning pod-security app.yaml:14"]
        );
    }
    assert_eq!(findings(CONFIG, "kube-system", ""), [""; 0]);
    assert_eq!(
        findings(
            CONFIG,
            "logs",
            "pod-security.kubernetes.io/enforce: privileged"
        ),
        [""; 0]
    );
    let without = format!(
        "{TALCONFIG}patches:\n  - |-\n    - {{op: remove, path: /cluster/apiServer/admissionControl}}\n"
    );
    assert_eq!(findings(&without, "logs", ""), [""; 0]);
}

#[test]
fn no_key_is_shown_of_a_config_that_is_used_or_only_linted() {
    let broken = CONFIG.replace("clusterSecret: ", "clusterSecret: \"");
    let app = deployment("app", 1, &selects("radio: zwave"));
    let folder = Folder::with(&[
        ("talos.yaml", CONFIG),
        ("broken.yaml", &broken),
        ("app.yaml", &app),
    ]);
    for (args, said) in [
        (&["--nodes", "talos.yaml", "app.yaml"][..], "radio: zigbee"),
        (&["--nodes", "broken.yaml", "app.yaml"], "at line 34"),
        (&["."], "a Talos config"),
        (&["init"], "Cannot use broken.yaml"),
    ] {
        let run = folder.run(args);
        let all = run.stdout + &run.stderr;
        assert!(all.contains(said) && !all.contains("made-up"), "{all}");
    }
}

#[test]
fn a_slip_in_the_type_makes_no_worker() {
    let run = Folder::with(&[]).pipe(&["nodes"], &CONFIG.replace("controlplane", "ControlPlane"));
    assert!(
        run.code == 2 && run.stderr.contains("no type of machine at line 4"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_changed_patch_file_checks_the_project() {
    let folder = Folder::with(&[
        ("podlint.yaml", "nodes: talconfig.yaml"),
        (
            "talconfig.yaml",
            &format!("{TALCONFIG}patches: [\"@./rack.yaml\"]\n"),
        ),
        ("rack.yaml", "machine:\n  nodeLabels: {rack: two}\n"),
        (
            "web.yaml",
            &crate::support::deployment("web", 1, "nodeSelector: {rack: one}"),
        ),
    ]);
    assert_eq!(folder.run(&["--changed", "rack.yaml"]).code, 1);
}
