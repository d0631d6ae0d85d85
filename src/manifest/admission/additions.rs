//! The selectors and tolerations that admission adds to a pod: from its namespace, its RuntimeClass
//! and the config's `mutations`.

use std::fmt;

use super::Context;
use super::caveats::Caveat;
use crate::fit::Fit;
use crate::manifest::Object;
use crate::manifest::labels::Requirement;
use crate::manifest::mutation::Mutation;
use crate::manifest::pod::Pod;
use crate::manifest::policies::Part;
use crate::manifest::policy::{Namespace, RuntimeClass};
use crate::manifest::taint::Toleration;

/// A node selector that is put on the pod.
#[derive(Clone, Copy)]
pub(crate) struct Added<'a> {
    pub requirement: &'a Requirement,
    pub by: AddedBy<'a>,
    /// The DaemonSet controller knows of it, and makes no pod for a node that fails it.
    pub foreseen: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum AddedBy<'a> {
    Namespace(&'a Object),
    RuntimeClass(&'a Object),
    Mutation,
}

#[derive(Default)]
pub(super) struct Additions<'a> {
    pub selectors: Vec<Added<'a>>,
    pub tolerations: Vec<&'a Toleration>,
    /// Added only if PodTolerationRestriction is on, which is not known.
    pub possible_tolerations: &'a [Toleration],
    pub caveats: Vec<Caveat<'a>>,
    /// The parts of the pod of which a mutation says what webhooks do.
    pub stated: Vec<Part>,
}

impl<'a> Additions<'a> {
    fn select(&mut self, requirements: &'a [Requirement], by: AddedBy<'a>, foreseen: bool) {
        self.selectors
            .extend(requirements.iter().map(|requirement| Added {
                requirement,
                by,
                foreseen,
            }));
    }

    pub(super) fn add_namespace(
        &mut self,
        object: &'a Object,
        namespace: &'a Namespace,
        context: Context<'_>,
    ) {
        if context.plugins.pod_node_selector != Some(false) {
            self.select(&namespace.node_selector, AddedBy::Namespace(object), false);
        }
        self.select(
            &namespace.project_selector,
            AddedBy::Namespace(object),
            true,
        );
        match context.plugins.pod_toleration_restriction {
            Some(true) => self.tolerations.extend(&namespace.default_tolerations),
            Some(false) => {}
            None => self.possible_tolerations = &namespace.default_tolerations,
        }
    }

    pub(super) fn add_runtime_class(&mut self, object: &'a Object, class: &'a RuntimeClass) {
        self.select(&class.node_selector, AddedBy::RuntimeClass(object), false);
        self.tolerations.extend(&class.tolerations);
    }

    pub(super) fn add_mutations(&mut self, mutations: &[&'a Mutation], namespace: &str, pod: &Pod) {
        let mut added: Vec<&'a Requirement> = Vec::new();
        for &mutation in mutations {
            match mutation.applies_to(namespace, pod) {
                Fit::No => continue,
                Fit::Unknown => {
                    self.caveats.extend(Caveat::of_mutation(mutation));
                    continue;
                }
                Fit::Yes => {}
            }
            if !mutation.tolerations.is_empty() {
                self.stated.push(Part::Tolerations);
            }
            if !mutation.node_selector.is_empty() {
                self.stated.push(Part::NodeSelector);
            }
            self.tolerations.extend(&mutation.tolerations);
            // As with webhooks that overwrite, a later mutation wins.
            added.retain(|earlier| {
                mutation
                    .node_selector
                    .iter()
                    .all(|later| later.key != earlier.key)
            });
            added.extend(&mutation.node_selector);
        }
        for requirement in added {
            let mut earlier = pod
                .node_selector
                .iter()
                .chain(self.selectors.iter().map(|added| added.requirement));
            if earlier.any(|own| own.key == requirement.key && own.values != requirement.values) {
                self.caveats.push(Caveat::of_key(requirement));
            } else {
                self.select(std::slice::from_ref(requirement), AddedBy::Mutation, false);
            }
        }
    }
}

impl fmt::Display for AddedBy<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Namespace(object) | Self::RuntimeClass(object) => {
                write!(f, "{} {}", object.meta.kind, object.meta.name)
            }
            Self::Mutation => f.write_str("a mutation in the config"),
        }
    }
}
