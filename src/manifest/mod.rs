//! Typed Kubernetes objects whose values keep their spans, and what admission makes of them.

pub(crate) mod admission;
pub(crate) mod assumed;
pub(crate) mod catalog;
pub(crate) mod custom;
pub(crate) mod devices;
mod expressions;
pub(crate) mod features;
mod image_triggers;
pub(crate) mod labels;
pub(crate) mod lifetime;
pub(crate) mod mutation;
pub(crate) mod name_index;
pub(crate) mod names;
pub(crate) mod pod;
pub(crate) mod policies;
pub(crate) mod policy;
pub(crate) mod provisioners;
pub(crate) mod quantity;
pub(crate) mod references;
pub(crate) mod resources;
pub(crate) mod schema;
pub(crate) mod security;
pub(crate) mod stage;
pub(crate) mod storage;
pub(crate) mod taint;
pub(crate) mod template;
pub(crate) mod unknown_kinds;
pub(crate) mod validation;
pub(crate) mod version;
pub(crate) mod workload;

use std::fmt;

use custom::CustomResources;
use policy::{Autoscaler, LimitRange, Namespace, PriorityClass, Quota, RuntimeClass};
use serde::Serialize;
use storage::{Claim, StorageClass, Volume};
use workload::Workload;

use crate::manifest::devices::claim::{DeviceClaim, DeviceClass};
use crate::manifest::devices::slice::Slice;
use crate::source::Span;
use crate::yaml::{Node, Text};

#[derive(Debug)]
pub(crate) struct Object {
    pub meta: Meta,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub(crate) struct Meta {
    pub kind: Text,
    pub name: Text,
    pub namespace: Option<Text>,
    /// All of the object's text.
    pub extent: Span,
}

/// An object as reports name it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub(crate) struct ObjectId {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

#[derive(Debug)]
pub(crate) enum Body {
    Workload(Box<Workload>),
    Namespace(Box<Namespace>),
    LimitRange(LimitRange),
    Quota(Quota),
    RuntimeClass(Box<RuntimeClass>),
    PriorityClass(PriorityClass),
    StorageClass(Box<StorageClass>),
    Volume(Box<Volume>),
    Claim(Box<Claim>),
    Autoscaler(Box<Autoscaler>),
    CsiDriver(storage::CsiDriver),
    StorageCapacity(Box<storage::StorageCapacity>),
    Slice(Box<Slice>),
    DeviceClass(Box<DeviceClass>),
    DeviceClaim(Box<DeviceClaim>),
    Policy(Vec<policies::PolicyRule>),
    /// Stands beside the body of something that pods need, if Helm or Argo CD makes it out of turn.
    Staged(references::Target, Text, stage::Stage),
    /// Something that matters only by its name.
    Named(references::Target, Text),
    /// Something that scheduling does not depend on.
    Other,
}

/// The head of a Kubernetes object.
#[derive(Clone, Copy)]
pub(crate) struct Head<'a> {
    pub root: Node<'a>,
    pub api_version: &'a str,
    pub group: &'a str,
    pub kind: &'a str,
}

impl<'a> Head<'a> {
    pub(crate) fn of(root: Node<'a>) -> Option<Self> {
        Some(Self::new(
            root,
            root.get("apiVersion").str()?,
            root.get("kind").str()?,
        ))
    }

    fn new(root: Node<'a>, api_version: &'a str, kind: &'a str) -> Self {
        Self {
            root,
            api_version,
            kind,
            group: api_version.split_once('/').map_or("", |(group, _)| group),
        }
    }

    /// The object itself, or the items of a list. Those of a typed list, such as a NodeList, need no head of their own.
    pub(crate) fn flatten(self) -> Vec<Self> {
        let items = self.root.get("items");
        let item_kind = match self.kind.strip_suffix("List") {
            Some(kind) if items.key().exists() => kind,
            _ => return vec![self],
        };
        let head =
            |item| Self::of(item).unwrap_or_else(|| Self::new(item, self.api_version, item_kind));
        items
            .items()
            .map(head)
            .filter(|item| !item.kind.is_empty())
            .flat_map(Self::flatten)
            .collect()
    }

    pub(crate) fn meta(self) -> Meta {
        let metadata = self.root.get("metadata");
        let kind = Text::new(self.kind, self.root.get("kind").or(self.root).place());
        Meta {
            name: metadata
                .get("name")
                .or(metadata.get("generateName"))
                .text()
                .unwrap_or(Text::new("", kind.span)),
            kind,
            namespace: metadata.get("namespace").text(),
            extent: self.root.span(),
        }
    }

    /// What it is, if it only has the form of an object.
    pub(crate) fn why_never_applied(self) -> Option<&'static str> {
        fn has_query(node: Node<'_>) -> bool {
            let is_query = |key: &str| {
                (key.starts_with('(') && key.ends_with(')') && !key.starts_with("(("))
                    || key.starts_with("~.")
            };
            node.children()
                .any(|child| is_query(child.name()) || has_query(child))
        }
        let annotations = self.root.at("metadata.annotations");
        if annotations.get("argocd.argoproj.io/hook").is("Skip") {
            return Some("marked for Argo CD to skip");
        }
        let local = annotations.get("config.kubernetes.io/local-config");
        if local.exists() && !local.is("false") {
            return Some("local configuration, which kustomize drops");
        }
        // Chainsaw writes JMESPath in keys.
        has_query(self.root).then_some("a test's assertion")
    }

    /// What scheduling needs of the object. A custom resource may hold several workloads.
    pub(crate) fn bodies(self, custom: &CustomResources) -> Vec<Body> {
        let root = self.root;
        let body = match (self.group, self.kind) {
            ("", "Namespace") | ("project.openshift.io", "Project") => {
                Body::Namespace(Box::new(Namespace::read(root)))
            }
            ("", "LimitRange") => Body::LimitRange(LimitRange::read(root)),
            ("", "ResourceQuota") => Body::Quota(Quota::read(root)),
            ("", "PersistentVolume") => Body::Volume(Box::new(Volume::read(root))),
            ("", "PersistentVolumeClaim") => {
                let claim = Claim::read(root);
                let staged = self.staged(references::Target::PersistentVolumeClaim, &claim.name);
                return [Body::Claim(Box::new(claim))]
                    .into_iter()
                    .chain(staged)
                    .collect();
            }
            ("node.k8s.io", "RuntimeClass") => {
                Body::RuntimeClass(Box::new(RuntimeClass::read(root)))
            }
            ("scheduling.k8s.io", "PriorityClass") => {
                Body::PriorityClass(PriorityClass::read(root))
            }
            ("storage.k8s.io", "StorageClass") => {
                Body::StorageClass(Box::new(StorageClass::read(root)))
            }
            ("storage.k8s.io", "CSIDriver") => Body::CsiDriver(storage::CsiDriver {
                publishes_capacity: root.at("spec.storageCapacity").is_true(),
            }),
            ("storage.k8s.io", "CSIStorageCapacity") => {
                Body::StorageCapacity(Box::new(storage::StorageCapacity::read(root)))
            }
            ("resource.k8s.io", "ResourceSlice") => Body::Slice(Box::new(Slice::read(self))),
            ("resource.k8s.io", "DeviceClass") => {
                Body::DeviceClass(Box::new(DeviceClass::read(self)))
            }
            ("resource.k8s.io", "ResourceClaim" | "ResourceClaimTemplate") => {
                Body::DeviceClaim(Box::new(DeviceClaim::read(self)))
            }
            ("autoscaling", "HorizontalPodAutoscaler") => {
                Body::Autoscaler(Box::new(Autoscaler::horizontal(root)))
            }
            ("keda.sh", "ScaledObject") => Body::Autoscaler(Box::new(Autoscaler::keda(root))),
            // As a patch, its text is read again to tell that the inventory is changed.
            ("karpenter.sh", "NodePool")
            | ("cloud.google.com", "ComputeClass")
            | ("cluster.x-k8s.io", "MachineDeployment" | "MachinePool")
            | ("machine.openshift.io", "MachineSet") => Body::Other,
            _ => return self.other_bodies(custom),
        };
        vec![body]
    }

    fn other_bodies(self, custom: &CustomResources) -> Vec<Body> {
        let rules = policies::read(self);
        if !rules.is_empty() {
            return vec![Body::Policy(rules)];
        }
        let mut bodies = Vec::new();
        for mut workload in
            Workload::read(self).map_or_else(|| custom.workloads(self), |workload| vec![workload])
        {
            workload.is_queued = workload::is_queued(self.root);
            image_triggers::excuse_blanks(self.root, &mut workload.validation);
            bodies.push(Body::Workload(Box::new(workload)));
        }
        for (target, name) in references::declared(self) {
            let staged = self.staged(target, &name);
            bodies.push(Body::Named(target, name));
            bodies.extend(staged);
        }
        bodies
    }

    fn staged(self, target: references::Target, name: &Text) -> Option<Body> {
        let stage = stage::Stage::read(self);
        (target.is_namespaced() && stage.span.is_some())
            .then(|| Body::Staged(target, name.clone(), stage))
    }
}

impl Object {
    /// With the namespace, this tells one workload from another.
    pub(crate) fn identity(&self) -> (&str, &str, &str) {
        (
            &self.meta.kind,
            &self.meta.name,
            self.workload().map_or("", |workload| &workload.part),
        )
    }

    pub(crate) fn device_api(&self) -> Option<devices::ApiVersion> {
        match &self.body {
            Body::Slice(slice) => slice.api,
            Body::DeviceClass(class) => class.api,
            Body::DeviceClaim(claim) => claim.api,
            _ => None,
        }
    }

    pub(crate) fn workload(&self) -> Option<&Workload> {
        match &self.body {
            Body::Workload(workload) => Some(workload),
            _ => None,
        }
    }
}

/// Whether a kind is one of the usual ones that have no namespace.
pub(crate) fn is_cluster_scoped(kind: &str) -> bool {
    matches!(
        kind,
        "Namespace"
            | "Node"
            | "PersistentVolume"
            | "CustomResourceDefinition"
            | "CSIDriver"
            | "ResourceSlice"
            | "APIService"
    ) || kind.starts_with("ClusterRole")
        || kind.ends_with("Class")
        || kind.ends_with("WebhookConfiguration")
}
