//! The order in which Helm and Argo CD apply the objects of one release.

use super::Head;
use crate::source::Span;

const HELM_HOOK: &str = "helm.sh/hook";
const ARGO_HOOK: &str = "argocd.argoproj.io/hook";

/// When an object is made at the first install. Each stage waits for the pods of those before it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stage {
    pub phase: SyncPhase,
    /// An Argo CD sync wave, or the weight of a Helm hook.
    pub wave: i64,
    /// The annotation that sets it. Nothing for the default.
    pub span: Option<Span>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SyncPhase {
    PreSync,
    #[default]
    Sync,
    /// After the main sync, on another event, or at a time that is not known.
    Other,
}

impl Stage {
    pub(super) fn read(head: Head<'_>) -> Self {
        let annotations = head.root.at("metadata.annotations");
        let hook = annotations.get(ARGO_HOOK).or(annotations.get(HELM_HOOK));
        let mut wave = annotations.get("argocd.argoproj.io/sync-wave");
        if hook.exists() {
            wave = wave.or(annotations.get("helm.sh/hook-weight"));
        }
        let runs_at = |event: &str| {
            hook.str()
                .is_some_and(|events| events.split(',').any(|own| own.trim() == event))
        };
        let phase = if wave.is_placeholder() {
            SyncPhase::Other
        } else if runs_at("PreSync") || runs_at("pre-install") {
            SyncPhase::PreSync
        } else if runs_at("Sync") || !hook.exists() {
            SyncPhase::Sync
        } else {
            SyncPhase::Other
        };
        Self {
            phase,
            wave: wave.str().and_then(|text| text.parse().ok()).unwrap_or(0),
            span: hook.or(wave).present().map(|annotation| annotation.place()),
        }
    }

    /// Whether a sync waits at this stage before it gets to the other.
    pub(crate) fn holds_up(self, other: Self) -> bool {
        other.phase != SyncPhase::Other && (self.phase, self.wave) < (other.phase, other.wave)
    }
}
