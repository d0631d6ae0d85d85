//! What a webhook that podlint cannot see adds to pods, as the config states it.

use wildmatch::WildMatch;

use super::labels::Requirement;
use super::pod::Pod;
use super::taint::Toleration;
use crate::fit::Fit;
use crate::yaml::is_placeholder;

#[derive(Debug)]
pub(crate) struct Mutation {
    /// With none, every namespace.
    pub namespaces: Vec<WildMatch>,
    pub pod_labels: Vec<Requirement>,
    pub node_selector: Vec<Requirement>,
    pub tolerations: Vec<Toleration>,
}

impl Mutation {
    pub(super) fn applies_to(&self, namespace: &str, pod: &Pod) -> Fit {
        let by_labels = self
            .pod_labels
            .iter()
            .map(|label| label.admits(pod.label(&label.key)));
        Fit::all(by_labels).and(matches_any(&self.namespaces, namespace))
    }
}

/// With no pattern, every name matches.
pub(super) fn matches_any(patterns: &[WildMatch], name: &str) -> Fit {
    if patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(name)) {
        Fit::Yes
    } else if is_placeholder(name)
        || patterns
            .iter()
            .any(|pattern| is_placeholder(&pattern.to_string()))
    {
        Fit::Unknown
    } else {
        Fit::No
    }
}
