//! What a webhook that podlint cannot see adds to pods, as the config states it.

use wildmatch::WildMatch;

use super::labels::Requirement;
use super::taint::Toleration;

#[derive(Debug)]
#[expect(dead_code, reason = "read, and not yet acted on")]
pub(crate) struct Mutation {
    /// With none, every namespace.
    pub namespaces: Vec<WildMatch>,
    pub pod_labels: Vec<Requirement>,
    pub node_selector: Vec<Requirement>,
    pub tolerations: Vec<Toleration>,
}
