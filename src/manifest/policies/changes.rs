//! The parts of a pod that a mutating rule may change.

use Part::*;

use crate::yaml::Node;

/// A part of a pod that podlint's findings can rest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Tolerations,
    NodeSelector,
    /// With `nodeName`.
    NodeAffinity,
    /// Pod affinity, anti-affinity and spread constraints.
    OtherPods,
    Resources,
    /// Device claims, and requests for extended resources.
    Devices,
    HostPorts,
    Volumes,
    Security,
    /// The PriorityClass, the RuntimeClass and the scheduler.
    Classes,
    Replicas,
}

/// The parts that each field decides.
const FIELDS: [(&str, &[Part]); 22] = [
    ("tolerations", &[Tolerations]),
    ("nodeSelector", &[NodeSelector]),
    ("nodeName", &[NodeAffinity, Tolerations]),
    ("nodeAffinity", &[NodeAffinity]),
    ("podAffinity", &[OtherPods]),
    ("podAntiAffinity", &[OtherPods]),
    ("topologySpreadConstraints", &[OtherPods]),
    ("resources", &[Resources, Devices]),
    ("resourceClaims", &[Devices]),
    ("hostPort", &[HostPorts, Security]),
    ("hostNetwork", &[HostPorts, Security]),
    ("persistentVolumeClaim", &[Volumes]),
    ("volumeClaimTemplates", &[Volumes]),
    ("ephemeral", &[Volumes]),
    ("securityContext", &[Security]),
    ("hostPID", &[Security]),
    ("hostIPC", &[Security]),
    ("hostUsers", &[Security]),
    ("priorityClassName", &[Classes]),
    ("runtimeClassName", &[Classes, Tolerations]),
    (
        "schedulerName",
        &[Classes, Tolerations, OtherPods, Devices, Volumes],
    ),
    ("replicas", &[Replicas]),
];

#[derive(Debug, Default)]
pub(crate) struct Changes {
    pub parts: Vec<Part>,
    /// The keys of the nodeSelector that it may overwrite. Nothing stands for any.
    pub selector_keys: Option<Vec<String>>,
}

impl Changes {
    /// From every field that is named in paths, expressions or values.
    pub(super) fn named_in<'a>(nodes: impl IntoIterator<Item = Node<'a>>) -> Self {
        let mut words = Vec::new();
        nodes
            .into_iter()
            .for_each(|node| collect_words(node, &mut words));
        let mut changes = Self::default();
        changes.add_words(&words);
        changes
    }

    pub(super) fn of_kyverno(mutate: Node<'_>) -> Self {
        let mut changes = Self {
            parts: Vec::new(),
            selector_keys: Some(Vec::new()),
        };
        changes.add_kyverno(mutate);
        changes
    }

    fn add_kyverno(&mut self, mutate: Node<'_>) {
        self.add_patch(mutate.get("patchStrategicMerge"));
        let mut words = Vec::new();
        collect_words(mutate.get("patchesJson6902"), &mut words);
        self.add_words(&words);
        for nested in mutate.get("foreach").items() {
            self.add_kyverno(nested);
        }
    }

    /// A strategic merge patch with Kyverno's anchors.
    fn add_patch(&mut self, patch: Node<'_>) {
        for entry in patch.children() {
            let key = entry.name();
            // These anchors are conditions, and change nothing.
            if key.starts_with('(')
                || key.starts_with("<(")
                || matches!(key, "labels" | "annotations")
            {
                continue;
            }
            let field = key
                .trim_start_matches(['+', '=', '('])
                .trim_end_matches(')');
            self.add_field(field);
            match field {
                "nodeSelector" => self.add_selector(entry),
                "affinity" if entry.entries().next().is_none() => self.add_words(&["affinity"]),
                _ => self.add_patch(entry),
            }
        }
    }

    fn add_selector(&mut self, selector: Node<'_>) {
        if selector.entries().next().is_none()
            || selector
                .entries()
                .any(|entry| entry.key().is_placeholder() || entry.name().starts_with('$'))
        {
            self.selector_keys = None;
        }
        if let Some(keys) = &mut self.selector_keys {
            // `+(key)` adds a key only where it is missing.
            let overwriting = selector
                .entries()
                .map(Node::name)
                .filter(|key| !key.starts_with("+("));
            keys.extend(overwriting.map(str::to_owned));
        }
    }

    fn add_words(&mut self, words: &[&str]) {
        words.iter().for_each(|word| self.add_field(word));
        if words.contains(&"nodeSelector") {
            self.selector_keys = None;
        }
        let kinds = ["nodeAffinity", "podAffinity", "podAntiAffinity"];
        if words.contains(&"affinity") && !kinds.iter().any(|kind| words.contains(kind)) {
            kinds.iter().for_each(|kind| self.add_field(kind));
        }
    }

    fn add_field(&mut self, field: &str) {
        for part in FIELDS
            .iter()
            .filter(|(name, _)| *name == field)
            .flat_map(|(_, parts)| *parts)
        {
            if !self.parts.contains(part) {
                self.parts.push(*part);
            }
        }
    }
}

fn collect_words<'a>(node: Node<'a>, words: &mut Vec<&'a str>) {
    for text in [node.name(), node.str().unwrap_or_default()] {
        words.extend(text.split(|next: char| !next.is_ascii_alphanumeric()));
    }
    node.children()
        .for_each(|child| collect_words(child, words));
}
