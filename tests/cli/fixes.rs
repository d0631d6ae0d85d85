//! `--fix`, `--unsafe-fixes` and `--diff`.

use crate::support::Folder;

const HEAD: &str = "# keep me\napiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers: [{name: a, image: a}]\n";
const UNSAFE: &[&str] = &["--fix", "--unsafe-fixes"];

/// The end of the pod's spec after the fix, which must leave no finding and nothing more to fix.
fn fixed(args: &[&str], spec: &str) -> String {
    let results = ["\n", "\r\n"].map(|line_end| {
        let folder =
            Folder::with(&[("pod.yaml", &format!("{HEAD}{spec}").replace('\n', line_end))]);
        assert_eq!(folder.findings(args), [""; 0]);
        let text = folder.read("pod.yaml");
        assert_eq!(folder.run(&["--diff", "--unsafe-fixes"]).stdout, "");
        assert_eq!(text.matches(line_end).count(), text.matches('\n').count());
        text.replace(line_end, "\n")
            .strip_prefix(HEAD)
            .unwrap()
            .to_owned()
    });
    assert_eq!(results[0], results[1]);
    results[0].clone()
}

fn is_left_alone(args: &[&str], spec: &str) -> bool {
    let text = format!("{HEAD}{spec}");
    let folder = Folder::with(&[("pod.yaml", &text)]);
    !folder.findings(args).is_empty() && folder.read("pod.yaml") == text
}

#[test]
fn a_field_is_not_renamed_to_one_of_another_shape() {
    assert!(is_left_alone(UNSAFE, "  nodeNames: [a]\n"));
    assert!(is_left_alone(UNSAFE, "  imagePullSecret: a\n"));
}

#[test]
fn safe_fixes_change_only_the_fault() {
    for (before, after) in [
        (
            "  nodeselector:   # why\n    a: b\n",
            "  nodeSelector:   # why\n    a: b\n",
        ),
        (
            "  nodeSelector: {edge: true, old: yes}\n",
            "  nodeSelector: {edge: \"true\", old: \"yes\"}\n",
        ),
        (
            "  nodeSelector:\n    a: b\n    a: b\n    c: d\n",
            "  nodeSelector:\n    a: b\n    c: d\n",
        ),
        (
            "  nodeSelector:\n    a: b\n    a: b # why\n",
            "  nodeSelector:\n    a: b\n    # why\n",
        ),
        (
            "  nodeSelector:\n    a: b\n    a: b\n    a: b",
            "  nodeSelector:\n    a: b\n",
        ),
        (
            "  nodeSelector: {a: b, a: b, c: d}\n",
            "  nodeSelector: {a: b, c: d}\n",
        ),
        (
            "  nodeSelector:\n    a: b\n  nodeSelector:\n    a: b\n  hostname: x\n",
            "  nodeSelector:\n    a: b\n  hostname: x\n",
        ),
        (
            "  nodeselector:\n    a: true\n",
            "  nodeSelector:\n    a: \"true\"\n",
        ),
    ] {
        assert_eq!(fixed(&["--fix"], before), after);
    }
}

#[test]
fn what_changes_scheduling_or_is_unclear_is_left_alone() {
    for spec in [
        "  nodeSelector:\n    zone: a\n    zone: b\n",
        "  resources: {limits: {memory: 512m}}\n",
        "  nodeSelector: {a: b}\n  nodeselector: {c: d}\n",
        "  hostIPD: true\n",
        "  nodeSelector: {a: &flag true}\n  hostPID: *flag\n",
    ] {
        assert!(is_left_alone(&["--fix"], spec), "{spec}");
    }
}

#[test]
fn a_key_listed_twice_becomes_an_in_expression() {
    let required = "      requiredDuringSchedulingIgnoredDuringExecution:\n        nodeSelectorTerms:\n          - matchExpressions:\n";
    let either = |key: &str, values: &str| {
        format!(
            "              - key: {key}\n                operator: In\n                values: [{values}]\n"
        )
    };
    let affinity = format!("  affinity:\n    nodeAffinity:\n{required}");
    let zones = either("zone", "a, b, \"1\"");
    let twice = "    zone: a\n    zone: b\n    zone: \"1\"\n";
    assert_eq!(
        fixed(UNSAFE, &format!("  nodeSelector:\n{twice}")),
        format!("{affinity}{zones}")
    );
    assert_eq!(
        fixed(UNSAFE, &format!("  nodeSelector:\n{twice}    os: x\n")),
        format!("{affinity}{zones}  nodeSelector:\n    os: x\n")
    );
    let disks = either("disk", "c, d");
    assert_eq!(
        fixed(
            UNSAFE,
            &format!("  nodeSelector:\n{twice}    disk: c\n    disk: d\n")
        ),
        format!("{affinity}{disks}{zones}")
    );
    let other = "    podAffinity: {}\n";
    assert_eq!(
        fixed(
            UNSAFE,
            &format!("  nodeSelector:\n{twice}  affinity:\n{other}")
        ),
        format!("{affinity}{zones}{other}")
    );
    assert_eq!(
        fixed(UNSAFE, "  nodeSelector: {zone: a, zone: b}\n"),
        format!("{affinity}{}", either("zone", "a, b"))
    );
}

#[test]
fn two_selector_blocks_merge_with_their_comments() {
    let before = "  nodeSelector:\n    a: b\n  hostname: x\n  nodeSelector: # from values\n      # why\n      c: d\n";
    assert_eq!(
        fixed(UNSAFE, before),
        "  nodeSelector:\n    a: b\n    # from values\n    # why\n    c: d\n  hostname: x\n"
    );
    assert_eq!(
        fixed(
            UNSAFE,
            "  nodeSelector: {a: b}\n  nodeSelector:\n    c: d\n"
        ),
        "  nodeSelector: {a: b, c: d}\n"
    );
    assert_eq!(
        fixed(
            UNSAFE,
            "  nodeSelector:\n    a: b\n  nodeSelector:\n    a: b\n    c: d\n"
        ),
        "  nodeSelector:\n    a: b\n    c: d\n"
    );
}

#[test]
fn a_lost_unit_is_put_back() {
    let sizes = |memory: &str| format!("  resources:\n    limits:\n      memory: {memory}\n");
    assert_eq!(fixed(UNSAFE, &sizes("'512m'")), sizes("'512Mi'"));
}

#[test]
fn json_stays_json() {
    let pod = |labels: &str| {
        format!(
            "{{\"apiVersion\": \"v1\", \"kind\": \"Pod\", \"metadata\": {{\"name\": \"a\", \"labels\": {{\n{labels}\n}}}}}}"
        )
    };
    let folder = Folder::with(&[(
        "pod.json",
        &pod("  \"a\": 1,\n  \"b\": \"c\",\n  \"b\": \"c\""),
    )]);
    folder.run(&["--fix"]);
    assert_eq!(
        folder.read("pod.json"),
        pod("  \"a\": \"1\",\n  \"b\": \"c\"")
    );
}

#[test]
fn a_diff_shows_the_fix_and_changes_nothing() {
    let text = format!("{HEAD}  nodeselector: {{a: b}}\n");
    let folder = Folder::with(&[("pod.yaml", &text)]);
    let run = folder.run(&["--diff"]);
    assert!(
        run.stdout.starts_with("--- a/pod.yaml\n+++ b/pod.yaml\n"),
        "{}",
        run.stdout
    );
    assert!(
        run.stdout
            .ends_with("-  nodeselector: {a: b}\n+  nodeSelector: {a: b}\n"),
        "{}",
        run.stdout
    );
    assert_eq!((run.code, folder.read("pod.yaml")), (1, text));
}

#[test]
fn the_encoding_is_kept_and_a_file_that_would_lose_bytes_is_not_written() {
    let pod = |field: &str| format!("\u{feff}{HEAD}  {field}: {{a: b}} # café\n");
    let utf16 = |text: String| {
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let latin1: Vec<_> = pod("nodeselector")
        .chars()
        .skip(1)
        .map(|character| character as u8)
        .collect();
    let folder = Folder::with(&[("bom.yaml", &pod("nodeselector"))]);
    folder.write("wide.yaml", utf16(pod("nodeselector")));
    folder.write("latin1.yaml", &latin1);
    let run = folder.run(&["--fix"]);
    let bytes = |name| std::fs::read(folder.path(name)).unwrap();
    assert_eq!(folder.read("bom.yaml"), pod("nodeSelector"));
    assert_eq!(bytes("wide.yaml"), utf16(pod("nodeSelector")));
    assert_eq!(bytes("latin1.yaml"), latin1);
    assert!(
        run.stderr.contains("latin1.yaml was left alone"),
        "{}",
        run.stderr
    );
}

#[cfg(unix)]
#[test]
fn the_mode_and_a_link_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::with(&[(
        "real/pod.yaml",
        &format!("{HEAD}  nodeselector: {{a: b}}\n"),
    )]);
    std::fs::set_permissions(
        folder.path("real/pod.yaml"),
        std::fs::Permissions::from_mode(0o751),
    )
    .unwrap();
    symlink("real/pod.yaml", folder.path("link.yaml")).unwrap();
    assert_eq!(folder.run(&["--fix"]).code, 0);
    assert!(
        folder.path("link.yaml").is_symlink()
            && folder.read("real/pod.yaml").contains("nodeSelector")
    );
    assert_eq!(
        folder
            .path("real/pod.yaml")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o751
    );
}
