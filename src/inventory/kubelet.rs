//! What a self-managed node gets from its kubelet's flags, and from the agents that run on it.

use super::dump::bad_taint;
use super::pool::Pool;
use crate::fatal::Result;
use crate::manifest::taint::Taint;
use crate::source::Span;
use crate::yaml::{Node, is_placeholder};

pub(super) const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";

/// What Node Feature Discovery, GPU operators, KubeVirt and storage drivers put on nodes by themselves.
pub(super) const AGENT_LABELS: [&str; 10] = [
    "*feature.node.kubernetes.io/*",
    "nvidia.com/*",
    "*amd.com/*",
    "*intel.com/*",
    "*kubevirt.io/*",
    "openebs.io/*",
    "linbit.com/*",
    "topology.*/node",
    "kured.*",
    "plan.upgrade.cattle.io/*",
];

/// The flags in a mapping, or in the list of `name` and `value` that kubeadm takes since v1beta4.
pub(super) fn flag<'a>(flags: Node<'a>, name: &str) -> Node<'a> {
    match flags
        .items()
        .filter(|item| item.get("name").is(name))
        .last()
    {
        Some(item) => item.get("value"),
        None => flags.get(name),
    }
}

/// The items of a value such as `a=b,c=d`.
pub(super) fn items(list: Node<'_>) -> impl Iterator<Item = &str> {
    let all = list.str().unwrap_or_default().split(',').map(str::trim);
    all.filter(|item| !item.is_empty())
}

/// Whether a text that podlint cannot follow, such as a script, may give a node labels or taints.
pub(super) fn may_label_or_taint(text: &str) -> bool {
    let text = text.to_lowercase().replace(['-', '_', ' '], "");
    ["nodelabel", "labelnode", "taint"]
        .iter()
        .any(|word| text.contains(word))
}

impl Pool {
    pub(super) fn read_kubelet_flags(&mut self, flags: Node<'_>) -> Result<()> {
        if flags.is_placeholder() {
            self.doubt_labels_and_taints();
        }
        self.read_label_list(flag(flags, "node-labels"));
        self.read_taint_list(flag(flags, "register-with-taints"))
    }

    /// From `a=b,c=d`.
    pub(super) fn read_label_list(&mut self, list: Node<'_>) {
        for item in items(list) {
            let (key, value) = item.split_once('=').unwrap_or((item, ""));
            self.choose_label(key, [value], list.place());
        }
    }

    /// From `a=b:NoSchedule,c:NoExecute`.
    pub(super) fn read_taint_list(&mut self, list: Node<'_>) -> Result<()> {
        items(list).try_for_each(|item| self.read_taint_text(item, list.place()))
    }

    pub(super) fn read_taint_text(&mut self, text: &str, span: Span) -> Result<()> {
        if is_placeholder(text) {
            self.taints_open = true;
            return Ok(());
        }
        self.add_taint(Taint::parse(text, span).ok_or_else(|| bad_taint(span))?);
        Ok(())
    }

    pub(super) fn doubt_labels_and_taints(&mut self) {
        self.doubt_labels(["*"]);
        self.taints_open = true;
    }

    /// A pod with no tolerations cannot run on it.
    pub(super) fn is_reserved(&self) -> bool {
        self.count.max == Some(0) || self.taints.iter().any(Taint::keeps_out)
    }
}
