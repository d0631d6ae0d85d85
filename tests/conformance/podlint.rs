//! Runs podlint as a user would, and reads its JSON.

use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use crate::recording::{MANIFESTS, NODES};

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
}

#[derive(Deserialize)]
pub struct Workload {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub verdict: String,
    pub nodes: Option<Vec<String>>,
}

impl Report {
    pub fn of(podlint: &Path, folder: &Path) -> Self {
        // The cluster has no classes but those in the manifests, and podlint calls none missing until it is told so.
        let classes = tempfile::NamedTempFile::new().expect("a temporary file");
        std::fs::write(&classes, "{priorityClasses: [], runtimeClasses: []}")
            .expect("a writable file");
        // The child starts in `folder`, where a relative path to the binary would mean something else.
        let output = Command::new(std::path::absolute(podlint).expect("a path to podlint"))
            .args([
                "--format",
                "json",
                "--list-nodes",
                "--nodes",
                NODES,
                MANIFESTS,
            ])
            .arg("--nodes")
            .arg(classes.path())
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
