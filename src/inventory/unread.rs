//! Says why a file or a document is for none of the readers.

use std::collections::BTreeSet;

use super::formats::{Format, POOL_KINDS};
use super::{Inventory, groups, talos};
use crate::fatal::{Fatal, Result};
use crate::manifest::{Head, workload};
use crate::source::{Source, Span, filled_lines};
use crate::words;
use crate::yaml::{Node, SyntaxError, Tree};

pub(super) const FORMATS: &str = "podlint reads a pool file; `kubectl get nodes` with -o yaml, -o json or \
    --show-labels; `kubectl describe nodes`; Karpenter NodePools; GKE ComputeClasses; the configs of eksctl, kind, \
    Talos and talhelper; the node groups of Cluster API, kOps and OpenShift; Terraform's or OpenTofu's `show -json`; \
    and the JSON of aws, gcloud and az. To make one:\n  kubectl get nodes,storageclasses -o yaml > nodes.yaml";

/// The kinds that have a reader of their own, by API group.
const KINDS: [(&str, &str); 11] = [
    ("", "Node"),
    ("storage.k8s.io", "CSINode"),
    ("storage.k8s.io", "StorageClass"),
    ("karpenter.sh", "NodePool"),
    ("karpenter.sh", "NodeOverlay"),
    ("karpenter.k8s.aws", "EC2NodeClass"),
    ("karpenter.azure.com", "AKSNodeClass"),
    ("eks.amazonaws.com", "NodeClass"),
    ("eksctl.io", "ClusterConfig"),
    ("kind.x-k8s.io", "Cluster"),
    ("cloud.google.com", "ComputeClass"),
];

/// A kind with one of these in its name may declare nodes, unless it ends as those of the next list do.
const POOL_WORDS: [&str; 6] = [
    "NodePool",
    "NodeGroup",
    "Nodegroup",
    "Machine",
    "InstanceGroup",
    "ComputeClass",
];
const NOT_POOL_ENDS: [&str; 3] = ["HealthCheck", "Config", "ConfigPool"];

/// Words of a text that is easily taken for an inventory, what it is, and what to give in its place.
const LOOK_ALIKES: [(&[&str], &str, &str); 7] = [
    (
        &["\"nodegroups\""],
        "lists only the names of node groups",
        "Save `aws eks describe-nodegroup` for each of them.",
    ),
    (
        &["NAME", "MACHINE_TYPE"],
        "is a table of gcloud, with no labels or taints",
        "Run gcloud with --format=json.",
    ),
    (
        &["Name", "VmSize", "---"],
        "is a table of az, with no labels or taints",
        "Run az with -o json.",
    ),
    (
        &["NODEGROUP"],
        "is a table of node groups, with no labels or taints",
        "Save `aws eks describe-nodegroup --output json`.",
    ),
    (
        &["trustdinfo", "secrets"],
        "holds Talos's secrets, and no machine",
        "Give the machine configs, or talconfig.yaml.",
    ),
    (
        &["contexts", "endpoints"],
        "is a talosconfig, which describes no machine",
        "Give the machine configs, or talconfig.yaml.",
    ),
    (
        &["resource \"", " = "],
        "is Terraform's code, which podlint cannot evaluate",
        "Save `terraform show -json`.",
    ),
];

impl Inventory {
    /// A slip in the kind or its group is refused, and anything else is said.
    pub(super) fn pass_over(&mut self, head: Head<'_>) -> Result<()> {
        let Head {
            api_version,
            group,
            kind,
            root,
        } = head;
        let known = || KINDS.into_iter().chain(groups::kinds());
        let of_group = known().filter(|row| row.0 == group).map(|row| row.1);
        let is_real = workload::KINDS.contains(&kind) || known().any(|row| row == (group, kind));
        // Any provider may add kinds to these groups.
        let is_shared = group.ends_with(".cluster.x-k8s.io");
        if !is_real
            && !is_shared
            && let Some(meant) = words::near_misses(kind, of_group).first()
        {
            return Err(Fatal::at(
                root.get("kind").place(),
                format!("{api_version} has no kind `{kind}`"),
            )
            .help(format!("Did you mean `{meant}`?")));
        }
        let file = &root.source().name;
        let is_of_karpenter = group == "karpenter.sh" && kind != "NodeClaim";
        let may_be_nodes = kind == "Node" || POOL_WORDS.iter().any(|word| kind.contains(word));
        let is_no_pool =
            kind.starts_with("Kafka") || NOT_POOL_ENDS.iter().any(|end| kind.ends_with(end));
        if is_of_karpenter || (may_be_nodes && !is_no_pool) {
            self.miss(
                file,
                format!("podlint does not read the kind {kind} of {api_version}"),
            );
        } else {
            self.remark(file, format!("its {kind} is no part of the inventory"));
        }
        Ok(())
    }

    pub(super) fn pass_over_headless(&mut self, root: Node<'_>) -> Result<()> {
        let source = root.source();
        let line = source.line_number(root.place().start);
        let names = |value: Node<'_>| {
            let text = value.str().unwrap_or_default();
            let group = text.split_once('/').map(|(group, _)| group);
            text == "Node"
                || POOL_KINDS.contains(&text)
                || group.is_some_and(|group| Format::of_object(group, "").is_some())
        };
        if root.entries().any(names) {
            let field = if root.get("kind").exists() {
                "apiVersion"
            } else {
                "kind"
            };
            return Err(Fatal::new(format!(
                "the document at line {line} of {} has no `{field}`",
                source.name
            )));
        }
        self.miss(
            &source.name,
            format!("the document at line {line} is none that podlint reads"),
        );
        Ok(())
    }
}

pub(super) fn parse(source: &Source, document: Span) -> Result<Tree<'_>> {
    Tree::parse(source, document)
        .map_err(|error| look_alike(source).unwrap_or_else(|| unreadable(source, &error)))
}

fn look_alike(source: &Source) -> Option<Fatal> {
    let text = source.text();
    let (_, what, help) = LOOK_ALIKES
        .iter()
        .find(|row| row.0.iter().all(|word| text.contains(word)))?;
    if text.contains("apiVersion") || text.contains("pools:") {
        return None;
    }
    Some(Fatal::new(format!("{} {what}", source.name)).help(*help))
}

/// The line is shown only if the file was meant as an inventory: another, such as Terraform's code, may hold secrets.
fn unreadable(source: &Source, error: &SyntaxError) -> Fatal {
    let is_meant = |line: &str| {
        ["apiVersion:", "pools:", "kind:"]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let name = &source.name;
    let cause = &error.message;
    if filled_lines(source.text())
        .any(|line| line.trim_start().starts_with("{{") || line.trim_start().starts_with("{%"))
    {
        return Fatal::new(format!("{name} is a template, and no YAML yet")).help(
            "Give its output. If it is part of a chart, give the chart's folder, with --render.",
        );
    }
    let fault = if filled_lines(source.text()).any(is_meant) && !talos::may_hold_keys(source.text())
    {
        Fatal::at(error.span, format!("{name} is not valid YAML: {cause}"))
    } else {
        Fatal::new(format!(
            "{name} is not valid YAML or JSON at line {}: {cause}",
            source.line_number(error.span.start)
        ))
    };
    fault.help(FORMATS)
}

pub(super) fn foreign(source: &Source, roots: &[Node<'_>], heads: &[Head<'_>]) -> Fatal {
    let name = &source.name;
    let kinds: BTreeSet<_> = heads
        .iter()
        .map(|head| format!("{} ({})", head.kind, head.api_version))
        .collect();
    let place = roots
        .iter()
        .find_map(|&root| Head::of(root))
        .map(|head| head.root.get("kind").place());
    match place {
        Some(span) if kinds.is_empty() => Fatal::at(span, format!("{name} is an empty list, with no nodes"))
            .help("kubectl prints that when it finds nothing. Check its context, and any selector that it was given."),
        Some(_) if talos::may_hold_keys(source.text()) => {
            Fatal::new(format!("{name} holds no nodes, only {}", words::list(kinds))).help(FORMATS)
        }
        Some(span) => Fatal::at(span, format!("{name} holds no nodes, only {}", words::list(kinds))).help(FORMATS),
        None if roots.is_empty() => Fatal::new(format!("{name} is empty")).help(FORMATS),
        None => look_alike(source)
            .unwrap_or_else(|| Fatal::new(format!("{name} holds no nodes that podlint can read")).help(FORMATS)),
    }
}
