//! Hands each text to its reader.

use std::path::Path;

use super::formats::Format;
use super::unread::{FORMATS, foreign, parse};
use super::{Inventory, describe, dump, eksctl, kind, pool_file, table, talos, terraform};
use crate::fatal::{Fatal, Result};
use crate::manifest::custom::CustomResources;
use crate::manifest::references::Target;
use crate::manifest::{Body, Head, Object, workload};
use crate::source::{FileId, Source, Sources, Span, split};
use crate::yaml::Tree;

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
}

fn is_manifest_of_nodes(head: Head<'_>) -> bool {
    Format::of_object(head.group, head.kind).is_some_and(Format::is_manifest)
}
