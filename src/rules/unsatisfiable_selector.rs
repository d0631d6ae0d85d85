//! nodeSelector or required node affinity matches no node.

use super::explain::{self, Nodes, labels};
use crate::inventory::classes::{ClassId, Mode};
use crate::inventory::on_demand::MinValues;
use crate::inventory::pool::is_set_by_kubelet;
use crate::manifest::admission::AddedBy;
use crate::manifest::labels::{NodeSelector, Operator, Requirement, Value};
use crate::manifest::names;
use crate::rules::explain::blocked::{Blocked, place};
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::constraints::{fargate, karpenter};
use crate::schedule::filter::{Constraint, Filter};
use crate::schedule::fits::Fits;
use crate::severity::Severity;
use crate::source::Span;
use crate::words;
use crate::yaml::quoted;

pub(crate) static RULE: Rule = Rule {
    id: "unsatisfiable-selector",
    severity: Severity::Error,
    scope: Scope::Cluster,
    page: include_str!("../../rules/unsatisfiable-selector.md"),
    checks: &[Check::Conflict(check)],
};

/// Prefixes of labels that say what a node is, so that setting one by hand cures nothing.
const MANAGED: [&str; 4] = [
    "eks.amazonaws.com/",
    "cloud.google.com/",
    "kubernetes.azure.com/",
    "karpenter.",
];

fn check(blocked: &Blocked<'_, '_>) -> Option<Finding> {
    let conflict = blocked.conflict;
    Some(match conflict.last.constraint {
        Constraint::Label(requirement, Some(by)) if conflict.is_per_node => {
            added_to_daemon(blocked, requirement, by)
        }
        Constraint::Label(requirement, by) if conflict.narrowing.is_empty() => {
            alone(blocked, requirement, by)
        }
        Constraint::Terms(selector) if conflict.narrowing.is_empty() => no_term(blocked, selector),
        Constraint::Label(..) | Constraint::Terms(_) => together(blocked),
        Constraint::Fargate => not_on_fargate(blocked),
        Constraint::MinValues => below_min_values(blocked)?,
        _ => return None,
    })
}

fn not_on_fargate(blocked: &Blocked<'_, '_>) -> Finding {
    let cause = explain::on_demand::by_fargate(blocked.classes, blocked.admitted);
    let profiles = blocked.classes.fargate_profiles.iter().take(3);
    let message = format!("{}: {cause}", blocked.consequence());
    let finding = RULE
        .finding(
            message,
            explain::name(blocked.admitted),
            format!("in namespace {}", blocked.admitted.deployed.namespace),
        )
        .notes(profiles.map(|profile| (profile.span, "a Fargate profile".to_owned())))
        .help("Change the profiles' selectors, or add a node group for what Fargate does not run.");
    if blocked.classes.mode == Mode::Likely && fargate::unsupported(blocked.admitted).is_some() {
        return finding.unproved();
    }
    finding
}

fn below_min_values(blocked: &Blocked<'_, '_>) -> Option<Finding> {
    let classes = blocked.classes;
    let filters = blocked.placement.filters.iter();
    let others = filters.filter(|filter| !matches!(filter.constraint, Constraint::MinValues));
    let passing = others
        .clone()
        .fold(classes.all(), |left, filter| &left & &filter.fits.possible);
    let narrow = karpenter::too_narrow(classes, &passing)
        .into_iter()
        .next()?;
    let left_by = |filter: &&Filter<'_>| {
        classes
            .of_pool(narrow.pool)
            .filter(|&class| filter.fits.possible.contains(class))
            .count()
    };
    let narrowest = others.min_by_key(left_by)?;
    let MinValues { key, least, span } = narrow.min_values;
    let left = words::count(narrow.left, "value");
    let message = format!(
        "{}: it leaves NodePool {} {left} of {key}, and `minValues` asks for {least}",
        blocked.consequence(),
        narrow.pool.name
    );
    let finding = RULE
        .finding(
            message,
            place(blocked.admitted, narrowest),
            format!("leaves {left}"),
        )
        .note(*span, "Karpenter launches no node with less choice")
        .help(
            "Let the pod use more types, lower `minValues`, or give the pod a NodePool of its own.",
        );
    Some(finding.unproved_because("A node that is up takes the pod, and Karpenter can be told to relax `minValues`, so this is only a warning."))
}

fn alone(blocked: &Blocked<'_, '_>, requirement: &Requirement, by: Option<AddedBy<'_>>) -> Finding {
    let classes = blocked.classes;
    let instead = labels::instead_of(classes, requirement);
    let source = by.map_or(String::new(), |by| format!(", which {by} adds"));
    let headline = instead
        .headline
        .as_ref()
        .map_or(String::new(), |headline| format!("; {headline}"));
    let message = format!(
        "{}: {}{source}{headline}",
        blocked.consequence(),
        unmet(requirement)
    );
    let span = match &requirement.values[..] {
        [value]
            if classes
                .column(requirement.column())
                .values()
                .next()
                .is_some() =>
        {
            value.span
        }
        _ => requirement.span,
    };
    let finding = instead.add_to(pointing(
        blocked,
        message,
        by,
        span,
        explain::matches(classes, &classes.none()),
    ));
    let class = candidate(blocked, requirement);
    let shows_lack = instead.note.is_none() && !requirement.is_field;
    let finding =
        finding.notes(shows_lack.then(|| labels::held_by(classes, class, requirement.column())));
    match labelling(blocked, requirement, class) {
        Some((how, command)) => finding
            .help(format!("If the selector is right, {how}"))
            .snippet(command),
        None if instead.guess.is_empty() => {
            finding.help("Change or remove the constraint, or add a node that meets it.")
        }
        None => finding,
    }
}

/// Points at the requirement, and first at the line that brings it in if it is another object's.
fn pointing(
    blocked: &Blocked<'_, '_>,
    message: String,
    by: Option<AddedBy<'_>>,
    span: Span,
    note: String,
) -> Finding {
    let Some(by) = by else {
        return RULE.finding(message, span, note);
    };
    let admitted = blocked.admitted;
    let meta = &blocked.admitted.deployed.object.meta;
    let named = if matches!(by, AddedBy::RuntimeClass(_)) {
        &admitted.pod.runtime_class
    } else {
        &meta.namespace
    };
    let adder = named.as_ref().map_or(meta.name.span, |name| name.span);
    RULE.finding(message, adder, format!("gets a selector from {by}"))
        .note(span, note)
}

fn unmet(requirement: &Requirement) -> String {
    let key = &requirement.key;
    let values = words::either(&requirement.values);
    match requirement.test {
        _ if requirement.has_no_integer() => {
            format!(
                "{} needs a whole number, so `{values}` matches no node",
                requirement.operator
            )
        }
        Some(Operator::In) if requirement.is_field => format!("no node is named {values}"),
        Some(Operator::NotIn) => format!("it rules out {key}={values}, which every node has"),
        Some(Operator::DoesNotExist) => {
            format!("it rules out the label {key}, which every node has")
        }
        Some(Operator::Exists) => format!("no node has the label {key}"),
        _ => format!("no node has {requirement}"),
    }
}

/// The class to label: one that the pod could then use, and if possible one with no value to overwrite.
fn candidate(blocked: &Blocked<'_, '_>, requirement: &Requirement) -> ClassId {
    let filters = &blocked.placement.filters;
    let classes = blocked.classes;
    let column = classes.column(requirement.column());
    // Mostly some class passes every filter that any passes, and then no class needs a look of its own.
    let mut best = blocked.conflict.left.clone();
    for filter in filters {
        if !filter.fits.possible.is_disjoint(&blocked.conflict.left) {
            best.intersect_with(&filter.fits.possible);
        }
    }
    if !classes.has_former_labels
        && let Some(first) = best.first()
    {
        let unlabelled = column.by_value.get(&Value::Absent);
        return unlabelled
            .and_then(|set| (set & &best).first())
            .unwrap_or(first);
    }
    let held = &column.of_class;
    // A taint marks a node as meant for something else, so it weighs more than any other obstacle.
    let weight = |filter: &Filter<'_>| {
        if matches!(filter.constraint, Constraint::Taints) {
            filters.len()
        } else {
            1
        }
    };
    let failures = |class| {
        filters
            .iter()
            .filter(|filter| !filter.fits.possible.contains(class))
            .map(weight)
            .sum::<usize>()
    };
    blocked
        .conflict
        .left
        .iter()
        .min_by_key(|&class| {
            let had_it = blocked.classes.classes[class]
                .pool()
                .has_lost_label(&requirement.key);
            (failures(class), held[class] != Value::Absent, !had_it)
        })
        .unwrap_or_default()
}

/// How to give a class the label, if that is a cure, and the command if there is one.
fn labelling(
    blocked: &Blocked<'_, '_>,
    requirement: &Requirement,
    class: ClassId,
) -> Option<(String, Option<String>)> {
    let key = requirement.key.as_str();
    let pool = blocked.classes.classes[class].pool();
    let value = requirement
        .values
        .first()
        .map_or("true", |value| value.as_str());
    let is_fact = requirement.is_field
        || is_set_by_kubelet(key)
        || names::successor(key).is_some()
        || MANAGED.iter().any(|prefix| key.starts_with(prefix));
    let is_label = names::is_label_key(key) && names::is_label_value(value);
    let can_be_set = is_label && !is_fact && !pool.is_fargate_profile();
    (matches!(requirement.test, Some(Operator::In | Operator::Exists)) && can_be_set)
        .then(|| {
            if pool.offering.is_some() {
                return (
                    format!(
                        "declare the label: add `{key}: {}` to `spec.template.metadata.labels` of a NodePool, such as {}. \
                         Karpenter launches no node for a label that no NodePool declares.",
                        quoted(value),
                        pool.name
                    ),
                    None,
                );
            }
            if !pool.is_node {
                return (
                    format!(
                        "label the nodes of a pool, and add `{key}: {}` to its `labels`.",
                        quoted(value)
                    ),
                    None,
                );
            }
            let overwrite = if pool.labels.contains_key(key) {
                " --overwrite"
            } else {
                ""
            };
            let command = format!("kubectl label node {} {key}={value}{overwrite}", pool.name);
            (
                "label a node and refresh the inventory:".to_owned(),
                Some(command),
            )
        })
}

fn no_term(blocked: &Blocked<'_, '_>, selector: &NodeSelector) -> Finding {
    let classes = blocked.classes;
    let message = format!(
        "{}: no node matches any term of its required node affinity",
        blocked.consequence()
    );
    let mut finding = RULE.finding(message, selector.span, "one of these terms must hold");
    let mut explained = Vec::new();
    for term in selector.terms.iter().take(6) {
        let matches_none = |requirement: &&Requirement| {
            Fits::of_requirement(classes, requirement)
                .possible
                .is_empty()
        };
        finding = match term.requirements.iter().find(matches_none) {
            Some(requirement) if explained.contains(&requirement.column()) => {
                finding.note(requirement.span, unmet(requirement))
            }
            Some(requirement) => {
                explained.push(requirement.column());
                labels::instead_of(classes, requirement)
                    .add_to(finding.note(requirement.span, unmet(requirement)))
            }
            None if term.requirements.is_empty() => {
                finding.note(term.span, "an empty term matches no node")
            }
            None => finding.note(
                term.span,
                format!("no node has {}", words::all_of(&term.requirements)),
            ),
        };
    }
    finding.help("Correct a term, or add one that some node meets.")
}

fn together(blocked: &Blocked<'_, '_>) -> Finding {
    let classes = blocked.classes;
    let last = blocked.conflict.last;
    let described = |constraint| match constraint {
        Constraint::Label(requirement, None) => requirement.to_string(),
        Constraint::Label(requirement, Some(by)) => {
            format!("{requirement} (from {by})")
        }
        Constraint::NodeName(name) => format!("the name {name}"),
        Constraint::Fargate => "a place for it under Fargate's profiles".to_owned(),
        _ => "a match for its node affinity".to_owned(),
    };
    let members = blocked
        .conflict
        .members()
        .map(|filter| described(filter.constraint));
    let message = format!(
        "{}: no node has {}",
        blocked.consequence(),
        words::all_of(members)
    );
    let by = if let Constraint::Label(_, by) = last.constraint {
        by
    } else {
        None
    };
    let mut finding = pointing(
        blocked,
        message,
        by,
        place(blocked.admitted, last),
        explain::leaves(classes, &last.fits.possible),
    );
    for filter in blocked.conflict.members() {
        let nodes = Nodes::of(classes, &filter.fits.possible);
        let verb = if filter.fits.sure == filter.fits.possible {
            nodes.verb("has", "have")
        } else {
            "may have"
        };
        finding = finding.help(format!("{nodes} {verb} {}.", described(filter.constraint)));
    }
    let Constraint::Label(requirement, _) = last.constraint else {
        return finding.help("Change or remove one of them.");
    };
    let class = candidate(blocked, requirement);
    let finding = finding.notes([labels::held_by(classes, class, requirement.column())]);
    match labelling(blocked, requirement, class) {
        Some((how, command)) => finding
            .help(format!("Change or remove one of them, or {how}"))
            .snippet(command),
        None => {
            finding.help("Change or remove one of them, or add a node that meets them together.")
        }
    }
}

fn added_to_daemon(
    blocked: &Blocked<'_, '_>,
    requirement: &Requirement,
    by: AddedBy<'_>,
) -> Finding {
    let lack = blocked.left().verb("it lacks", "they lack");
    let message = format!(
        "{}: {by} adds {requirement}, which {lack}",
        blocked.consequence()
    );
    let note = "added to each pod, after the DaemonSet has chosen its node".to_owned();
    let example = blocked
        .conflict
        .left
        .first()
        .map(|class| labels::held_by(blocked.classes, class, &requirement.key));
    let line = format!("{}: {}", requirement.key, quoted(&requirement.values[0]));
    let finding = pointing(blocked, message, Some(by), requirement.span, note).notes(example);
    let is_there = !blocked.admitted.pod.node_selector.is_empty();
    explain::addition(
        finding,
        "So that no pod is made for other nodes, add",
        "nodeSelector",
        is_there,
        &[line],
    )
}
