//! A LimitRange refuses the pods or their claims.

use super::explain;
use crate::manifest::admission::Admitted;
use crate::manifest::admission::limit_range::{self, Bound, Breach};
use crate::manifest::admission::mounts::Mount;
use crate::manifest::admission::sizes::{Clash, Figure, Side};
use crate::manifest::resources::{self, described};
use crate::rules::{Check, Finding, PodContext, Rule, Scope};
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule {
    id: "limit-range",
    severity: Severity::Error,
    scope: Scope::Cluster,
    page: include_str!("../../rules/limit-range.md"),
    checks: &[Check::Admission(check)],
};

fn check(&PodContext { admitted, .. }: &PodContext<'_, '_>) -> Vec<Finding> {
    if admitted.limit_ranges.is_empty() {
        return Vec::new();
    }
    let clashes = admitted
        .sizes
        .clashes()
        .into_iter()
        .filter_map(|found| clash(admitted, &found));
    let breaches = limit_range::breaches(admitted)
        .into_iter()
        .map(|found| breach(admitted, &found));
    // A request above the maximum also exceeds the limit that the maximum defaults to: one cause, one finding.
    let mut findings: Vec<Finding> = Vec::new();
    for finding in breaches.chain(clashes).chain(
        admitted
            .mounts
            .iter()
            .filter_map(|mount| claim(admitted, mount)),
    ) {
        if findings
            .iter()
            .all(|earlier| earlier.primary.span != finding.primary.span)
        {
            findings.push(finding);
        }
    }
    findings
}

fn unless_defaults_compete<'f>(
    finding: Finding,
    admitted: &Admitted<'_>,
    mut figures: impl Iterator<Item = &'f Figure<'f>>,
) -> Finding {
    if figures.any(|figure| {
        figure.limit_range().is_some()
            && limit_range::defaults_compete(&admitted.limit_ranges, figure.resource)
    }) {
        return finding.unproved_because(
            "Several LimitRanges have a default for this, and Kubernetes does not say which wins.",
        );
    }
    finding
}

fn clash(admitted: &Admitted<'_>, clash: &Clash<'_>) -> Option<Finding> {
    let range = explain::object(clash.limit_range()?);
    let resource = clash.bound.resource;
    let stated = clash.greater.quantity.show(resource);
    let bound = clash.bound.quantity?.show(resource);
    let side = explain::side(clash.side);
    let bound_side = explain::side(clash.bound_side);
    let source = match clash.bound.limit_range() {
        Some(_) => format!("that {range} sets by default"),
        None => format!("that {} states", explain::holder(clash.bound.container)),
    };
    // Devices and huge pages cannot be overcommitted, so there a lower request is refused too.
    let verb = if Some(clash.greater.quantity) > clash.bound.quantity {
        "exceeds"
    } else {
        "must equal"
    };
    let lead = explain::refused(admitted);
    let sum = explain::sum(&clash.greater);
    let message =
        format!("{lead}: its {side} of {sum} {verb} the {bound_side} of {bound} {source}");
    let ((span, note), parts) = explain::parts(admitted, &clash.greater, clash.side);
    let finding = RULE
        .finding(message, span, note)
        .notes(parts)
        .notes([explain::origin(&clash.bound, clash.bound_side)]);
    let finding = match clash.bound.limit_range() {
        Some(_) => finding
            .help(format!(
                "To replace the default, add this to the `resources` of {}:",
                explain::holder(clash.bound.container)
            ))
            .snippet(["limits:", &format!("  {resource}: {stated}")]),
        None => finding.help(format!(
            "State each container's {resource} {side}, so that the default is not used."
        )),
    };
    Some(unless_defaults_compete(
        finding,
        admitted,
        clash.greater.parts.iter().chain([&clash.bound]),
    ))
}

fn breach(admitted: &Admitted<'_>, breach: &Breach<'_>) -> Finding {
    let range = explain::object(breach.range);
    let bound = breach.bound;
    let side = explain::side(breach.side);
    let resource = &bound.resource;
    let limit = &bound.text;
    let each = if breach.container.is_some() {
        "container"
    } else {
        "pod"
    };
    let (rule, cure) = match breach.kind {
        Bound::Min => (
            format!("demands at least {limit} for each {each}"),
            format!("Set the {resource} {side} to {limit} or more."),
        ),
        Bound::Max => (
            format!("allows at most {limit} for each {each}"),
            format!("Set the {resource} {side} to {limit} or less."),
        ),
        Bound::Ratio => (
            format!("allows a ratio of limit to request of at most {limit}"),
            format!(
                "State a {resource} request and limit, with the limit at most {limit} x the request."
            ),
        ),
    };
    let lead = explain::refused(admitted);
    let finding = match &breach.total {
        Some(total) => {
            let ((span, note), parts) = explain::parts(admitted, total, breach.side);
            let finding = RULE
                .finding(
                    format!(
                        "{lead}: it has a {side} of {}, and {range} {rule}",
                        explain::sum(total)
                    ),
                    span,
                    note,
                )
                .notes(parts);
            unless_defaults_compete(finding, admitted, total.parts.iter())
        }
        None => {
            let message = format!(
                "{lead}: {} has no {resource} {side}, and {range} {rule}",
                explain::holder(breach.container)
            );
            RULE.finding(
                message,
                explain::own_span(admitted, None, breach.container),
                format!("states no {resource} {side}"),
            )
        }
    };
    let request = match admitted
        .sizes
        .containers
        .iter()
        .find(|(own, _)| breach.container.is_some_and(|it| std::ptr::eq(*own, it)))
    {
        Some((_, figures)) if breach.kind == Bound::Ratio => figures.get(Side::Request, resource),
        _ => None,
    };
    finding
        .notes(request.map(|figure| explain::origin(&figure, Side::Request)))
        .note(limit.span, "the bound")
        .help(cure)
}

fn claim(admitted: &Admitted<'_>, mount: &Mount<'_>) -> Option<Finding> {
    if mount.exists {
        return None;
    }
    let size = mount.claim.size.as_ref()?;
    let wanted = size.quantity?;
    admitted.limit_ranges.iter().find_map(|&(object, range)| {
        let bound = |list| {
            resources::find(list, "storage").and_then(|bound| Some((bound, bound.quantity?)))
        };
        let (rule, (bound, _)) = range.on("PersistentVolumeClaim").find_map(|limits| {
            let too_small = bound(&limits.min)
                .filter(|&(_, least)| wanted < least)
                .map(|found| ("demands at least", found));
            too_small.or(bound(&limits.max)
                .filter(|&(_, most)| wanted > most)
                .map(|found| ("allows at most", found)))
        })?;
        let message = format!(
            "cannot start: claim {} asks for {}, and {} {rule} {}",
            mount.claim.name,
            described(wanted, "storage"),
            explain::object(object),
            bound.text
        );
        let finding = RULE
            .finding(message, size.text.span, "the claim will be refused")
            .note(bound.text.span, format!("{rule} this"));
        Some(
            finding
                .note(mount.span, "the pod needs this claim")
                .help("Change the claim's size, or the LimitRange."),
        )
    })
}
