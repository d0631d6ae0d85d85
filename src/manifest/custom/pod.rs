//! Puts a pod together from the fields of a custom resource, as its operator does.

use serde::Deserialize;

use super::layout::{Layout, PLACEMENT};
use super::path::{Condition, Scope};
use super::requests;
use crate::fit::Fit;
use crate::manifest::labels::{self, LabelSelector, Requirement};
use crate::manifest::pod::{Container, Peers, Pod, PodTerm, Role};
use crate::manifest::quantity::Quantity;
use crate::manifest::resources::{Amount, Basis, Resources};
use crate::manifest::storage::Claim;
use crate::yaml::draft::{Draft, Lists};
use crate::yaml::{Node, Text};

/// A required term that keeps the pods with the row's `labels` apart.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct AntiAffinity {
    when: Condition,
    topology_key: String,
    /// The field to point at.
    switch: String,
    /// How to turn it off, as a clause in lower case.
    cure: String,
}

/// The claim that the operator makes for each pod.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Storage {
    #[serde(default = "Condition::always")]
    when: Condition,
    class: String,
    size: String,
}

pub(super) struct Built {
    pub pod: Pod,
    /// One of its `containers` is merged into one that the operator makes.
    pub resizes_own_container: bool,
    /// A request is one that the operator's configuration can change.
    pub has_assumed_request: bool,
}

/// The pod template of a block that holds a template or only a spec.
fn as_template(block: Node<'_>) -> Draft<'_> {
    let written = Draft::Written(block);
    if block.get("spec").exists() {
        return written;
    }
    let mut template = Draft::empty(block.place());
    if let Some(metadata) = written.get("metadata") {
        template.set(&["metadata"], metadata);
    }
    template.set(&["spec"], written);
    template
}

impl Layout {
    /// `block` is what `path` leads to.
    pub(super) fn pod<'a>(&'a self, scope: Scope<'a>, block: Node<'a>, assume: bool) -> Built {
        let tree = self.template(scope, block).into_tree(scope.root.source());
        let spec = tree.root().get("spec");
        let resources = scope.node(self.resources.as_ref());
        let is_replaced = |name: &str| match name {
            "resources" => resources.exists(),
            "containers" | "initContainers" => resources.exists() && self.container.is_none(),
            _ => false,
        };
        let field = |name: &str| {
            if is_replaced(name) {
                spec.absent()
            } else {
                spec.get(name)
            }
        };
        let mut pod = Pod::read(tree.root().get("metadata"), field);
        pod.labels_open |= !self.whole;
        pod.placeholder = pod.placeholder.or(resources.placeholder());
        if block.is_placeholder() {
            pod.placeholder = Some(block.place());
        }
        let has_assumed_request = self.size(&mut pod, scope, resources, assume);
        self.add_sidecars(&mut pod, scope);
        self.keep_apart(&mut pod, scope);
        let resizes = |container: Node<'_>| {
            let is_own = |name: &String| container.get("name").is(name);
            container.get("resources").exists() && self.own_containers.iter().any(is_own)
        };
        Built {
            pod,
            resizes_own_container: spec.get("containers").items().any(resizes),
            has_assumed_request,
        }
    }

    fn template<'a>(&'a self, scope: Scope<'a>, block: Node<'a>) -> Draft<'a> {
        let mut template = as_template(block);
        if let Some(under) = scope.node(self.under.as_ref()).present() {
            template = as_template(under).merged(template, Lists::ByPosition);
        }
        let inherited = scope.node(self.inherits.as_ref());
        for name in PLACEMENT {
            let own = template.get("spec").and_then(|spec| spec.get(name));
            if own.is_none() && inherited.get(name).exists() {
                template.set(&["spec", name], Draft::Written(inherited.get(name)));
            }
        }
        for name in &self.takes {
            if let Some(value) = scope.find(name) {
                template.set(&["spec", name], value);
            }
        }
        for (field, paths) in &self.fields {
            if let Some(value) = scope.find(paths) {
                let keys: Vec<_> = ["spec"].into_iter().chain(field.split('.')).collect();
                template.set(&keys, value);
            }
        }
        if let Some(labels) = scope.find_any(self.pod_labels.as_ref()) {
            template.set(&["metadata", "labels"], labels);
        }
        for (key, paths) in &self.labels {
            if let Some(value) = scope.find(paths) {
                template.set(&["metadata", "labels", key], value);
            }
        }
        template
    }

    /// Sizes the operator's own container. Returns whether a request is only assumed.
    fn size(&self, pod: &mut Pod, scope: Scope<'_>, stated: Node<'_>, assume: bool) -> bool {
        if !stated.exists() && self.requests.is_empty() {
            return false;
        }
        let place = self.own_container(pod).unwrap_or_else(|| {
            let mut container = Container::sized_by(stated.or(scope.here).or(scope.root));
            container.resources = Resources::default();
            pod.containers.push(container);
            pod.containers.len() - 1
        });
        let resources = &mut pod.containers[place].resources;
        let stated = Resources::read(stated);
        for amount in stated.all() {
            resources.remove(&amount.resource);
        }
        resources.requests.extend(stated.requests);
        resources.limits.extend(stated.limits);
        resources.open |= stated.open;
        if let Some(names) = scope.find_any(self.devices.as_ref()) {
            requests::add_devices(&names.items().unwrap_or_default(), resources);
        }
        // A placeholder may stand for the very values that would take a default's place.
        !stated.open && requests::apply(&self.requests, scope, assume, resources)
    }

    fn own_container(&self, pod: &Pod) -> Option<usize> {
        let find = |name: &str| {
            pod.containers
                .iter()
                .position(|own| own.role == Role::Main && (name == "*" || own.name == name))
        };
        self.container.as_ref()?.split('|').find_map(find)
    }

    fn add_sidecars(&self, pod: &mut Pod, scope: Scope<'_>) {
        let list = scope.find_any(self.containers.as_ref());
        let items = list.and_then(|list| list.items()).unwrap_or_default();
        for item in items.iter().filter_map(Draft::written) {
            let resources = item.get("computeResources").or(item.get("resources"));
            if !resources.exists() {
                continue;
            }
            let mut container = Container::sized_by(resources);
            if let Some(name) = item.get("name").text() {
                container.name = name;
            }
            pod.placeholder = pod.placeholder.or(resources.placeholder());
            pod.containers.push(container);
        }
    }

    /// The first entry that applies makes the term.
    fn keep_apart(&self, pod: &mut Pod, scope: Scope<'_>) {
        let applies = |entry: &&AntiAffinity| entry.when.holds(scope) != Fit::No;
        let Some(entry) = self.anti_affinity.iter().find(applies) else {
            return;
        };
        let span = scope
            .find(&entry.switch)
            .map_or(scope.place(), |switch| switch.place());
        let key = scope.find(&entry.topology_key);
        if entry.when.holds(scope) == Fit::Unknown
            || key.as_ref().is_some_and(Draft::is_placeholder)
        {
            pod.placeholder = pod.placeholder.or(Some(span));
            return;
        }
        let requirement = |key: &String| {
            let label = labels::find(&pod.labels, key)?.clone();
            Some(Requirement {
                span,
                ..Requirement::equals(label)
            })
        };
        let requirements = self.labels.keys().map(requirement).collect();
        let (Some(requirements), Some(key)) = (requirements, key.as_ref().and_then(Draft::str))
        else {
            return;
        };
        pod.pod_terms.push(PodTerm {
            peers: Peers {
                selector: Some(LabelSelector {
                    requirements,
                    span,
                    open: false,
                }),
                match_keys: Vec::new(),
                mismatch_keys: Vec::new(),
                topology_key: Text::new(key, span),
                namespaces: Vec::new(),
                namespace_selector: None,
                span,
                switch_off: Some(entry.cure.as_str().into()),
            },
            is_anti: true,
            weight: None,
        });
    }
}

impl Storage {
    /// Only a claim that names its class is made: the operator may choose the others'.
    pub(super) fn claim(&self, scope: Scope<'_>) -> Option<Claim> {
        if self.when.holds(scope) != Fit::Yes {
            return None;
        }
        let class = scope.node(Some(&self.class));
        let name = class.text()?;
        let size = scope.node(Some(&self.size)).text().map(|text| Amount {
            resource: Text::new("storage", text.span),
            quantity: Quantity::parse(&text),
            text,
            basis: Basis::Stated,
        });
        Some(Claim {
            name: Text::new("storage", class.place()),
            uid: None,
            class: Some(name),
            volume: None,
            modes: vec![Text::new("ReadWriteOnce", class.place())],
            size,
            is_block: false,
            selector: None,
        })
    }
}
