//! Tells the inventory formats apart, and says why a file is none of them.

use std::collections::BTreeSet;

use super::{Inventory, describe, dump, eksctl, pool_file, table, terraform};
use crate::fatal::{Fatal, Result};
use crate::manifest::custom::CustomResources;
use crate::manifest::references::Target;
use crate::manifest::{Head, Object};
use crate::source::{FileId, Source, Sources, Span, filled_lines, split};
use crate::words;
use crate::yaml::{SyntaxError, Tree};

pub(super) const FORMATS: &str = "podlint reads a pool file; `kubectl get nodes` with -o yaml, -o json or \
    --show-labels; `kubectl describe nodes`; Karpenter NodePools; an eksctl ClusterConfig; and Terraform's or \
    OpenTofu's `show -json`. To make one:\n  kubectl get nodes,storageclasses -o yaml > nodes.yaml";

/// A quick look at a text, which spares loading most of what is no inventory.
pub(crate) fn may_declare_nodes(text: &str) -> bool {
    let has_kind = |kind| {
        let mut kinds = text
            .split("kind")
            .skip(1)
            .map(|rest| rest.trim_start_matches(['"', '\'', ':', ' ']));
        kinds.any(|rest| {
            rest.split(|next: char| !next.is_ascii_alphanumeric())
                .next()
                == Some(kind)
        })
    };
    ["Node", "NodeList", "NodePool", "ClusterConfig"]
        .into_iter()
        .any(has_kind)
        || filled_lines(text).any(|line| line.starts_with("pools:"))
        || table::is_table(text)
        || describe::is_description(text)
        || terraform::is_terraform(text)
}

impl Inventory {
    pub(super) fn read(&mut self, file: FileId, sources: &mut Sources) -> Result<()> {
        let source = &sources[file];
        if terraform::is_terraform(source.text()) {
            let shown = terraform::read(source, self)?;
            sources.redact(file, &shown);
            Ok(())
        } else if table::is_table(source.text()) {
            table::read(source, &mut self.pools)
        } else if describe::is_description(source.text()) {
            describe::read(source, &mut self.pools)
        } else {
            self.read_documents(source)
        }
    }

    fn read_documents(&mut self, source: &Source) -> Result<()> {
        let mut is_used = false;
        let mut has_text = false;
        let mut kinds = BTreeSet::new();
        let mut place = None;
        for document in split::documents(source) {
            let tree =
                Tree::parse(source, document.span).map_err(|error| unreadable(source, &error))?;
            let root = tree.root();
            has_text |= root.exists();
            match Head::of(root) {
                Some(head) => {
                    place = place.or(Some(root.get("kind").place()));
                    for item in head.flatten() {
                        is_used |= self.read_object(item)?;
                        kinds.insert((item.kind.to_owned(), item.api_version.to_owned()));
                    }
                }
                None if pool_file::is_pool_file(root) => {
                    return pool_file::read(source, root, self);
                }
                None => {}
            }
        }
        if is_used {
            Ok(())
        } else {
            Err(foreign(source, has_text, &kinds, place))
        }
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
            _ => return Ok(self.read_other(head)),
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
            .extend(objects.filter(|object| object.workload().is_none()));
        self.kept
            .extend(pool_file::objects::kept(head, &self.objects[before..]));
        self.objects.len() > before
    }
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
    let fault = if filled_lines(source.text()).any(is_meant) {
        Fatal::at(error.span, format!("{name} is not valid YAML: {cause}"))
    } else {
        Fatal::new(format!(
            "{name} is not valid YAML or JSON at line {}: {cause}",
            source.line_number(error.span.start)
        ))
    };
    fault.help(FORMATS)
}

fn foreign(
    source: &Source,
    has_text: bool,
    kinds: &BTreeSet<(String, String)>,
    place: Option<Span>,
) -> Fatal {
    let name = &source.name;
    let found = words::list(
        kinds
            .iter()
            .map(|(kind, version)| format!("{kind} ({version})")),
    );
    match place {
        Some(span) if kinds.is_empty() => Fatal::at(span, format!("{name} is an empty list, with no nodes"))
            .help("kubectl prints that when it finds nothing. Check its context, and any selector that it was given."),
        Some(span) => Fatal::at(span, format!("{name} holds no nodes, only {found}")).help(FORMATS),
        None if has_text => Fatal::new(format!("{name} holds no nodes that podlint can read")).help(FORMATS),
        None => Fatal::new(format!("{name} is empty")).help(FORMATS),
    }
}
