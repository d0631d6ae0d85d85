//! When a workload's pods run, and how far one that was read back from a cluster has come.

use super::Head;
use crate::yaml::Node;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Lifetime {
    #[default]
    Lasting,
    /// A Pod that is not restarted once it ends, which may be soon or never.
    Open,
    /// Its pods end and come again, as a CronJob's do.
    Recurring,
    Once,
    /// A hook that runs only while the rest of its release does not exist.
    Apart,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    #[default]
    Unstarted,
    /// A Pod that has passed admission and got its node.
    Running,
    /// It will never need a node again.
    Finished,
}

impl Lifetime {
    pub(super) fn read(head: Head<'_>, pod_spec: Node<'_>) -> Self {
        let notes = head.root.at("metadata.annotations");
        let hook = notes
            .get("helm.sh/hook")
            .or(notes.get("argocd.argoproj.io/hook"));
        let is_apart =
            |event: &str| matches!(event.trim(), "pre-install" | "post-delete" | "PostDelete");
        match head.kind {
            "CronJob" => Self::Recurring,
            _ if hook
                .str()
                .is_some_and(|events| events.split(',').all(is_apart)) =>
            {
                Self::Apart
            }
            "Job" => Self::Once,
            _ if hook.exists() => Self::Once,
            _ if matches!(
                pod_spec.get("restartPolicy").str(),
                Some("Never" | "OnFailure")
            ) =>
            {
                Self::Open
            }
            _ => Self::Lasting,
        }
    }

    pub(crate) fn runs_once(self) -> bool {
        matches!(self, Self::Open | Self::Once | Self::Apart)
    }
}

impl Phase {
    pub(super) fn read(head: Head<'_>) -> Self {
        let root = head.root;
        let status = head.root.get("status");
        // The kubelet fails a pod that it has no room for, and that is worth explaining.
        let was_turned_away = status
            .get("reason")
            .str()
            .is_some_and(|reason| reason.starts_with("OutOf") || reason == "NodeAffinity");
        let ends_job = |condition: Node<'_>| {
            matches!(condition.get("type").str(), Some("Complete" | "Failed"))
                && condition.get("status").is("True")
        };
        let is_superseded =
            || root.at("spec.replicas").is("0") && root.at("metadata.ownerReferences").exists();
        match (head.kind, status.get("phase").str()) {
            _ if root.at("metadata.deletionTimestamp").exists() => Self::Finished,
            ("Pod", Some("Running")) if root.at("spec.nodeName").exists() => Self::Running,
            ("Pod", Some("Succeeded" | "Failed")) if !was_turned_away => Self::Finished,
            ("Job", _) if status.get("conditions").items().any(ends_job) => Self::Finished,
            ("ReplicaSet" | "ReplicationController", _) if is_superseded() => Self::Finished,
            _ => Self::Unstarted,
        }
    }
}
