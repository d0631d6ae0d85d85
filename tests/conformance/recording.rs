//! Scenarios and what became of them, on disk: a folder each.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cluster;
use crate::podlint::Report;
use crate::settings::Settings;

pub const NODES: &str = "nodes.yaml";
/// A pool file with what no dump shows.
pub const FACTS: &str = "cluster.yaml";
pub const MANIFESTS: &str = "manifests.yaml";
const OBSERVED: &str = "observed.json";

#[derive(Default)]
pub struct Scenario {
    pub name: String,
    pub nodes: Vec<Value>,
    /// What is dumped with the nodes, such as CSINodes and ResourceSlices.
    pub existing: Vec<Value>,
    /// Namespaces, classes, volumes, quotas and so on, each after what it depends on.
    pub context: Vec<Value>,
    pub workloads: Vec<Value>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// A single pod passes every filter on some node.
    Fits,
    /// A single pod does so on none.
    Unschedulable,
    /// Validation or admission refuses the object itself.
    Rejected,
    Runs,
    Pending,
    /// Admission refuses a controller's pods.
    NotCreated,
    /// A bare Pod made way for another, and nothing brings it back.
    Preempted,
    /// It installed in full, and its restart hangs.
    RolloutStuck,
    /// It installed in full, and lost its place while another workload restarted.
    Displaced,
    /// It asks for no pod, or for one that the scheduler leaves to others.
    NotObserved,
}

#[derive(Deserialize, Serialize)]
pub struct Observation {
    pub outcome: Outcome,
    pub wanted: usize,
    pub running: usize,
    /// What the scheduler or the API server said.
    pub message: String,
    /// Where a single pod fits, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<String>,
}

impl Observation {
    /// For a workload with nothing running, of which one pod is wanted.
    pub fn of_one(outcome: Outcome, message: &str) -> Self {
        Self {
            outcome,
            wanted: 1,
            running: 0,
            message: message.to_owned(),
            nodes: Vec::new(),
        }
    }
}

/// Observations by `Kind/namespace/name`.
pub type Observed = BTreeMap<String, Observation>;

pub struct Recordings {
    root: PathBuf,
    names: Vec<String>,
    podlint: PathBuf,
    minor: u32,
    _scratch: TempDir,
}

impl Recordings {
    /// Replays the folders whose names start with `prefix`, or else has `record` make new ones.
    pub fn obtain(settings: &Settings, prefix: &str, record: fn(&Settings, &mut Self)) -> Self {
        let scratch = TempDir::new().expect("a temporary folder");
        let root = settings
            .replay
            .as_deref()
            .or(settings.keep.as_deref())
            .unwrap_or(scratch.path())
            .to_owned();
        let mut recordings = Self {
            root,
            names: Vec::new(),
            podlint: settings.podlint.clone(),
            minor: 0,
            _scratch: scratch,
        };
        if settings.replay.is_some() {
            recordings.names = folders(&recordings.root, prefix);
        } else {
            recordings.minor = cluster::minor_version();
            record(settings, &mut recordings);
        }
        recordings
    }

    pub fn add(&mut self, scenario: &Scenario, observed: &Observed) {
        let folder = self.root.join(&scenario.name);
        fs::create_dir_all(&folder).expect("a folder for the recording");
        let write = |file: &str, text: String| {
            fs::write(folder.join(file), text).expect("a writable folder")
        };
        // As JSON, since serde_yaml leaves a string such as `no` bare, which Kubernetes takes for a boolean.
        let yaml = |object: &Value| format!("{object:#}\n");
        let documents: Vec<_> = scenario
            .context
            .iter()
            .chain(&scenario.workloads)
            .map(yaml)
            .collect();
        write(
            NODES,
            yaml(
                &json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(scenario.nodes.iter().chain(&scenario.existing))}),
            ),
        );
        // The cluster has no classes but those in the scenario, and podlint calls none missing until it is told so.
        let facts = json!({
            "kubernetesVersion": format!("1.{}", self.minor),
            "priorityClasses": [],
            "runtimeClasses": [],
            "admission": {"PodTolerationRestriction": true},
        });
        write(FACTS, yaml(&facts));
        write(MANIFESTS, documents.join("---\n"));
        write(
            OBSERVED,
            serde_json::to_string_pretty(observed).expect("plain data") + "\n",
        );
        self.names.push(scenario.name.clone());
    }

    /// Each scenario's name, what the cluster did with it, and what podlint says of it.
    pub fn linted(&self) -> impl Iterator<Item = (&str, Observed, Report)> {
        self.names.iter().map(|name| {
            let folder = self.root.join(name);
            let text = fs::read_to_string(folder.join(OBSERVED)).expect("a whole recording");
            let observed = serde_json::from_str(&text)
                .unwrap_or_else(|error| panic!("{name}/{OBSERVED}: {error}"));
            (name.as_str(), observed, Report::of(&self.podlint, &folder))
        })
    }
}

fn folders(root: &Path, prefix: &str) -> Vec<String> {
    let entries = fs::read_dir(root).unwrap_or_else(|error| panic!("{}: {error}", root.display()));
    let mut names: Vec<_> = entries
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.retain(|name| name.starts_with(prefix) && root.join(name).join(OBSERVED).exists());
    assert!(
        !names.is_empty(),
        "{} holds no recording named {prefix}*",
        root.display()
    );
    names.sort();
    names
}
