//! Settles a finding that holds only in some releases, and says which.

use crate::fit::Fit;
use crate::manifest::features::{Condition, Feature, WhenOff};
use crate::manifest::version::{KnownVersion, Release};
use crate::rules::Finding;

impl Finding {
    /// Nothing, if it does not hold on that release.
    pub(crate) fn on_release(self, release: Release<'_>) -> Option<Self> {
        let Some(condition) = self.condition else {
            return Some(self);
        };
        match condition {
            Condition::OnlyWith(feature) => release.surely_has(feature).then_some(self),
            Condition::RefusedWith(feature) if release.surely_has(feature) => Some(self),
            Condition::RefusedWith(feature) => Some(self.unproved_because(&format!(
                "Before {}, the API server takes this, and the scheduler then matches no node with the term.",
                feature.introduced
            ))),
            Condition::Unless(feature) => {
    let message = format!("{}, in Kubernetes {}", self.message, release.oldest());
    Self { message, ..self }.without(feature, release)
}
            Condition::Uses(feature) => self.used(feature, release),
        }
    }

    fn used(mut self, feature: &Feature, release: Release<'_>) -> Option<Self> {
        let version = release.oldest();
        let is_known = feature.introduced <= version && release.has(feature) != Fit::No;
        let is_dropped = is_known && feature.when_off != WhenOff::Refused;
        // It may well be a release that has the field, and the pod runs on one that drops it too.
        if is_dropped
            && feature.when_off == WhenOff::Dropped
            && release.version == KnownVersion::Unstated
        {
            return None;
        }
        let (state, note) = if !is_known {
            (
                format!("Kubernetes {version} does not have"),
                "the API server does not know this",
            )
        } else if is_dropped {
            (
                format!("Kubernetes {version} drops by default"),
                "dropped in silence",
            )
        } else {
            (
                format!("Kubernetes {version} refuses by default"),
                "the API server refuses this",
            )
        };
        self.message = format!("{}, which {state}", self.message);
        self.primary.text = note.to_owned();
        self.without(feature, release)
    }

    fn without(self, feature: &Feature, release: Release<'_>) -> Option<Self> {
        let has = release.has(feature);
        if has == Fit::Yes {
            return None;
        }

        let finding = self.help(history(feature));
        Some(if has == Fit::No {
            finding
        } else {
            finding.help(how_to_settle(feature, release)).unproved()
        })
    }
}

/// "Kubernetes has this from 1.32 behind the feature gate X, and from 1.34 by default."
pub(super) fn history(feature: &Feature) -> String {
    let first = feature.introduced;
    let name = feature.name;
    match (feature.removed, feature.on_by_default) {
        (Some(gone), _) => format!("Kubernetes added this in {first}, and removed it in {gone}."),
        _ if !feature.has_gate() => format!("Kubernetes takes this from {first} on."),
        (None, None) => format!("Kubernetes takes this from {first} on, if {name} is switched on."),
        (None, Some(default)) => format!(
            "Kubernetes takes this from {first} on if {name} is switched on, and from {default} on by default."
        ),
    }
}

fn how_to_settle(feature: &Feature, release: Release<'_>) -> String {
    let gate = format!(
        "If the cluster has it on, list {} under `featureGates` in a pool file.",
        feature.name
    );
    let gate = if feature.has_gate() {
        gate.as_str()
    } else {
        ""
    };
    format!("{} {gate}", why_unsure(release)).trim().to_owned()
}

/// Why a finding that rests on the version is a warning. Empty if the version is stated.
pub(crate) fn why_unsure(release: Release<'_>) -> String {
    const CURE: &str =
        "so this is only a warning. State `kubernetesVersion` in podlint.yaml to settle it.";
    match release.version {
        KnownVersion::Stated(_) => String::new(),
        KnownVersion::OfKubelets(version) => {
            format!("The kubelets run {version}, and the API server may be newer, {CURE}")
        }
        KnownVersion::Unstated => format!("The cluster's version is not stated, {CURE}"),
    }
}
