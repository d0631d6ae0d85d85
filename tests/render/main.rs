//! Tests of --render through the real helm and kustomize: `cargo test --test render -- --ignored`.

#![allow(
    clippy::unwrap_used,
    reason = "in a test, a panic is the failure report"
)]

mod cache;
mod charts;
#[path = "../cli/lsp/editor.rs"]
#[allow(dead_code, reason = "the other tests use the rest")]
mod editor;
mod editors;
mod examples;
mod fetch;
mod flux;
#[path = "../cli/gitops_support.rs"]
mod gitops_support;
mod guards;
mod helmfile;
mod hook;
mod inventories;
mod overlays;
mod repositories;
mod server;
mod sources_of_values;
#[path = "../cli/support.rs"]
#[allow(dead_code, reason = "the other tests use the rest")]
mod support;

use gitops_support::{repo, with_nodes};
use support::Folder;

/// A chart in the folder `web`, with one Deployment that is named for the release.
const CHART: [(&str, &str); 3] = [
    (
        "web/Chart.yaml",
        "{apiVersion: v2, name: web, version: 1.0.0}",
    ),
    (
        "web/values.yaml",
        "replicaCount: 1\nnodeSelector: {}\ncores: 100m\n",
    ),
    ("web/templates/web.yaml", TEMPLATE),
];

const FAILED: &str = "it failed to render (see its `render-failed` finding)";

const TEMPLATE: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      containers:
        - name: app
          image: app
          resources:
            requests:
              cpu: {{ .Values.cores }}
";

fn with_chart(files: &[(&str, &str)]) -> Folder {
    repo(&[&CHART, files].concat())
}

fn rendered(folder: &Folder) -> Vec<String> {
    folder.findings(&with_nodes(&["--render"]))
}

fn report(folder: &Folder) -> serde_json::Value {
    folder.report(&with_nodes(&["--render"]))
}

/// The one finding of a pod that selects no node.
fn error_at(place: &str) -> [String; 1] {
    [format!("error unsatisfiable-selector {place}")]
}
