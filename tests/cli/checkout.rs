//! Nothing that a repository names leads out of its checkout, and no special file hangs a run.

use std::os::unix::fs::symlink;
use std::process::Command;

use crate::gitops_support::{HDD, unchecked};
use crate::support::{Folder, NODES, Run, deployment};

/// A checkout in `repo`, beside a folder that it must not see.
fn beside_a_secret() -> Folder {
    Folder::with(&[
        ("repo/.git/HEAD", ""),
        ("repo/podlint.yaml", "nodes: nodes.yaml"),
        ("repo/nodes.yaml", NODES),
        ("repo/web.yaml", &deployment("web", 1, "")),
        ("outside/kustomization.yaml", "resources: [zebra.yaml]"),
        (
            "outside/zebra.yaml",
            &deployment("zebra", 1, &format!("{HDD}\nhostpid: true")),
        ),
    ])
}

fn run(folder: &Folder, args: &[&str]) -> Run {
    Run::of(folder.command(args).current_dir(folder.path("repo")), "")
}

fn assert_stays_inside(folder: &Folder, args: &[&str]) {
    let run = run(
        folder,
        &[args, &["--fail-on-unchecked", "--format", "json"]].concat(),
    );
    assert!(
        run.code == 1 && !run.stdout.contains("hdd"),
        "{}",
        run.stdout
    );
    assert!(
        unchecked(&run.json())[0].contains("outside the checkout"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_link_is_neither_read_nor_fixed() {
    let folder = beside_a_secret();
    symlink("../outside/zebra.yaml", folder.path("repo/link.yaml")).unwrap();
    assert_stays_inside(&folder, &[]);
    assert_stays_inside(&folder, &["--changed", "link.yaml"]);
    run(&folder, &["--fix"]);
    assert!(folder.read("outside/zebra.yaml").contains("hostpid"));
    assert!(
        run(&folder, &["../outside/zebra.yaml"])
            .stdout
            .contains("hdd")
    );
}

#[test]
fn a_kustomization_stays_inside() {
    let folder = beside_a_secret();
    for path in [
        "../outside",
        folder.path("outside/zebra.yaml").to_str().unwrap(),
    ] {
        folder.write("repo/kustomization.yaml", format!("resources: [{path}]"));
        assert_stays_inside(&folder, &[]);
    }
}

#[test]
fn no_output_is_written_through_a_link() {
    let folder = beside_a_secret();
    symlink("../outside/new.json", folder.path("repo/out")).unwrap();
    for flag in ["--write-baseline", "--sarif-file"] {
        assert_eq!(run(&folder, &[flag, "out"]).code, 2);
    }
    assert!(!folder.path("outside/new.json").exists());
}

#[test]
fn an_inventory_outside_is_used_and_never_quoted() {
    let folder = beside_a_secret();
    folder.write("repo/podlint.yaml", "nodes: ../outside/nodes.yaml");
    folder.write("repo/web.yaml", deployment("web", 1, HDD));
    folder.write(
        "outside/nodes.yaml",
        NODES.replace("disktype: ssd}", "disktype: ssd} # hunter2"),
    );
    let used = run(&folder, &[]);
    assert!(
        used.code == 1 && !used.stdout.contains("hunter2"),
        "{}",
        used.stdout
    );
    folder.write(
        "outside/nodes.yaml",
        "pools: [{name: a, allocatable: {cpu: hunter2}}]",
    );
    let refused = run(&folder, &[]);
    assert!(
        refused.code == 2 && !refused.stderr.contains("hunter2"),
        "{}",
        refused.stderr
    );
}

#[test]
fn a_link_loop_ends_with_a_message() {
    let folder = beside_a_secret();
    folder.write("repo/kustomization.yaml", "resources: [web.yaml, again]");
    symlink(".", folder.path("repo/again")).unwrap();
    let report = run(&folder, &["--format", "json"]).json();
    assert_eq!(report["workloads"].as_array().unwrap().len(), 1);
    assert!(
        unchecked(&report)[0].contains("includes itself"),
        "{report}"
    );
}

#[test]
fn a_named_pipe_is_counted_and_never_opened() {
    for name in ["pipe.yaml", ".gitignore"] {
        let folder = beside_a_secret();
        assert!(
            Command::new("mkfifo")
                .arg(folder.path("repo").join(name))
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(run(&folder, &["--fail-on-unchecked"]).code, 1, "{name}");
    }
}

#[test]
fn a_pipe_that_is_named_is_read_and_must_not_be_empty() {
    let folder = beside_a_secret();
    assert_eq!(folder.pipe(&["/dev/stdin"], "").code, 2);
    assert_eq!(
        folder
            .pipe(&["/dev/stdin"], &deployment("web", 1, "hostpid: true"))
            .code,
        1
    );
}
