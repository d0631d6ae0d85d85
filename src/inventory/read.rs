//! Hands each text to its reader, and says why a file or a document is for none of them.

use std::collections::BTreeSet;
use std::path::Path;

use super::formats::{Format, POOL_KINDS};
use super::{Inventory, describe, dump, eksctl, groups, kind, pool_file, table, talos, terraform};
use crate::fatal::{Fatal, Result};
use crate::manifest::custom::CustomResources;
use crate::manifest::references::Target;
use crate::manifest::{Body, Head, Object, workload};
use crate::source::{FileId, Source, Sources, Span, filled_lines, split};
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

/// Something of an inventory's files that was not used.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Remark {
    pub file: String,
    pub reason: String,
}

impl Inventory {
    pub(crate) fn read_path(&mut self, path: &Path, sources: &mut Sources) -> Result<()> {
        match self.open_once(path, sources)? {
            Some(file) => self.read(file, sources),
            None => Ok(()),
        }
    }

    /// Nothing, if it has been read already.
    pub(crate) fn open_once(
        &mut self,
        path: &Path,
        sources: &mut Sources,
    ) -> Result<Option<FileId>> {
        if !self.files.insert(sources.fs.absolute(path)) {
            return Ok(None);
        }
        Ok(Some(sources.open(path)?))
    }

    pub(crate) fn remark(&mut self, file: &str, reason: impl Into<String>) {
        self.remarks.insert(Remark {
            file: file.to_owned(),
            reason: reason.into(),
        });
    }

    /// Notes something that may declare nodes and was not read. No lack of nodes is then proved.
    pub(crate) fn miss(&mut self, file: &str, reason: impl Into<String>) {
        self.open = true;
        self.remark(
            file,
            format!("the inventory is open, since {}", reason.into()),
        );
    }

    fn read(&mut self, file: FileId, sources: &mut Sources) -> Result<()> {
        let source = &sources[file];
        if terraform::is_terraform(source.text()) {
            let shown = terraform::read(source, self)?;
            sources.redact(file, &shown);
        } else if table::is_table(source.text()) {
            table::read(source, &mut self.pools)?;
        } else if describe::is_description(source.text()) {
            describe::read(source, &mut self.pools)?;
        } else if talos::is_talos(source.text()) {
            self.read_talos(file, sources)?;
        } else if let Some(shown) = self.read_documents(source)? {
            sources.redact(file, &shown);
        }
        Ok(())
    }

    /// Reads only what declares nodes: the rest is deployed, and not known to be there. Returns whether there was any.
    pub(crate) fn read_manifests(&mut self, source: &Source) -> Result<bool> {
        let mut is_used = false;
        for document in split::documents(source) {
            if !Format::of_lines(source.slice(document.span)).is_some_and(Format::is_manifest) {
                continue;
            }
            let tree = parse(source, document.span)?;
            let heads = Head::of(tree.root()).into_iter().flat_map(Head::flatten);
            for head in heads.filter(|head| is_manifest_of_nodes(*head)) {
                is_used |= self.read_object(head)?;
            }
        }
        Ok(is_used)
    }

    /// If the text may hold keys, returns the only parts of it that may be shown.
    fn read_documents(&mut self, source: &Source) -> Result<Option<Vec<Span>>> {
        let documents = split::documents(source).into_iter();
        let trees = documents
            .map(|document| parse(source, document.span))
            .collect::<Result<Vec<_>>>()?;
        let roots: Vec<_> = trees
            .iter()
            .map(Tree::root)
            .filter(|root| root.exists())
            .collect();
        let heads: Vec<_> = roots
            .iter()
            .filter_map(|&root| Head::of(root))
            .flat_map(Head::flatten)
            .collect();
        // What stands beside a Cluster API object is in the cluster that manages it.
        let is_deployed = |head: &Head<'_>| {
            workload::KINDS.contains(&head.kind)
                || Format::of_object(head.group, head.kind) == Some(Format::Groups)
        };
        let is_among_manifests = heads.iter().any(is_deployed)
            && heads.iter().any(|&head| is_manifest_of_nodes(head))
            && !heads.iter().any(|head| head.kind == "Node");
        let mut is_used = false;
        for &head in &heads {
            if !is_among_manifests || is_manifest_of_nodes(head) {
                is_used |= self.read_object(head)?;
            } else {
                self.pass_over(head)?;
            }
        }
        let mut shown = None;
        let mut has_pool_file = false;
        for &root in roots.iter().filter(|&&root| Head::of(root).is_none()) {
            if terraform::cli::is_output(root) {
                let spans = terraform::cli::read(root, self)?;
                shown.get_or_insert_with(Vec::new).extend(spans);
            } else if pool_file::is_pool_file(root) && !has_pool_file {
                pool_file::read(source, root, self)?;
                has_pool_file = true;
            } else {
                self.pass_over_headless(root)?;
                continue;
            }
            is_used = true;
        }
        if !is_used {
            return Err(foreign(source, &roots, &heads));
        }
        Ok(shown)
    }

    /// Returns whether the object says anything of the cluster.
    fn read_object(&mut self, head: Head<'_>) -> Result<bool> {
        match (head.group, head.kind) {
            ("", "Node") => self.pools.push(dump::node(head.root)?),
            ("storage.k8s.io", "CSINode") => self.read_csi_node(head.root),
            ("karpenter.sh", "NodePool") => self.karpenter.read_pool(head.root)?,
            ("karpenter.k8s.aws", "EC2NodeClass")
            | ("karpenter.azure.com", "AKSNodeClass")
            | ("eks.amazonaws.com", "NodeClass") => self.karpenter.read_class(head),
            ("karpenter.sh", "NodeOverlay") => self.karpenter.read_overlay(head)?,
            ("karpenter.sh", "Provisioner") => {
                return Err(Fatal::at(
                    head.meta().kind.span,
                    "a Provisioner is of a Karpenter older than podlint reads",
                )
                .help(FORMATS));
            }
            ("eksctl.io", "ClusterConfig") => eksctl::read(head.root, self)?,
            ("kind.x-k8s.io", "Cluster") => kind::read(head.root, self)?,
            ("cloud.google.com", "ComputeClass") => self.compute_classes.read(head.root)?,
            _ => {
                let is_used = self.groups.read(head)? || self.read_other(head);
                if !is_used {
                    self.pass_over(head)?;
                }
                return Ok(is_used);
            }
        }
        Ok(true)
    }

    pub(super) fn read_other(&mut self, head: Head<'_>) -> bool {
        self.listed.extend(match (head.group, head.kind) {
            ("storage.k8s.io", "StorageClass") => Some(Target::StorageClass),

            ("scheduling.k8s.io", "PriorityClass") => Some(Target::PriorityClass),
            ("node.k8s.io", "RuntimeClass") => Some(Target::RuntimeClass),
            ("resource.k8s.io", "DeviceClass") => Some(Target::DeviceClass),
            _ => None,
        });
        let before = self.objects.len();
        let objects = head
            .bodies(&CustomResources::default())
            .into_iter()
            .map(|body| Object {
                meta: head.meta(),
                body,
            });
        self.objects
            .extend(objects.filter(|object| !matches!(object.body, Body::Workload(_))));
        self.kept
            .extend(pool_file::objects::kept(head, &self.objects[before..]));
        self.objects.len() > before
    }

    /// A slip in the kind or its group is refused, and anything else is said.
    fn pass_over(&mut self, head: Head<'_>) -> Result<()> {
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

    fn pass_over_headless(&mut self, root: Node<'_>) -> Result<()> {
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

fn is_manifest_of_nodes(head: Head<'_>) -> bool {
    Format::of_object(head.group, head.kind).is_some_and(Format::is_manifest)
}

fn parse(source: &Source, document: Span) -> Result<Tree<'_>> {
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

fn foreign(source: &Source, roots: &[Node<'_>], heads: &[Head<'_>]) -> Fatal {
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
