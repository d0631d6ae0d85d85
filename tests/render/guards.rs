//! What bounds the programs that --render runs.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::Instant;

use crate::gitops_support::*;
use crate::support::{Folder, Run, deployment};
use crate::{rendered, with_chart};

/// With nothing on the PATH but the folder `.bin`.
fn run_with_own_programs(folder: &Folder) -> Run {
    Run::of(
        folder
            .command(&with_nodes(&["--render", "--format", "json"]))
            .env("PATH", folder.path(".bin")),
        "",
    )
}

pub fn installed(program: &str) -> std::path::PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&path)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
        .unwrap()
}

pub fn write_script(folder: &Folder, name: &str, commands: &str) {
    folder.write(name, format!("#!/bin/sh\n{commands}\n"));
    fs::set_permissions(folder.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

fn root() -> Folder {
    repo(&[
        (
            "kustomization.yaml",
            "resources: [a.yaml]\nnamePrefix: own-",
        ),
        ("a.yaml", &deployment("web", 1, "")),
    ])
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_missing_program_is_exit_2() {
    for (folder, program) in [(with_chart(&[]), "helm"), (root(), "kustomize")] {
        let run = run_with_own_programs(&folder);
        assert_eq!(run.code, 2);
        assert!(
            run.stderr.contains(&format!("needs {program}")),
            "{}",
            run.stderr
        );
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn kubectl_stands_in_for_kustomize() {
    let folder = root();
    fs::create_dir(folder.path(".bin")).unwrap();
    symlink(installed("kubectl"), folder.path(".bin/kubectl")).unwrap();
    assert_eq!(
        workloads(&run_with_own_programs(&folder).json()),
        ["default/own-web fits"]
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_program_is_stopped_at_the_time_limit() {
    let folder = with_chart(&[("podlint.yaml", "renderTimeout: 1")]);
    write_script(
        &folder,
        ".bin/helm",
        &format!("exec {} 60", installed("sleep").display()),
    );
    let start = Instant::now();
    let report = run_with_own_programs(&folder).json();
    assert!(
        report["findings"][0]["message"]
            .as_str()
            .unwrap()
            .contains("time limit of 1 s"),
        "{report}"
    );
    assert!(start.elapsed().as_secs() < 30);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn exec_plugins_stay_off() {
    let function = "{config.kubernetes.io/function: 'exec: {path: ./plugin.sh}'}";
    let generator = format!(
        "{{apiVersion: example.com/v1, kind: Own, metadata: {{name: a, annotations: {function}}}}}"
    );
    let folder = repo(&[
        ("kustomization.yaml", "generators: [a.yaml]"),
        ("a.yaml", &generator),
    ]);
    write_script(
        &folder,
        "plugin.sh",
        &format!("touch {}", folder.path("ran").display()),
    );
    assert_eq!(
        rendered(&folder),
        ["warning render-failed kustomization.yaml:1"]
    );
    assert!(!folder.path("ran").exists());
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_release_name_is_neither_an_option_nor_a_command() {
    let folder = with_chart(&[]);
    let out = folder.path("out").display().to_string();
    for name in [format!("--output-dir={out}"), format!("a; touch {out}")] {
        let chart = "chart: {spec: {chart: web, sourceRef: {kind: GitRepository}}}";
        folder.write(
            "a.yaml",
            helm_release("web", &format!("{chart}\nreleaseName: '{name}'")),
        );
        folder.write(
            "kustomization.yaml",
            format!(
                "helmGlobals: {{chartHome: .}}\nhelmCharts: [{{name: web, releaseName: '{name}'}}]"
            ),
        );
        assert_eq!(
            rendered(&folder),
            [
                "warning render-failed a.yaml:4",
                "warning render-failed kustomization.yaml:1"
            ]
        );
        assert!(!folder.path("out").exists());
    }
}
