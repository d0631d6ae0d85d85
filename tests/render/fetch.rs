//! --fetch-charts, against a server on loopback.

use serde_json::Value;

use crate::gitops_support::*;
use crate::server::Server;
use crate::support::{Folder, Run};
use crate::{report, with_chart};

const NOT_DOWNLOADED: &str = "it could not be downloaded (see its `render-failed` finding)";

/// With every cache inside the folder.
fn fetched(folder: &Folder) -> Value {
    let mut command = folder.command(&with_nodes(&[
        "--render",
        "--fetch-charts",
        "--format",
        "json",
    ]));
    command
        .env("PODLINT_CACHE_DIR", folder.path(".cache/podlint"))
        .env("HELM_CACHE_HOME", folder.path(".cache/helm"));
    Run::of(&mut command, "").json()
}

fn findings(report: &Value) -> Vec<String> {
    let line = |each: &Value| {
        format!("{} {} {}", each["severity"], each["rule"], each["file"]).replace('"', "")
    };
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

fn flux_source(kind: &str, spec: &str) -> String {
    object("source.toolkit.fluxcd.io/v1", kind, "own", spec)
}

fn from_repository(name: &str, chart: &str, version: &str) -> String {
    let chart = format!(
        "{{chart: '{chart}', version: '{version}', sourceRef: {{kind: HelmRepository, name: own}}}}"
    );
    helm_release(
        name,
        &format!("chart: {{spec: {chart}}}\nvalues: {{{HDD}}}"),
    )
}

/// Each way to name a remote chart, with the file that holds its values.
fn remote_charts(server: &Server) -> Vec<(Folder, &'static str)> {
    let url = server.url();
    let oci = format!("oci://{}/charts", server.host);
    let release = from_repository("web", "web", "1.0.0");
    let by_reference = helm_release(
        "web",
        &format!("chartRef: {{kind: OCIRepository, name: own}}\nvalues: {{{HDD}}}"),
    );
    let source = format!(
        "source: {{repoURL: '{url}', chart: web, targetRevision: 1.0.0, helm: {{valuesObject: {{{HDD}}}}}}}"
    );
    let inflated = format!(
        "helmCharts: [{{name: web, repo: '{url}', version: 1.0.0, releaseName: web, valuesInline: {{{HDD}}}}}]"
    );
    let parent = format!(
        "{{apiVersion: v2, name: all, version: 1.0.0, dependencies: [{{name: web, version: 1.0.0, repository: '{url}'}}]}}"
    );
    let flux = |release: &str, kind, spec: String| {
        (
            repo(&[("a.yaml", release), ("b.yaml", &flux_source(kind, &spec))]),
            "a.yaml",
        )
    };
    vec![
        flux(&release, "HelmRepository", format!("url: {url}")),
        flux(
            &release,
            "HelmRepository",
            format!("{{type: oci, insecure: true, url: '{oci}'}}"),
        ),
        flux(
            &by_reference,
            "OCIRepository",
            format!("{{insecure: true, url: '{oci}/web', ref: {{tag: 1.0.0}}}}"),
        ),
        (repo(&[("a.yaml", &application("web", &source))]), "a.yaml"),
        (
            repo(&[("kustomization.yaml", &inflated)]),
            "kustomization.yaml",
        ),
        (
            repo(&[
                ("Chart.yaml", &parent),
                ("values.yaml", &format!("web: {{{HDD}}}")),
            ]),
            "values.yaml",
        ),
    ]
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_remote_chart_is_fetched_once_and_only_on_request() {
    let server = Server::start();
    for (folder, file) in remote_charts(&server) {
        assert_eq!(
            unchecked(&report(&folder)),
            ["it needs a remote chart (use --fetch-charts)"]
        );
        assert_eq!(server.take_requests(), 0, "{file}");
        for is_cached in [false, true] {
            let report = fetched(&folder);
            assert_eq!(
                findings(&report),
                [format!("error unsatisfiable-selector {file}")],
                "{report}"
            );
            assert_eq!(server.take_requests() == 0, is_cached, "{file}");
        }
        assert!(!folder.path("charts").exists());
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_range_of_versions_is_fetched_once_a_run() {
    let server = Server::start();
    let releases = from_repository("a", "web", "1.x") + &from_repository("b", "web", "1.x");
    let folder = repo(&[(
        "a.yaml",
        &(releases + &flux_source("HelmRepository", &format!("url: {}", server.url()))),
    )]);
    for _ in 0..2 {
        assert_eq!(
            workloads(&fetched(&folder)),
            ["default/a unschedulable", "default/b unschedulable"]
        );
        assert!((1..=2).contains(&server.take_requests()));
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn nothing_else_is_downloaded() {
    let server = Server::start();
    let url = format!("{}/a.yaml", server.url());
    let transformer = format!(
        "{{apiVersion: builtin, kind: PatchTransformer, metadata: {{name: a}}, path: '{url}'}}"
    );
    for kustomization in [
        format!("patches: [{{path: '{url}'}}]"),
        format!("configMapGenerator: [{{name: a, files: ['a={url}']}}]"),
        "transformers: [transformer.yaml]".to_owned(),
        format!("transformers:\n- |\n  {transformer}\n"),
    ] {
        let folder = repo(&[
            ("kustomization.yaml", &kustomization),
            ("transformer.yaml", &transformer),
        ]);
        assert_eq!(
            unchecked(&fetched(&folder)),
            ["kustomize would download it (keep a copy in the repository)"],
            "{kustomization}"
        );
    }
    let folder = with_chart(&[(
        "web/values.schema.json",
        &format!("{{\"$ref\":\n\"{url}\"}}"),
    )]);
    assert_eq!(workloads(&report(&folder)), ["default/web fits"]);
    assert_eq!(server.take_requests(), 0);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_name_is_no_option_and_stays_in_the_cache() {
    let server = Server::start();
    let url = server.url();
    for (url, chart, version) in [
        (url.as_str(), "--untardir=out", "1.0.0"),
        (&url, "../../../../out", "1.0.0"),
        (&url, "web", "1.0.0-/../../../../../../out"),
        (&url, "web", "--destination=out"),
        ("--help", "web", "1.0.0"),
        ("file://out", "web", "1.0.0"),
    ] {
        let source = flux_source("HelmRepository", &format!("url: '{url}'"));
        let folder = repo(&[(
            "a.yaml",
            &(from_repository("web", chart, version) + &source),
        )]);
        assert_eq!(
            unchecked(&fetched(&folder)),
            [if url.starts_with("http") && chart == "web" {
                NOT_DOWNLOADED
            } else {
                crate::FAILED
            }],
            "{url} {chart} {version}"
        );
        assert!(
            ["out", ".cache/out", ".cache/podlint/out"]
                .iter()
                .all(|path| !folder.path(path).exists())
        );
    }
}
