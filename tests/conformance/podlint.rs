//! Runs podlint as a user would, and reads its JSON.

use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use crate::recording::{FACTS, MANIFESTS, NODES};

#[derive(Deserialize)]
pub struct Report {
    pub findings: Vec<Finding>,
    pub workloads: Vec<Workload>,
}

#[derive(Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: String,
    pub message: String,
    pub object: Option<Named>,
}

#[derive(Deserialize)]
pub struct Named {
    kind: String,
    namespace: String,
    name: String,
}

impl Named {
    pub fn id(&self) -> String {
        format!("{}/{}/{}", self.kind, self.namespace, self.name)
    }
}

impl Finding {
    pub fn is_between_workloads(&self) -> bool {
        [
            "insufficient-capacity",
            "host-port-conflict",
            "anti-affinity-conflict",
        ]
        .contains(&self.rule.as_str())
    }
}

#[derive(Deserialize)]
pub struct Workload {
    #[serde(flatten)]
    pub object: Named,
    pub verdict: String,
    pub nodes: Option<Vec<String>>,
}

impl Report {
    pub fn of(podlint: &Path, folder: &Path) -> Self {
        // The child starts in `folder`, where a relative path to the binary would mean something else.
        let output = Command::new(std::path::absolute(podlint).expect("a path to podlint"))
            .args([
                "--format",
                "json",
                "--list-nodes",
                "--nodes",
                NODES,
                "--nodes",
                FACTS,
                MANIFESTS,
            ])
            .current_dir(folder)
            .output()
            .unwrap_or_else(|error| panic!("cannot run {}: {error}", podlint.display()));
        let folder = folder.display();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            matches!(output.status.code(), Some(0 | 1)),
            "podlint failed in {folder}: {}\n{stderr}",
            output.status
        );
        serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|error| panic!("podlint's JSON in {folder}: {error}"))
    }

    pub fn first(&self, severity: &str) -> Option<&Finding> {
        self.findings
            .iter()
            .find(|finding| finding.severity == severity)
    }
}
