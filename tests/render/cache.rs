//! Each thing is rendered once, only if it is affected, and never from stale inputs.

#![cfg(unix)]

use std::fs;

use serde_json::Value;

use crate::gitops_support::{flux_kustomization, helm_release, object, with_nodes};
use crate::guards::{installed, write_script};
use crate::support::{Folder, Run, deployment};
use crate::{TEMPLATE, with_chart};

/// Each file with what stands in it for a disk type.
fn inputs() -> Vec<(&'static str, String)> {
    let source = |name| {
        object(
            "source.toolkit.fluxcd.io/v1",
            "HelmChart",
            name,
            "{chart: web, sourceRef: {kind: GitRepository}, valuesFiles: [web/values.yaml, shared/DISK.yaml]}",
        )
    };
    let selector = |key: &str| format!("nodeSelector: {{{key}: DISK}}");
    let release = |name: &str, rest: &str| {
        helm_release(
            name,
            &format!("chart: {{spec: {{chart: web, sourceRef: {{kind: GitRepository}}}}}}\n{rest}"),
        )
    };
    let patch = "patches: [{target: {name: patched}, patch: '- {op: add, path: /spec/template/spec/nodeSelector, value: {disktype: DISK}}'}]";
    vec![
        (
            "plain/web.yaml",
            deployment("plain", 1, &selector("disktype")),
        ),
        (
            "patched/kustomization.yaml",
            format!("resources: [web.yaml]\n{patch}"),
        ),
        (
            "inline/web.yaml",
            release("inline", &format!("values: {{{}}}", selector("disktype"))),
        ),
        ("stored/values.yaml", selector("disktype")),
        ("site/site.env", "SITE=DISK".to_owned()),
        ("site/source.yaml", source("own")),
        (
            "helped/chart/templates/_disk.tpl",
            "{{ define \"disk\" }}DISK{{ end }}".to_owned(),
        ),
    ]
}

fn fleet() -> Folder {
    let local = "chart: {spec: {chart: web, sourceRef: {kind: GitRepository}}}";
    let generator = |fields: &str| {
        format!("configMapGenerator: [{{{fields}, options: {{disableNameSuffixHash: true}}}}]")
    };
    let helped = TEMPLATE.replace(
        "{{- toYaml .Values.nodeSelector | nindent 8 }}",
        "{disktype: {{ include \"disk\" . }} }",
    );
    let folder = with_chart(&[
        ("podlint.yaml", "render: true"),
        ("shared/ssd.yaml", "nodeSelector: {disktype: ssd}"),
        ("shared/hdd.yaml", "nodeSelector: {disktype: hdd}"),
        ("patched/web.yaml", &deployment("patched", 1, "")),
        (
            "stored/web.yaml",
            &helm_release(
                "stored",
                &format!("{local}\nvaluesFrom: [{{kind: ConfigMap, name: stored}}]"),
            ),
        ),
        (
            "stored/kustomization.yaml",
            &format!(
                "resources: [web.yaml]\n{}",
                generator("name: stored, files: [values.yaml]")
            ),
        ),
        (
            "site/kustomization.yaml",
            &format!(
                "resources: [source.yaml]\n{}",
                generator("name: site, envs: [site.env]")
            ),
        ),
        (
            "varied/web.yaml",
            &deployment("varied", 1, "nodeSelector: {disktype: '${SITE}'}"),
        ),
        (
            "sourced/web.yaml",
            &helm_release("sourced", "chartRef: {kind: HelmChart, name: own}"),
        ),
        (
            "helped/chart/Chart.yaml",
            "{apiVersion: v2, name: helped, version: 1.0.0}",
        ),
        ("helped/chart/values.yaml", "{replicaCount: 1, cores: 1}"),
        ("helped/chart/templates/web.yaml", &helped),
        (
            "helped/web.yaml",
            &helm_release("helped", &local.replace("web", "helped/chart")),
        ),
        ("plain/kustomization.yaml", "resources: [web.yaml]"),
        ("inline/kustomization.yaml", "resources: [web.yaml]"),
    ]);
    let names = [
        "plain", "patched", "inline", "stored", "site", "sourced", "helped",
    ];
    let syncs = names
        .map(|name| flux_kustomization(name, &format!("path: {name}")))
        .concat();
    let varied = flux_kustomization(
        "varied",
        "path: varied\npostBuild: {substituteFrom: [{kind: ConfigMap, name: site}]}",
    );
    folder.write(
        "cluster/apps.yaml",
        syncs + &varied + &flux_kustomization("own", "path: cluster"),
    );
    for (name, text) in inputs() {
        folder.write(name, text.replace("DISK", "ssd"));
    }
    folder.write(".gitignore", ".bin");
    write_script(
        &folder,
        ".bin/git",
        &format!("exec {} \"$@\"", installed("git").display()),
    );
    for program in ["helm", "kustomize"] {
        let commands = format!(
            "echo {program} >> {}\nexec {} \"$@\"",
            folder.path(".bin/calls").display(),
            installed(program).display()
        );
        write_script(&folder, &format!(".bin/{program}"), &commands);
    }
    folder
}

/// The report, and the programs that were started.
fn counted(folder: &Folder, args: &[&str]) -> (Value, Vec<String>) {
    folder.write(".bin/calls", "");
    let mut command = folder.command(&with_nodes(&[args, &["--format", "json"]].concat()));
    let report = Run::of(command.env("PATH", folder.path(".bin")), "").json();
    (
        report,
        folder
            .read(".bin/calls")
            .lines()
            .map(str::to_owned)
            .collect(),
    )
}

fn empty_the_cache(folder: &Folder) {
    fs::remove_dir_all(folder.cache.path()).unwrap();
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_warm_run_starts_nothing_and_says_the_same() {
    let folder = fleet();
    let (cold, calls) = counted(&folder, &[]);
    assert_eq!(
        cold["summary"]["checked"],
        serde_json::json!({"full": 7, "partial": 0, "unchecked": 0})
    );
    assert_eq!(counted(&folder, &[]), (cold.clone(), Vec::new()));

    for (place, entry) in fs::read_dir(folder.cache.path().join("renders"))
        .unwrap()
        .enumerate()
    {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        fs::write(
            path,
            if place % 2 == 0 {
                text.replace("kind", "kinb")
            } else {
                text[..text.len() / 2].to_owned()
            },
        )
        .unwrap();
    }
    let (repaired, again) = counted(&folder, &[]);
    assert_eq!((repaired, again.len()), (cold, calls.len()));

    write_script(
        &folder,
        ".bin/helm",
        &format!("{}# another version", folder.read(".bin/helm")),
    );
    assert_eq!(counted(&folder, &[]).1, ["helm"; 4]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn after_any_edit_a_warm_run_equals_a_cold_one() {
    let folder = fleet();
    let inputs = inputs();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut order: Vec<_> = (0..2 * inputs.len())
        .map(|step| step % inputs.len())
        .collect();
    rng.shuffle(&mut order);
    let mut before = counted(&folder, &[]).0;
    for place in order {
        let (name, text) = &inputs[place];
        let disk = if folder.read(name) == text.replace("DISK", "ssd") {
            "hdd"
        } else {
            "ssd"
        };
        folder.write(name, text.replace("DISK", disk));
        let warm = counted(&folder, &[]).0;
        assert_ne!(warm, before, "{name}");
        empty_the_cache(&folder);
        before = counted(&folder, &[]).0;
        assert_eq!(warm, before, "{name}");
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_changed_file_renders_only_what_it_affects_and_misses_nothing() {
    let folder = fleet();
    for (name, text) in inputs() {
        folder.write(name, text.replace("DISK", "hdd"));
        let whole = counted(&folder, &[]).0;
        assert_eq!(whole["findings"].as_array().unwrap().len(), 1, "{name}");
        empty_the_cache(&folder);
        let (own, calls) = counted(&folder, &["--changed", name]);
        assert_eq!(own["findings"], whole["findings"], "{name}");
        assert!(
            calls.len() <= if name.starts_with("site") { 3 } else { 2 },
            "{name}: {calls:?}"
        );
        folder.write(name, text.replace("DISK", "ssd"));
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn runs_that_share_a_cache_agree() {
    let folder = fleet();
    let run = || folder.report(&with_nodes(&[]));
    let reports = std::thread::scope(|scope| {
        [scope.spawn(run), scope.spawn(run), scope.spawn(run)].map(|thread| thread.join().unwrap())
    });
    assert_eq!(reports, [run(), run(), run()]);
    let mode = std::os::unix::fs::PermissionsExt::mode(
        &folder
            .cache
            .path()
            .join("renders")
            .metadata()
            .unwrap()
            .permissions(),
    );
    assert_eq!(mode & 0o077, 0);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn since_renders_only_what_differs_and_misses_nothing() {
    let folder = fleet();
    folder.commit();
    for (name, text) in inputs() {
        folder.write(name, text.replace("DISK", "hdd"));
        let whole = counted(&folder, &[]).0;
        empty_the_cache(&folder);
        let (own, calls) = counted(&folder, &["--since", "main"]);
        assert_eq!(own["findings"], whole["findings"], "{name}");
        assert!(
            matches!(&own["changes"].as_array().unwrap()[..], [change] if change["before"] == "fits"),
            "{name}: {}",
            own["changes"]
        );
        assert!(
            calls.len() <= if name.starts_with("site") { 5 } else { 4 },
            "{name}: {calls:?}"
        );
        folder.write(name, text.replace("DISK", "ssd"));
    }
    // Only the old side has the file that tells which release is affected.
    folder.write(
        "site/kustomization.yaml",
        folder
            .read("site/kustomization.yaml")
            .replace("[source.yaml]", "[]"),
    );
    fs::remove_file(folder.path("site/source.yaml")).unwrap();
    let changes = &counted(&folder, &["--since", "main"]).0["changes"];
    assert!(
        matches!(&changes.as_array().unwrap()[..], [change] if change["name"] == "sourced" && change["after"] == "unknown"),
        "{changes}"
    );
}
