//! The workload installs, and its next update hangs.

use super::explain;
use crate::manifest::admission::Admitted;
use crate::manifest::workload::Rollout;
use crate::rules::explain::bounds::{Explanation, explain_bound};
use crate::rules::explain::simulated::{Blame, Simulated};
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::problems::{Problem, RolloutProblem, needs_surge};
use crate::schedule::room::Limit;
use crate::schedule::supply::{Consumer, Unmet};
use crate::schedule::{ClusterState, WorkloadId};
use crate::severity::Severity;
use crate::source::Span;

pub(crate) static RULE: Rule = Rule {
    id: "rollout-deadlock",
    severity: Severity::Warning,
    scope: Scope::Neighbours,
    page: include_str!("../../rules/rollout-deadlock.md"),
    checks: &[
        Check::Problem(check),
        Check::Supply(by_quota),
        Check::Simulation(simulated),
    ],
};

fn let_one_stop(finding: Finding, admitted: &Admitted<'_>, rollout: &Rollout) -> Finding {
    let cost = if admitted.scale.at_update == 1 {
        ", at the cost of a short outage"
    } else {
        ""
    };
    let lead = format!("To let an old pod stop first{cost}");
    match rollout.surge.as_ref().or(rollout.unavailable.as_ref()) {
        Some(_) => finding.help(format!(
            "{lead}, set `maxUnavailable: 1` under `rollingUpdate`."
        )),
        None => finding
            .help(format!("{lead}, put this in its spec:"))
            .snippet(["strategy:", "  rollingUpdate:", "    maxUnavailable: 1"]),
    }
}

/// `verb` is "will" or "may".
fn hangs(admitted: &Admitted<'_>, rollout: &Rollout, verb: &str, cause: &str) -> Finding {
    let replicas = admitted.scale.at_update;
    let (span, note) = match &rollout.unavailable {
        Some(portion) if portion.number == Some(0) => {
            (portion.text.span, "no old pod may stop".to_owned())
        }
        Some(portion) => (
            portion.text.span,
            format!(
                "{} of {replicas} rounds down to 0, so no old pod may stop",
                portion.text
            ),
        ),
        None => (
            explain::own_span(admitted, Some(admitted.scale.span), None),
            format!("maxUnavailable defaults to 25% of {replicas}, which rounds down to 0"),
        ),
    };
    RULE.finding(
        format!("{verb} hang at its next update: a new pod must start before an old one stops, but {cause}"),
        span,
        note,
    )
}

fn check<'a>(cluster: &ClusterState<'a>, id: WorkloadId, problem: &Problem<'a>) -> Option<Finding> {
    let Problem::Rollout(problem) = problem else {
        return None;
    };
    let workload = &cluster.workloads[id];
    Some(match *problem {
        RolloutProblem::NoRoom(rollout, bound) => {
            let Explanation { cause, notes, .. } = explain_bound(cluster, workload, bound);
            let finding = hangs(workload, rollout, "will", &cause).notes(notes);
            let finding = let_one_stop(finding, workload, rollout);
            if !matches!(bound.limit, Limit::AntiAffinity(_)) {
                return Some(finding);
            }
            finding.help(
                "Or add `matchLabelKeys: [pod-template-hash]` to the term, so that revisions may \
                 share a node. Pods that run already keep the old term.",
            )
        }
        RolloutProblem::VolumeAttached {
            rollout,
            mount,
            mode,
        } => {
            let cause = format!(
                "on another node it cannot attach claim {}",
                mount.claim.name
            );
            hangs(workload, rollout, "may", &cause)
                .note(mount.span, "held by the old pod")
                .note(mode, "one node at a time")
                .help("To stop the old pod first, make this its whole strategy:")
                .snippet(["strategy:", "  type: Recreate"])
        }
        RolloutProblem::DaemonPort { surge, port } => {
            of_daemon(surge, "both need the same host port")
                .note(port, "the old pod holds this port")
        }
        RolloutProblem::DaemonRoom { surge, class } => {
            let node = explain::one_node(&cluster.classes.classes[class]);
            of_daemon(surge, &format!("{node} has no room for both"))
        }
    })
}

fn of_daemon(surge: Span, cause: &str) -> Finding {
    let message =
        format!("will hang at its next update: the new pod starts beside the old one, and {cause}");
    RULE.finding(message, surge, "starts the new pod first")
        .help("Set `maxSurge: 0` and `maxUnavailable: 1`.")
}

fn by_quota(consumer: &Consumer<'_, '_>, unmet: &Unmet<'_, '_>) -> Option<Finding> {
    let Unmet::QuotaAtUpdate {
        account,
        rollout,
        wanted,
    } = unmet
    else {
        return None;
    };
    let key = &account.hard.resource;
    let allowed = super::resource_quota::allowance(account.quota, account.hard);
    let needed = wanted.show(key);
    let cause = format!("{allowed}, and one more pod makes {needed}");
    let finding = hangs(consumer.admitted, rollout, "will", &cause).note(
        account.hard.text.span,
        format!("{} in use", account.used().show(key)),
    );
    Some(
        let_one_stop(finding, consumer.admitted, rollout)
            .help(format!("Or raise the quota to {needed}.")),
    )
}

fn simulated(simulated: &Simulated<'_, '_>) -> Option<Finding> {
    let Simulated {
        blame: Blame::Update,
        workload,
        cause,
        ..
    } = simulated
    else {
        return None;
    };
    let message = format!("may hang at its next update, when a new pod finds no node: {cause}");
    let finding = RULE.finding(
        message,
        explain::name(workload),
        "installs, but leaves too little room",
    );
    Some(match needs_surge(workload) {
        Some(rollout) => let_one_stop(finding, workload, rollout),
        None => finding.help("Add room, or raise `maxUnavailable`."),
    })
}
