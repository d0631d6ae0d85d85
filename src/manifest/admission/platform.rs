//! What a cluster's own admission does to every pod, as far as its inventory tells.

use std::collections::BTreeSet;

use super::caveats::{Cause, Caveat};
use crate::manifest::labels;
use crate::manifest::names::COMPUTE_CLASS;
use crate::manifest::pod::Pod;
use crate::manifest::policies::Part;
use crate::manifest::policy::Namespace;
use crate::yaml::Text;

/// With these a namespace has GKE select a ComputeClass for its pods.
const DEFAULT_CLASS_LABELS: [&str; 2] = [
    "cloud.google.com/default-compute-class",
    "cloud.google.com/default-compute-class-non-daemonset",
];

#[derive(Debug, Default)]
pub(crate) struct Platform {
    pub security_default: Option<SecurityDefault>,
    /// On GKE, the ComputeClasses whose nodes are known.
    pub compute_classes: Option<BTreeSet<String>>,
}

/// The Pod Security profile of each namespace that has no label for one.
#[derive(Debug)]
pub(crate) struct SecurityDefault {
    pub enforce: Text,
    pub version: Option<String>,
    pub exempt_namespaces: Vec<String>,
    pub exempt_runtime_classes: Vec<String>,
}

impl SecurityDefault {
    pub(crate) fn exempts(&self, namespace: &str, pod: &Pod) -> bool {
        let has = |names: &[String], name: &str| {
            names
                .iter()
                .any(|own| own == name || crate::yaml::is_placeholder(own))
        };
        has(&self.exempt_namespaces, namespace)
            || pod
                .runtime_class
                .as_ref()
                .is_some_and(|class| has(&self.exempt_runtime_classes, class))
    }
}

impl Platform {
    /// GKE may make any node for a class that the inventory does not describe.
    pub(super) fn caveat<'a>(
        &self,
        pod: &'a Pod,
        namespace: Option<&'a Namespace>,
    ) -> Option<Caveat<'a>> {
        let known = self.compute_classes.as_ref()?;
        let class = match pod
            .node_selector
            .iter()
            .find(|own| own.key == COMPUTE_CLASS)
        {
            Some(selector) => {
                let class = selector.values.first()?;
                // GKE's own classes need no manifest.
                let is_built_in =
                    class.starts_with("autopilot") || class.starts_with(char::is_uppercase);
                if known.contains(class.as_str()) || !(known.is_empty() || is_built_in) {
                    return None;
                }
                class
            }
            None => {
                let own = &namespace?.labels;
                &DEFAULT_CLASS_LABELS
                    .iter()
                    .find_map(|key| labels::find(own, key))?
                    .value
            }
        };
        let parts = [
            Part::NodeSelector,
            Part::NodeAffinity,
            Part::Tolerations,
            Part::Resources,
            Part::OtherPods,
            Part::Replicas,
        ];
        Some(Caveat::new(Cause::ComputeClass(class), &parts))
    }
}
