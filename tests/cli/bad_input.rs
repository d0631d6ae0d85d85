//! No input makes podlint panic or hang, and one bad file hides nothing in the others.

use crate::support::{Folder, NODES, deployment};

const HEAD: &str = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n";
const CONTAINER: &str = "spec:\n  containers: [{name: a, image: a}]\n";
const NEIGHBOUR: &str = "error unsatisfiable-selector web.yaml:13";

fn beside_a_fault() -> Folder {
    Folder::with(&[
        ("nodes.yaml", NODES),
        (
            "web.yaml",
            &deployment("web", 1, "nodeSelector: {disktype: hdd}"),
        ),
    ])
}

/// The human report, once it is sure that the other file's finding is there too.
fn report(contents: impl AsRef<[u8]>) -> String {
    let folder = beside_a_fault();
    folder.write("bad.yaml", contents);
    let run = folder.run(&["--nodes", "nodes.yaml"]);
    assert!(
        run.code == 1 && run.stdout.contains("web.yaml:13"),
        "exit {}: {}",
        run.code,
        run.stderr
    );
    run.stdout
}

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn an_alias_bomb_is_refused_by_name() {
    let level = |n| {
        format!(
            "  a{}: &a{} [{}]\n",
            n + 1,
            n + 1,
            vec![format!("*a{n}"); 9].join(", ")
        )
    };
    let long = format!(
        "  a: &a {}\n{}",
        "x".repeat(1 << 20),
        numbered(100, |n| format!("  k{n}: *a\n"))
    );
    for bomb in [format!("  a0: &a0 [x]\n{}", numbered(30, level)), long] {
        assert!(report(format!("{HEAD}x:\n{bomb}")).contains("over the limit on alias expansion"));
    }
}

#[test]
fn deep_nesting_is_refused_by_name() {
    let by_alias = format!(
        "\n  a0: &a0 []\n{}",
        numbered(300, |n| format!("  a{}: &a{} [*a{n}]\n", n + 1, n + 1))
    );
    for nested in [
        "[".repeat(100_000),
        format!("\n{}a", "- ".repeat(100_000)),
        by_alias,
    ] {
        assert!(report(format!("{HEAD}x: {nested}")).contains("over the limit on nesting depth"));
    }
}

#[test]
fn a_huge_file_is_refused_by_name_and_fails_the_run_if_it_was_named() {
    let folder = beside_a_fault();
    std::fs::File::create(folder.path("huge.yaml"))
        .unwrap()
        .set_len(1 << 30)
        .unwrap();
    let walked = folder.run(&["--nodes", "nodes.yaml"]);
    assert!(
        walked.code == 1
            && walked
                .stdout
                .contains("over the limit on file size, 128 MiB"),
        "{}",
        walked.stdout
    );
    let named = folder.run(&["--nodes", "nodes.yaml", "huge.yaml", "web.yaml"]);
    assert!(
        named.code == 2 && named.stderr.contains("128 MiB") && named.stdout.contains("web.yaml:13")
    );
}

#[test]
fn binary_data_is_named_as_that() {
    assert!(report((0..=255).collect::<Vec<u8>>()).contains("binary"));
}

#[test]
fn extreme_quantities_and_counts_are_judged() {
    for (cpu, replicas, expected) in [
        ("1e999", 1, "exceeds-allocatable"),
        ("9999999Ei", i32::MAX as u32, "exceeds-allocatable"),
        ("-1", 1, "invalid-value"),
        ("1m", i32::MAX as u32, "too-many-replicas"),
        ("1m", 1 << 31, "invalid-value"),
    ] {
        let containers = format!(
            "containers: [{{name: a, image: a, resources: {{requests: {{cpu: '{cpu}'}}}}}}]"
        );
        assert!(
            report(deployment("big", replicas, &containers))
                .contains(&format!("error[{expected}]")),
            "{cpu} {replicas}"
        );
    }
}

#[test]
fn huge_mappings_are_judged() {
    let keys = numbered(20_000, |n| format!("    k{n}: v\n"));
    assert!(
        report(format!("{HEAD}  labels:\n{keys}    k0: w\n{CONTAINER}"))
            .contains("error[duplicate-key]")
    );
    assert!(
        report(format!("{HEAD}{CONTAINER}  nodeSelector:\n{keys}")).contains("no node has k0=v")
    );
}

#[test]
fn a_finding_far_along_a_line_is_shown() {
    let pod = format!(
        r#"{{"apiVersion": "v1", "kind": "Pod", "metadata": {{"name": "a", "annotations": {{"a": "{}"}}}}, "spec": {{"nodeName": "A", "containers": [{{"name": "a", "image": "a"}}]}}}}"#,
        "é".repeat(70_000)
    );
    let column = pod.chars().count() - pod[pod.find("\"A\"").unwrap()..].len() + 1;
    let text = report(pod);
    assert!(
        text.contains(&format!("bad.yaml:1:{column}")) && text.len() < 5000,
        "{text}"
    );
}

#[test]
fn a_cycle_of_kustomizations_ends() {
    let folder = beside_a_fault();
    folder.write(
        "a/kustomization.yaml",
        "resources: [../b, .]\ncomponents: [../b]\n",
    );
    folder.write(
        "b/kustomization.yaml",
        "resources: [../a, ../web.yaml]\ncomponents: [../a]\n",
    );
    assert_eq!(folder.findings(&["--nodes", "nodes.yaml"]), [NEIGHBOUR]);
}

#[cfg(unix)]
#[test]
fn links_and_pipes_in_a_walk_are_counted_and_not_opened() {
    let folder = beside_a_fault();
    for (link, target) in [
        ("loop", "."),
        ("self.yaml", "self.yaml"),
        ("gone.yaml", "nowhere"),
        ("endless.yaml", "/dev/zero"),
    ] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    assert!(
        std::process::Command::new("mkfifo")
            .arg(folder.path("pipe.yaml"))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(folder.findings(&["--nodes", "nodes.yaml"]), [NEIGHBOUR]);
    assert_eq!(
        folder.report(&["--nodes", "nodes.yaml"])["summary"]["checked"]["unchecked"],
        4
    );
}

#[cfg(unix)]
#[test]
fn what_may_not_be_read_is_counted_in_a_walk_and_fails_the_run_if_it_was_named() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    let folder = beside_a_fault();
    let set_mode = |name, mode| {
        std::fs::set_permissions(folder.path(name), PermissionsExt::from_mode(mode)).unwrap()
    };
    folder.write("locked.yaml", "");
    std::fs::create_dir(folder.path("locked")).unwrap();
    // Root reads anything, so another user runs it then, from a copy that is within reach.
    assert!(
        Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_podlint"))
            .arg(folder.root())
            .status()
            .unwrap()
            .success()
    );
    ["", "podlint", "nodes.yaml", "web.yaml"]
        .into_iter()
        .for_each(|name| set_mode(name, 0o755));
    ["locked", "locked.yaml"]
        .into_iter()
        .for_each(|name| set_mode(name, 0));
    let run = |path| {
        let mut command = Command::new(folder.path("podlint"));
        if folder.root().metadata().unwrap().uid() == 0 {
            command.uid(65534).gid(65534);
        }
        let args = ["--nodes", "nodes.yaml", "--format", "json", path];
        crate::support::Run::of(
            command.env_clear().current_dir(folder.root()).args(args),
            "",
        )
    };
    let walked = run(".");
    let named = ["locked", "locked.yaml"].map(|name| (name, run(name)));
    set_mode("locked", 0o755);

    let summary = &walked.json()["summary"];
    let mut skipped: Vec<_> = summary["skipped"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|each| each["file"].as_str())
        .collect();
    skipped.sort_unstable();
    assert_eq!((walked.code, skipped), (1, vec!["locked", "locked.yaml"]));
    for (name, run) in named {
        assert!(
            run.code == 2 && run.stderr.contains(&format!("cannot read {name}:")),
            "{name}: {}",
            run.stderr
        );
    }
}

#[test]
fn the_output_is_the_same_for_any_number_of_threads() {
    let folder = beside_a_fault();
    let port = "containers: [{name: a, image: a, ports: [{containerPort: 80, hostPort: 80}]}]";
    (0..60).for_each(|n| {
        folder.write(
            &format!("apps/{n}.yaml"),
            deployment(&format!("app-{n}"), n % 5, port),
        )
    });
    let with = |jobs| {
        folder
            .run(&["--nodes", "nodes.yaml", "--format", "json", "--jobs", jobs])
            .stdout
    };
    assert!(with("1").contains("host-port-conflict"));
    assert_eq!(with("1"), with("7"));
}
