//! A hook, or an early sync wave, needs something that its release makes only later.

use crate::manifest::Body;
use crate::manifest::admission::{Admitted, Context};
use crate::manifest::catalog::Deployed;
use crate::manifest::references::Target;
use crate::manifest::stage::{Stage, SyncPhase};
use crate::manifest::workload::Form;
use crate::rules::{Check, Finding, PodContext, Rule, Scope};
use crate::severity::Severity;
use crate::yaml::Text;

pub(crate) static RULE: Rule = Rule {
    id: "early-hook",
    severity: Severity::Warning,
    scope: Scope::Cluster,
    page: include_str!("../../rules/early-hook.md"),
    checks: &[Check::Startup(check)],
};

fn check(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    let PodContext {
        admitted, context, ..
    } = *pod;
    // No sync waits for the pods of a CronJob.
    let is_waited_for = admitted.spec.form == Form::Whole
        && admitted.deployed.object.meta.kind != "CronJob"
        && !admitted.scale.idle;
    if !is_waited_for || admitted.spec.stage.phase == SyncPhase::Other {
        return Vec::new();
    }
    let has_stages = context
        .everything
        .has_any(Target::Stage, admitted.deployed.namespace);
    if !has_stages && !admitted.spec.stage.holds_up(Stage::default()) {
        return Vec::new();
    }
    let claims = admitted
        .pod
        .claim_names
        .iter()
        .map(|name| (Target::PersistentVolumeClaim, name));
    let mut needed: Vec<_> = claims
        .chain(
            admitted
                .pod
                .references
                .iter()
                .map(|reference| (reference.target, &reference.name)),
        )
        .collect();
    needed.sort_by_key(|&(target, name)| (target, name.as_str()));
    needed.dedup();
    needed
        .into_iter()
        .filter_map(|(target, name)| too_late(admitted, context, target, name))
        .collect()
}

fn too_late(
    admitted: &Admitted<'_>,
    context: Context<'_>,
    target: Target,
    name: &Text,
) -> Option<Finding> {
    let own = admitted.spec.stage;
    let Deployed {
        namespace, unit, ..
    } = admitted.deployed;
    let everything = context.everything;
    let staged = everything
        .definitions(Target::Stage, namespace, name)
        .iter()
        .filter_map(|other| match other.object.body {
            Body::Staged(kind, _, stage) if kind == target && other.unit == unit => Some(stage),
            _ => None,
        });
    // A chart may make it once as a hook, and once for good.
    let stage = staged
        .min_by_key(|stage| (stage.phase, stage.wave))
        .unwrap_or_default();
    if !own.holds_up(stage) {
        return None;
    }
    let definitions = everything.definitions(target, namespace, name);
    let made = definitions.iter().find(|other| other.unit == unit)?;
    let is_made_elsewhere = definitions
        .iter()
        .any(|other| !std::ptr::eq(other.object, made.object) && other.unit != unit);
    if is_made_elsewhere || everything.is_in_cluster(target, namespace, name) {
        return None;
    }
    let message = format!(
        "holds up the first install: it needs {target:?} {name}, which is made only after it"
    );
    let waits = if target == Target::ServiceAccount {
        "admission refuses the pod until this exists"
    } else {
        "the pod waits until this exists"
    };
    let finding = RULE
        .finding(message, name.span, waits)
        .notes(own.span.map(|span| (span, format!("runs {}", when(own)))))
        .note(
            stage.span.unwrap_or(made.object.meta.name.span),
            format!("made {}", when(stage)),
        );
    let cure = match own.phase {
        SyncPhase::PreSync => format!(
            "Make the {target:?} a hook too, with a weight or wave below {}, or run this later.",
            own.wave
        ),
        _ => format!(
            "Give the {target:?} a sync wave of {} or lower, or run this later.",
            own.wave
        ),
    };
    Some(finding.help(cure).help("A cluster that has it from an earlier install is not held up, so this is only a warning.").unproved())
}

fn when(stage: Stage) -> String {
    let phase = if stage.phase == SyncPhase::PreSync {
        "before the main sync"
    } else {
        "in the main sync"
    };
    if stage.wave == 0 {
        phase.to_owned()
    } else {
        format!("{phase}, in wave {}", stage.wave)
    }
}
