//! Tells from a text which sort of inventory it is, if any, and of which cluster.

use std::collections::BTreeSet;

use wildmatch::WildMatch;

use super::{describe, pool_file, table, talos, terraform};
use crate::manifest::names::HOSTNAME;
use crate::manifest::{Head, workload};
use crate::source::{Source, filled_lines, split};
use crate::yaml::{Node, Tree};

/// A file with several sorts of document goes by the one that stands first here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Format {
    Dump,
    PoolFile,
    Terraform,
    /// The output of aws, gcloud or az.
    Cloud,
    Eksctl,
    Kind,
    Talconfig,
    TalosConfig,
    TalosPatch,
    /// Cluster API, kOps or OpenShift.
    Groups,
    /// NodePools or ComputeClasses, which add nodes to a cluster that has others.
    OnDemand,
    /// Only what goes with nodes, such as StorageClasses.
    Objects,
}

/// An API group, the kinds of it that say something of nodes, and their format. `*` stands for any text.
const KINDS: [(&str, &str, Format); 12] = [
    ("", "Node", Format::Dump),
    ("eksctl.io", "*", Format::Eksctl),
    ("kind.x-k8s.io", "*", Format::Kind),
    ("*cluster.x-k8s.io", "*", Format::Groups),
    ("kops", "*", Format::Groups),
    ("kops.k8s.io", "*", Format::Groups),
    ("machine.openshift.io", "*", Format::Groups),
    ("autoscaling.openshift.io", "Machine*", Format::Groups),
    ("karpenter.*", "*", Format::OnDemand),
    ("eks.amazonaws.com", "NodeClass", Format::OnDemand),
    ("cloud.google.com", "Comp*", Format::OnDemand),
    ("*", "NodePool", Format::OnDemand),
];

/// The kinds of which each object stands for some nodes.
pub(crate) const POOL_KINDS: [&str; 6] = [
    "NodePool",
    "ComputeClass",
    "MachineDeployment",
    "MachinePool",
    "MachineSet",
    "InstanceGroup",
];

const CLASS_GROUPS: [&str; 4] = [
    "storage.k8s.io",
    "scheduling.k8s.io",
    "node.k8s.io",
    "resource.k8s.io",
];

/// Where an object names its cluster: a kind, a path, and a last key that may have dots.
const CLUSTER_NAMES: [(&str, &str, &str); 6] = [
    ("ClusterConfig", "metadata", "name"),
    ("Cluster", "metadata", "name"),
    ("Cluster", "", "name"),
    ("Machine*", "spec", "clusterName"),
    (
        "MachineSet",
        "spec.template.metadata.labels",
        "machine.openshift.io/cluster-api-cluster",
    ),
    ("InstanceGroup", "metadata.labels", "kops.k8s.io/cluster"),
];

#[derive(Clone, Debug)]
pub(crate) struct Recognised {
    pub format: Format,
    /// The names that it gives for its cluster, which may be placeholders.
    pub clusters: BTreeSet<String>,
    pub has_workloads: bool,
    /// It is no YAML until another tool has filled it in.
    pub is_template: bool,
}

impl Format {
    /// Its documents are applied to a cluster, so Helm and Kustomize may make or change them.
    pub(crate) fn is_manifest(self) -> bool {
        matches!(self, Self::Groups | Self::OnDemand)
    }

    pub(crate) fn is_talos(self) -> bool {
        matches!(self, Self::Talconfig | Self::TalosConfig | Self::TalosPatch)
    }

    pub(super) fn of_object(group: &str, kind: &str) -> Option<Self> {
        let is_it = |row: &&(&str, &str, Self)| {
            WildMatch::new(row.0).matches(group) && WildMatch::new(row.1).matches(kind)
        };
        KINDS.iter().find(is_it).map(|row| row.2)
    }

    /// By its `apiVersion` and `kind` lines, for a text that cannot be parsed.
    pub(crate) fn of_lines(text: &str) -> Option<Self> {
        let values = |key: &'static str| {
            // JSON, and YAML between brackets, have several on a line.
            text.split(['\n', '\r', ',', '{']).filter_map(move |line| {
                let rest = line
                    .trim_start_matches([' ', '\t', '-', '"'])
                    .strip_prefix(key)?;
                let value = rest
                    .trim_start_matches(['"', ' '])
                    .strip_prefix(':')?
                    .split('#')
                    .next()?;
                Some(value.trim_matches([' ', '\t', '"', '\'', '}']))
            })
        };
        let kinds: BTreeSet<_> = values("kind").collect();
        let groups: BTreeSet<_> = values("apiVersion")
            .map(|version| version.split_once('/').map_or("", |(group, _)| group))
            .collect();
        let of_group = |group| {
            kinds
                .iter()
                .filter_map(move |kind| Self::of_object(group, kind))
        };
        groups.into_iter().flat_map(of_group).min()
    }
}

/// A quick look at a text, which spares parsing most of what is no inventory.
pub(crate) fn may_declare_nodes(text: &str) -> bool {
    const WORDS: [&str; 17] = [
        "Node\"",
        ": Node",
        "NodeList",
        "NodePool",
        "eksctl.io",
        "x-k8s.io/",
        "kops",
        "openshift.io/",
        "karpenter.",
        "ComputeClass",
        "NodeClass",
        "pools",
        "nodegroup",
        "machineType",
        "vmSize",
        "fargateProfile",
        "computeConfig",
    ];
    WORDS.iter().any(|word| text.contains(word))
        || talos::is_talos(text)
        || table::is_table(text)
        || describe::is_description(text)
        || terraform::is_terraform(text)
}

pub(crate) fn recognise(text: String) -> Option<Recognised> {
    let source = Source::new(Default::default(), String::new(), None, text.into());
    let text = source.text();
    if terraform::is_terraform(text) {
        return Some(Recognised::plain(Format::Terraform));
    }
    if table::is_table(text) || describe::is_description(text) {
        return Some(Recognised::plain(Format::Dump));
    }
    if talos::is_talos(text) {
        return Some(talos::recognise(&source));
    }
    let documents = split::documents(&source).into_iter();
    let trees: Result<Vec<_>, _> = documents
        .map(|document| Tree::parse(&source, document.span))
        .collect();
    match trees {
        Ok(trees) => of_documents(trees.iter().map(Tree::root)),
        Err(_) => of_broken(text),
    }
}

fn of_broken(text: &str) -> Option<Recognised> {
    let has_pools = filled_lines(text).any(|line| line.starts_with("pools:"));
    let format = match Format::of_lines(text) {
        Some(format) => format,
        None if has_pools => Format::PoolFile,
        None if text.contains("\"Node\"") => Format::Dump,
        None if terraform::cli::is_mentioned(text) => Format::Cloud,
        None => return None,
    };
    Some(Recognised {
        is_template: text.contains("{{") || text.contains("{%"),
        ..Recognised::plain(format)
    })
}

fn of_documents<'a>(roots: impl Iterator<Item = Node<'a>>) -> Option<Recognised> {
    let mut formats = BTreeSet::new();
    let mut found = Recognised::plain(Format::Objects);
    let mut has_others = false;
    for root in roots.filter(|root| root.exists()) {
        let Some(head) = Head::of(root) else {
            if pool_file::is_pool_file(root)
                && root
                    .get("pools")
                    .items()
                    .all(|pool| pool.get("name").exists())
            {
                formats.insert(Format::PoolFile);
            } else if terraform::cli::is_output(root) {
                formats.insert(Format::Cloud);
                found.name_cluster(terraform::cli::cluster_name(root));
            } else if POOL_KINDS.iter().any(|kind| root.get("kind").is(kind)) {
                formats.insert(Format::OnDemand);
            }
            continue;
        };
        for item in head.flatten() {
            found.has_workloads |= workload::KINDS.contains(&item.kind);
            match Format::of_object(item.group, item.kind) {
                // A Node manifest that only sets some labels is no dump.
                Some(Format::Dump)
                    if !item.root.at("metadata.labels").get(HOSTNAME).exists()
                        && !item.root.get("status").exists() => {}
                Some(format) => {
                    formats.insert(format);
                    found.name_cluster(cluster_name(item));
                }
                None if head.kind == "List" || CLASS_GROUPS.contains(&item.group) => {
                    formats.insert(Format::Objects);
                }
                None => has_others = true,
            }
        }
    }
    found.format = formats.pop_first()?;
    if found.format == Format::Objects && (has_others || found.has_workloads) {
        return None;
    }
    Some(found)
}

fn cluster_name(head: Head<'_>) -> Option<&str> {
    let mut rows = CLUSTER_NAMES
        .iter()
        .filter(|row| WildMatch::new(row.0).matches(head.kind));
    rows.find_map(|(_, path, key)| head.root.at(path).get(key).str())
}

impl Recognised {
    pub(super) fn plain(format: Format) -> Self {
        Self {
            format,
            clusters: BTreeSet::new(),
            has_workloads: false,
            is_template: false,
        }
    }

    pub(super) fn name_cluster(&mut self, name: Option<&str>) {
        if let Some(name) = name
            && !name.is_empty()
        {
            // `$NAME` and `${NAME}` are the same.
            self.clusters
                .insert(name.replace("${", "$").replace('}', ""));
        }
    }
}
