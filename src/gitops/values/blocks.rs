//! Finds the scheduling blocks in Helm values.

use rustc_hash::FxHashMap;

use crate::manifest::labels::{Label, Requirement};
use crate::manifest::pod::{Container, Pod};
use crate::manifest::resources::{self, Amount};
use crate::manifest::workload::{Form, Workload};
use crate::yaml::{Kind, Node};

/// Each block's key and its type in the field table.
const BLOCKS: [(&str, &str); 5] = [
    ("nodeSelector", "{}string"),
    ("affinity", "Affinity"),
    ("topologySpreadConstraints", "[]TopologySpreadConstraint"),
    ("tolerations", "[]Toleration"),
    ("resources", "ResourceRequirements"),
];

/// The blocks that stand side by side in one mapping, as the pod that they suggest.
pub(crate) struct Found<'a> {
    pub workload: Workload,
    pub blocks: Vec<(Node<'a>, &'static str)>,
}

/// One place in the values, as each layer that counts has it. Those that win come last.
#[derive(Clone, Default)]
struct Merged<'a>(Vec<Node<'a>>);

impl<'a> Merged<'a> {
    /// Helm merges two mappings. Anything else, null too, replaces what was there.
    fn add(&mut self, node: Node<'a>) {
        self.0
            .retain(|below| below.kind() == Kind::Mapping && node.kind() == Kind::Mapping);
        self.0.push(node);
    }

    fn top(&self) -> Option<Node<'a>> {
        self.0.last().copied()
    }

    fn get(&self, key: &str) -> Self {
        let mut merged = Self::default();
        self.0
            .iter()
            .map(|node| node.get(key))
            .filter(|node| node.name() == key)
            .for_each(|node| merged.add(node));
        merged
    }

    fn entries(&self) -> Vec<(&'a str, Self)> {
        let mut entries = Vec::new();
        let mut places = FxHashMap::default();
        for entry in self.0.iter().flat_map(|node| node.entries()) {
            let place = *places.entry(entry.name()).or_insert(entries.len());
            if place == entries.len() {
                entries.push((entry.name(), Self::default()));
            }
            entries[place].1.add(entry);
        }
        entries
    }

    /// The entry that wins for each key, unless it removes the key.
    fn winners(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.entries()
            .into_iter()
            .filter_map(|(_, entry)| entry.top()?.present())
    }

    fn block(&self, key: &str) -> Self {
        Self(
            self.get(key)
                .0
                .into_iter()
                .filter(|&block| is_block(block))
                .collect(),
        )
    }
}

/// Of the layers, those that win come last.
pub(crate) fn find<'a>(layers: &[Node<'a>]) -> Vec<Found<'a>> {
    let mut found = Vec::new();
    search(
        &Merged(
            layers
                .iter()
                .copied()
                .filter(|layer| layer.exists())
                .collect(),
        ),
        "",
        &mut found,
    );
    found
}

fn search<'a>(values: &Merged<'a>, path: &str, found: &mut Vec<Found<'a>>) {
    let Some(top) = values.top().filter(|top| top.str().is_none()) else {
        return;
    };
    let is_off = values
        .get("enabled")
        .top()
        .is_some_and(|switch| switch.boolean() == Some(false));
    // A whole object in the values is another kind's business, and may use these keys in its own way.
    if is_off || (top.get("apiVersion").exists() && top.get("kind").exists()) {
        return;
    }
    found.extend(pod(values, path));
    for (key, entry) in values
        .entries()
        .into_iter()
        .filter(|(_, entry)| !entry.0.iter().copied().any(is_block))
    {
        search(
            &entry,
            &if path.is_empty() {
                key.to_owned()
            } else {
                format!("{path}.{key}")
            },
            found,
        );
    }
    for (index, item) in top.items().enumerate() {
        search(&Merged(vec![item]), &format!("{path}[{index}]"), found);
    }
}

fn pod<'a>(values: &Merged<'a>, path: &str) -> Option<Found<'a>> {
    let each = |(key, type_name)| {
        values
            .block(key)
            .0
            .into_iter()
            .rev()
            .map(move |block| (block, type_name))
    };
    let blocks: Vec<_> = BLOCKS.into_iter().flat_map(each).collect();
    let absent = blocks
        .iter()
        .find(|(block, _)| block.name() != "tolerations")?
        .0
        .absent();
    let mut pod = Pod::read(absent, |field| match field {
        "resources" => absent,
        _ => values.block(field).top().unwrap_or(absent),
    });
    for lower in values.block("nodeSelector").0.into_iter().rev().skip(1) {
        for requirement in Label::list(lower).into_iter().map(Requirement::equals) {
            if pod
                .node_selector
                .iter()
                .all(|own| own.key != requirement.key)
            {
                pod.node_selector.push(requirement);
            }
        }
    }
    if let Some(block) = values.block("resources").top() {
        let amounts = |list| {
            values
                .get("resources")
                .get(list)
                .winners()
                .map(Amount::read)
                .collect()
        };
        let mut container = Container::sized_by(block);
        (container.resources.requests, container.resources.limits) =
            (amounts("requests"), amounts("limits"));
        pod.containers.push(container);
    }
    pod.labels_open = true;
    let part = if path.is_empty() {
        "values".to_owned()
    } else {
        format!("values {path}")
    };
    let mut workload = Workload {
        pod,
        part,
        ..Workload::default()
    };
    workload.merged_as(Form::Values);
    Some(Found { workload, blocks })
}

/// Charts use these keys for other things too, so a block must also look like Kubernetes' own.
fn is_block(block: Node<'_>) -> bool {
    let is_mapping = block.kind() == Kind::Mapping;
    let has_its_shape = match block.name() {
        "nodeSelector" => {
            let is_label =
                |entry: Node<'_>| entry.children().next().is_none() && entry.name() != "enabled";
            is_mapping && block.entries().all(is_label)
        }
        "affinity" => {
            is_mapping
                && block
                    .entries()
                    .all(|entry| entry.name().ends_with("Affinity") && entry.str().is_none())
        }
        "resources" => {
            block
                .entries()
                .all(|entry| matches!(entry.name(), "requests" | "limits" | "claims"))
                && block
                    .entries()
                    .flat_map(Node::entries)
                    .any(|entry| resources::is_schedulable(entry.name()))
        }
        "tolerations" | "topologySpreadConstraints" => {
            !is_mapping && block.items().all(|item| item.kind() == Kind::Mapping)
        }
        _ => false,
    };
    has_its_shape && block.children().next().is_some()
}
