//! Writes the inputs of the benchmark, from a folder of rendered charts or from a built-in one.

use std::fs;
use std::io::Result;
use std::path::Path;

use serde_json::json;

const BUILT_IN: &str = include_str!("chart.yaml");
const BUILT_IN_COPIES: usize = 2000;

pub struct Charts(Vec<String>);

impl Charts {
    pub fn built_in() -> Self {
        Self(
            (0..BUILT_IN_COPIES)
                .map(|copy| BUILT_IN.replace("shop", &format!("shop-{copy}")))
                .collect(),
        )
    }

    /// The `.yaml` files in a folder and in the folders directly below it.
    pub fn read(folder: &Path) -> Result<Self> {
        let entries = |folder: &Path| {
            fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path())
                .collect::<Vec<_>>()
        };
        let mut paths: Vec<_> = entries(folder)
            .into_iter()
            .flat_map(|path| {
                if path.is_dir() {
                    entries(&path)
                } else {
                    vec![path]
                }
            })
            .collect();
        paths.retain(|path| {
            path.extension()
                .is_some_and(|extension| extension == "yaml")
        });
        paths.sort();
        assert!(!paths.is_empty(), "{} has no .yaml file", folder.display());
        paths
            .iter()
            .map(fs::read_to_string)
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn write_files(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(index, chart)| fs::write(folder.join(format!("{index}.yaml")), chart))
    }

    pub fn stream(&self) -> String {
        self.0.join("\n---\n")
    }

    /// One document to a file, and each copy of a chart in a namespace of its own. Definitions of custom resources are left out.
    pub fn write_repo(&self, files: usize, folder: &Path) -> Result<()> {
        let is_object = |text: &&str| {
            text.lines()
                .any(|line| line.starts_with("kind:") && !line.contains("CustomResourceDefinition"))
        };
        let copies = self.0.iter().cycle().enumerate();
        let documents = copies.flat_map(|(app, chart)| {
            chart
                .split("\n---")
                .filter(is_object)
                .enumerate()
                .map(move |(index, text)| (app, index, text))
        });
        for (app, index, text) in documents.take(files) {
            let kept: String = text
                .split_inclusive('\n')
                .filter(|line| !line.starts_with("  namespace:"))
                .collect();
            let moved = kept.replacen(
                "\nmetadata:\n  ",
                &format!("\nmetadata:\n  namespace: app-{app}\n  "),
                1,
            );
            fs::create_dir_all(folder.join(app.to_string()))?;
            fs::write(folder.join(format!("{app}/{index}.yaml")), moved)?;
        }
        Ok(())
    }
}

/// Nodes in 20 pools and 3 zones, whose sizes differ a little as real ones do.
pub fn nodes(count: usize) -> String {
    let node = |index: usize| {
        let name = format!("node-{index}");
        let labels = json!({
            "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
            "topology.kubernetes.io/zone": format!("zone-{}", index % 3), "pool": format!("pool-{}", index % 20),
        });
        let room = json!({"cpu": 64 + index % 20, "memory": format!("{}Ki", 260_000_000 + index % 7), "pods": 2000, "ephemeral-storage": "500Gi"});
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "status": {"allocatable": room}})
    };
    format!(
        "{:#}",
        json!({"apiVersion": "v1", "kind": "List", "items": (0..count).map(node).collect::<Vec<_>>()})
    )
}

/// A Pod of about 1 kB that no node suits.
pub fn stranded_pod(index: usize) -> String {
    let note = "x".repeat(850);
    format!(
        "---\napiVersion: v1\nkind: Pod\nmetadata:\n  name: pod-{index}\n  annotations:\n    note: {note}\nspec:\n  \
         nodeSelector:\n    pool: pool-x\n  containers:\n    - name: app\n      image: app\n"
    )
}
