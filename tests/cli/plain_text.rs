//! Text from users' files stays text in every output.

use std::io::Read;
use std::process::Stdio;

use serde_json::json;

use crate::formats::elements;
use crate::github::on_runner;
use crate::support::{Folder, NODES, Run, deployment};

const NAME: &str = "x\n::warning::forged\r\n  ::stop-commands::t ##[error]y %0A <b>|&]]>\u{1b}[2J\u{9b}\u{202e}\0 [a](b)";
const FORMATS: [&str; 7] = [
    "human", "short", "json", "sarif", "github", "gitlab", "junit",
];

/// The name is that of a cluster, a pool, a workload, a field and, where it can be, a file.
fn project() -> Folder {
    let name = json!(NAME).to_string().replace('\u{9b}', "\\u009b");
    let config = format!("clusters: {{{name}: {{nodes: nodes.yaml, paths: ['**']}}}}");
    let manifests = [
        deployment(
            "web",
            1,
            "nodeSelector: {disktype: ssd-pro} # ##[error]in a comment",
        ),
        deployment("fine", 1, ""),
        deployment(
            &name,
            1,
            &format!("{name}: 1\nnodeSelector:\n  {name}: a\n  {name}: b"),
        ),
    ];
    let file = if cfg!(unix) {
        "::error::a\n##[error]\u{1b}.yaml"
    } else {
        "##[error].yaml"
    };
    let nodes = NODES.replace("general", &name);
    Folder::with(&[
        ("podlint.yaml", &config),
        ("nodes.yaml", &nodes),
        (file, &manifests.concat()),
    ])
}

/// The lines that a runner would look at for a command.
fn commands(text: &str) -> Vec<&str> {
    text.split(['\n', '\r'])
        .filter(|line| line.trim_start().starts_with("::") || line.contains("##["))
        .collect()
}

fn assert_plain(text: &str) {
    assert!(
        !text.contains(|next: char| (next.is_control() && next != '\n') || next == '\u{202e}'),
        "{text:?}"
    );
    assert!(
        !text
            .lines()
            .any(|line| line.trim_start().starts_with("::warning::forged")),
        "{text}"
    );
}

#[test]
fn no_output_holds_a_control_character_or_a_line_that_a_name_began() {
    let folder = project();
    let checks = FORMATS.map(|format| vec!["--format", format]);
    for args in checks.into_iter().chain([
        vec!["fit"],
        vec!["fit", "--format", "json"],
        vec!["--cluster", "x"],
    ]) {
        let run = folder.run(&args);
        let printed = run.stdout + &run.stderr;
        assert!(
            printed.contains("forged") || args[0] == "--cluster",
            "{args:?}: {printed}"
        );
        assert_plain(&printed);
    }
}

#[test]
fn a_runner_finds_no_command_but_the_annotations() {
    let folder = project();
    let findings = folder.report(&[])["findings"].as_array().unwrap().len();
    for format in FORMATS {
        let run = Run::of(&mut on_runner(&folder, &["--format", format]), "");
        let printed = run.stdout + &run.stderr;
        assert_eq!(
            commands(&printed).len(),
            if format == "github" { findings } else { 0 },
            "{printed}"
        );
        assert!(!printed.contains("##["), "{printed}");
    }
    let others: [&[&str]; 3] = [
        &["fit"],
        &["--format", "human", "##[error]"],
        &["--a\n::error::b"],
    ];
    for args in others {
        let run = Run::of(&mut on_runner(&folder, args), "");
        let printed = run.stdout + &run.stderr;
        assert!(
            printed.contains(r"\u00") && commands(&printed).is_empty(),
            "{args:?}: {printed}"
        );
    }
}

#[test]
fn a_diff_on_a_runner_holds_no_command_from_its_context() {
    let pod = "nodeSelector:\n  disktype: ssd\n  disktype: ssd\nhostname: |\n  ::error::forged";
    let folder = Folder::with(&[("web.yaml", &deployment("web", 1, pod))]);
    assert_eq!(commands(&folder.run(&["--diff"]).stdout).len(), 1);
    assert!(commands(&Run::of(&mut on_runner(&folder, &["--diff"]), "").stdout).is_empty());
}

#[test]
fn json_keeps_the_exact_name_on_a_runner() {
    let report = Run::of(&mut on_runner(&project(), &["--format", "json"]), "").json();
    assert_eq!(report["findings"][0]["cluster"], NAME);
}

#[test]
fn a_name_adds_no_element_cell_or_link() {
    let folder = project();
    let junit = elements(&folder.run(&["--format", "junit"]).stdout);
    assert!(
        junit.len() > 3 && !junit.contains(&"b".to_owned()),
        "{junit:?}"
    );
    let sarif = folder.run(&["--format", "sarif"]).json();
    assert!(
        sarif["runs"][0]["results"][0]["message"]["text"]
            .as_str()
            .unwrap()
            .contains(r"\[a\](b)")
    );
    Run::of(&mut on_runner(&folder, &[]), "");
    let summary = folder.read("summary.md");
    assert_plain(&summary);
    assert!(
        summary.contains("&lt;b&gt;") && !summary.contains("<b>") && !summary.contains("[a]("),
        "{summary}"
    );
    assert!(
        summary
            .lines()
            .filter(|line| line.contains('|'))
            .all(|row| row.matches('|').count() == 6),
        "{summary}"
    );
}

#[test]
fn colour_is_used_only_when_asked_for_or_on_a_terminal() {
    let folder = project();
    let is_coloured = |args| {
        Run::of(folder.command(args).env("NO_COLOR", "1"), "")
            .stdout
            .contains('\u{1b}')
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&["--color", "always"]));
}

#[test]
fn a_closed_pipe_ends_quietly_with_the_verdict() {
    let manifests: String = (0..1500)
        .map(|index| deployment(&format!("w{index}"), 1, "nodeSelector: {a: b}"))
        .collect();
    let folder = Folder::with(&[("nodes.yaml", NODES), ("web.yaml", &manifests)]);
    for format in FORMATS {
        let mut command =
            folder.command(&["web.yaml", "--nodes", "nodes.yaml", "--format", format]);
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{format}: {said}");
        assert!(
            said.is_empty() || said.starts_with("1500 errors"),
            "{format}: {said}"
        );
    }
}
