//! What podlint does on a GitHub Actions runner.

use std::process::Command;

use crate::support::{Folder, NODES, Run, deployment};

fn project(file: &str, count: usize) -> Folder {
    let stranded = |index| deployment(&format!("web-{index}"), 1, "nodeSelector: {disktype: nvme}");
    let manifests: String = (0..count).map(stranded).collect();
    Folder::with(&[
        ("podlint.yaml", "nodes: nodes.yaml"),
        ("nodes.yaml", NODES),
        (file, &manifests),
    ])
}

/// With the runner's variables. The job summary is `summary.md`.
pub fn on_runner(folder: &Folder, args: &[&str]) -> Command {
    let mut command = folder.command(args);
    command
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_WORKSPACE", folder.root());
    command.env("GITHUB_STEP_SUMMARY", folder.path("summary.md"));
    command
}

#[test]
fn annotations_stand_beside_the_readable_output() {
    let folder = project("a,b%.yaml", 1);
    let run = Run::of(&mut on_runner(&folder, &[]), "");
    let (annotation, readable) = run.stdout.split_once('\n').unwrap();
    let (properties, message) = annotation
        .strip_prefix("::error ")
        .unwrap()
        .split_once("::")
        .unwrap();
    assert!(
        properties.starts_with("file=a%2Cb%25.yaml,line=13,endLine=13,col="),
        "{properties}"
    );
    assert!(
        properties.ends_with(",title=podlint%3A unsatisfiable-selector"),
        "{properties}"
    );
    assert!(
        message.starts_with("Deployment default/web-0") && message.contains("%0Aa,b%25.yaml:13: "),
        "{message}"
    );
    assert_eq!((run.code, readable), (1, folder.run(&[]).stdout.as_str()));
}

#[test]
fn a_format_that_was_asked_for_wins() {
    let folder = project("web.yaml", 1);
    assert_eq!(
        Run::of(&mut on_runner(&folder, &["--format", "json"]), "").json(),
        folder.report(&[])
    );
    assert!(!folder.path("summary.md").exists());
}

#[test]
fn paths_start_at_the_repository_wherever_it_is_checked_out() {
    let folder = project("checkout/apps/web.yaml", 1);
    let annotation = || {
        Run::of(
            on_runner(&folder, &[]).current_dir(folder.path("checkout/apps")),
            "",
        )
        .stdout
    };
    assert!(annotation().starts_with("::error file=checkout/apps/web.yaml,"));
    folder.write("checkout/.git", "gitdir: elsewhere");
    assert!(annotation().starts_with("::error file=apps/web.yaml,"));
}

#[test]
fn standard_input_is_annotated_without_a_file() {
    let folder = project("web.yaml", 1);
    let run = Run::of(&mut on_runner(&folder, &["-"]), &folder.read("web.yaml"));
    assert!(
        run.stdout.starts_with("::error title=") && run.stdout.contains("%0A<stdin>:13: "),
        "{}",
        run.stdout
    );
}

#[test]
fn the_summary_is_appended_and_stays_within_its_limit() {
    let folder = project("web.yaml", 600);
    folder.write("summary.md", "Earlier.\n");
    assert_eq!(Run::of(&mut on_runner(&folder, &[]), "").code, 1);
    let summary = folder.read("summary.md");
    assert!(
        summary.starts_with("Earlier.\n## podlint\n\n600 errors in 1 file."),
        "{summary}"
    );
    let rows = summary
        .matches("\n| error | `unsatisfiable-selector` | web.yaml:")
        .count();
    assert!(
        summary.ends_with(&format!("The log has {} more findings.\n\n", 600 - rows)),
        "{summary}"
    );
}

#[test]
fn a_summary_that_cannot_be_written_does_not_fail_the_run() {
    let folder = project("web.yaml", 0);
    let run = Run::of(
        on_runner(&folder, &[]).env("GITHUB_STEP_SUMMARY", folder.path("no/such/file")),
        "",
    );
    assert_eq!(run.code, 0);
    assert!(run.stderr.contains("The job summary was not written"));
}

#[test]
fn a_broken_config_is_annotated() {
    let folder = project("web.yaml", 1);
    folder.write("podlint.yaml", "nodes: gone.yaml");
    let run = Run::of(&mut on_runner(&folder, &[]), "");
    assert!(
        run.code == 2 && run.stdout.starts_with("::error file=podlint.yaml,line=1,"),
        "{}",
        run.stdout
    );
    assert!(
        folder
            .read("summary.md")
            .contains("**Could not run:** gone.yaml does not exist")
    );
}
