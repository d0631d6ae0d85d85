//! Replicas, the selector and the update strategy.

use super::{Faults, RULE, finding};
use crate::fit::Fit;
use crate::manifest::workload::{self, Portion, Rollout, Workload};
use crate::manifest::{Head, labels};
use crate::rules::Finding;
use crate::words;

/// A workload under a kind or group that Kubernetes does not have. In a patch with a target that is harmless.
pub(crate) fn misnamed(head: Head<'_>) -> Option<Finding> {
    let exact = workload::KINDS.into_iter().find(|&kind| kind == head.kind);
    let meant = exact.or_else(|| {
        words::near_misses(head.kind, workload::KINDS)
            .first()
            .copied()
    })?;
    let (version, _) = ["", "apps", "batch"]
        .iter()
        .find_map(|group| workload::builtin(group, meant))?;
    let span = head
        .root
        .get(if exact.is_some() {
            "apiVersion"
        } else {
            "kind"
        })
        .present()?
        .place();
    let message = format!(
        "went unchecked: Kubernetes has no kind {} in {}",
        head.kind, head.api_version
    );
    Some(
        RULE.finding(message, span, "the API server refuses this")
            .help("Did you mean this?")
            .snippet([format!("apiVersion: {version}"), format!("kind: {meant}")])
            .unproved(),
    )
}

impl Faults {
    pub(super) fn controller(&mut self, workload: &Workload, kind: &str) {
        if let Some((used, served)) = &workload.retired_version {
            let finding = RULE.finding(
                format!("has the apiVersion {used}, which Kubernetes does not serve for its kind"),
                used.span,
                "only an old cluster may take this",
            );
            self.push(finding.help(format!("Use {served}.")).unproved());
        }
        if let Some((field, span)) = workload.gap
            && self.settled.is_rendered
            && workload.retired_version.is_none()
        {
            self.add(
                span,
                format!("`{field}` is missing"),
                "Check the values that the template needs.",
            );
        }
        self.within("replicas", workload.replicas, 0..=i64::MAX);
        for label in &workload.pod.labels {
            self.label_key(&label.key);
            self.label_value(&label.value);
        }
        if let Some(rollout) = &workload.rollout {
            self.rollout(rollout, workload.per_node);
        }

        let Some(selector) = &workload.selector else {
            return;
        };
        self.label_selector(selector);
        if !self.settled.fields || !self.settled.labels {
            return;
        }
        if selector.requirements.is_empty() && !selector.open && kind != "Job" {
            self.add(
                selector.span,
                "its selector is empty",
                "List the pod's labels under `matchLabels`.",
            );
        }
        if let Some(unmet) = selector
            .requirements
            .iter()
            .find(|requirement| requirement.admits(workload.pod.label(&requirement.key)) == Fit::No)
        {
            let what =
                format!("its selector wants {unmet}, which the pod template's labels do not have");
            let label = labels::find(&workload.pod.labels, &unmet.key)
                .map(|label| (label.span, "the template has this".to_owned()));
            self.push(
                finding(
                    unmet.span,
                    &what,
                    "Make the selector and the template's labels agree.",
                )
                .notes(label),
            );
        }
    }

    fn rollout(&mut self, rollout: &Rollout, per_node: bool) {
        if let Some(span) = rollout.contradicts_recreate {
            self.add(
                span,
                "`rollingUpdate` is set although the strategy is Recreate",
                "Remove it.",
            );
        }
        for Portion { text, .. } in rollout
            .surge
            .iter()
            .chain(&rollout.unavailable)
            .filter(|portion| portion.number.is_none() && portion.text.known().is_some())
        {
            self.add(
                text.span,
                format!("`{text}` is not a number of pods"),
                "Write a whole number without quotes, or a percentage such as 25%.",
            );
        }
        if let Some(portion) = rollout
            .unavailable
            .as_ref()
            .filter(|portion| portion.is_percent && portion.number > Some(100))
        {
            self.add(
                portion.text.span,
                "`maxUnavailable` is above 100%",
                "Lower it.",
            );
        }
        let is_zero = |portion: &Option<Portion>, by_default| {
            portion.as_ref().map_or(Some(by_default), |portion| {
                portion.number.map(|number| number == 0)
            })
        };
        let Some(stated) = rollout.unavailable.as_ref().or(rollout.surge.as_ref()) else {
            return;
        };
        match (
            is_zero(&rollout.surge, per_node),
            is_zero(&rollout.unavailable, false),
        ) {
            (Some(true), Some(true)) => self.lacks(
                stated.text.span,
                "`maxSurge` and `maxUnavailable` are both 0",
                "Raise one of them to 1.",
            ),
            (Some(false), Some(false)) if per_node => self.lacks(
                stated.text.span,
                "a DaemonSet cannot have both `maxSurge` and `maxUnavailable` above 0",
                "Set one of them to 0.",
            ),
            _ => {}
        }
    }
}
