//! Constraints of one pod that no node, in any cluster, could meet together.

use std::collections::BTreeMap;

use crate::fit::Fit;
use crate::manifest::admission::{Added, Admitted};
use crate::manifest::labels::{Operator, Requirement, Term, Value};
use crate::manifest::pod::{Peers, Pod};
use crate::schedule::filter::Constraint;

/// A key with more values than this is left to the check against the inventory, which costs less.
const MOST_VALUES: usize = 256;

pub(crate) enum Contradiction<'a> {
    /// A selector of the pod's, and one that admission adds with another value.
    WithAdmission(&'a Requirement, Added<'a>),
    /// Every term of its required node affinity.
    OnNodes(Vec<DeadTerm<'a>>),
    /// Its anti-affinity forbids every pod that its affinity asks for.
    AmongPods {
        wanted: &'a Peers,
        banned: &'a Peers,
    },
}

impl<'a> Contradiction<'a> {
    pub(crate) fn find(admitted: &Admitted<'a>) -> Option<Self> {
        let pod = admitted.pod;
        if let Some((own, added)) = admitted.selector_clash() {
            return Some(Self::WithAdmission(own, added));
        }
        let dead: Option<Vec<_>> = dead_terms(pod).into_iter().collect();
        if let Some(dead) = dead.filter(|dead| !dead.is_empty()) {
            return Some(Self::OnNodes(dead));
        }
        let (wanted, banned) = attracted_and_repelled(pod)?;
        // The first pod of a group that selects itself needs no other, so one replica does run.
        let needs_another = wanted.selector.as_ref()?.matches(|key| pod.label(key)) == Fit::No;
        (needs_another && pod.node_name.is_none()).then_some(Self::AmongPods { wanted, banned })
    }

    /// Admission refuses the pod, so it never waits.
    pub(crate) fn is_refused(&self) -> bool {
        matches!(self, Self::WithAdmission(..))
    }

    /// Whether the constraint is a part of it, and so needs no finding against the inventory.
    pub(crate) fn covers(&self, constraint: Constraint<'_>) -> bool {
        let key = match constraint {
            Constraint::Label(requirement, _) => requirement.column(),
            Constraint::Terms(_) => return !self.is_refused(),
            _ => return false,
        };
        match self {
            Self::WithAdmission(own, _) => own.column() == key,
            Self::OnNodes(dead) => dead
                .iter()
                .any(|term| matches!(term, DeadTerm::Clash(clash) if clash[0].column() == key)),
            Self::AmongPods { .. } => false,
        }
    }
}

/// Why a term of required node affinity can match no node.
pub(crate) enum DeadTerm<'a> {
    Empty(&'a Term),
    /// These, all on one key, exclude each other. The nodeSelector's comes first.
    Clash(Vec<&'a Requirement>),
}

/// For each term of required node affinity, why it is dead, if it is.
pub(crate) fn dead_terms(pod: &Pod) -> Vec<Option<DeadTerm<'_>>> {
    let terms = pod
        .node_affinity
        .iter()
        .flat_map(|affinity| &affinity.terms);
    terms
        .map(|term| match term.requirements.is_empty() {
            true => (!term.open).then_some(DeadTerm::Empty(term)),
            false => clash(pod.node_selector.iter().chain(&term.requirements)).map(DeadTerm::Clash),
        })
        .collect()
}

/// A set of requirements that cannot hold together, and of which none can be left out.
pub(crate) fn clash<'a>(
    requirements: impl Iterator<Item = &'a Requirement>,
) -> Option<Vec<&'a Requirement>> {
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    requirements.for_each(|requirement| {
        by_key
            .entry(requirement.column())
            .or_default()
            .push(requirement)
    });
    let is_small = |on_key: &Vec<&Requirement>| {
        on_key
            .iter()
            .map(|each| 1 + each.values.len())
            .sum::<usize>()
            <= MOST_VALUES
    };
    let mut clashing = by_key
        .into_values()
        .filter(is_small)
        .find(|on_key| !is_satisfiable(on_key))?;
    for index in (0..clashing.len()).rev() {
        let member = clashing.remove(index);
        if is_satisfiable(&clashing) {
            clashing.insert(index, member);
        }
    }
    Some(clashing)
}

/// Some value meets them all only if one of a few does: none, a listed one, an unlisted word, or the least number.
fn is_satisfiable(on_key: &[&Requirement]) -> bool {
    let with = |operator| {
        on_key
            .iter()
            .filter(move |requirement| requirement.test == Some(operator))
            .flat_map(|requirement| &requirement.values)
    };
    let least = with(Operator::Gt)
        .filter_map(|bound| bound.parse::<i64>().ok())
        .map(|bound| i128::from(bound) + 1)
        .fold(0, i128::max);
    // Leading zeros keep the number out of any `NotIn` list.
    let number = format!("{least:060}");
    let listed = with(Operator::In).map(|value| value.known().map_or(Value::Unknown, Value::Is));
    let mut candidates = [Value::Absent, Value::Is("\0"), Value::Is(&number)]
        .into_iter()
        .chain(listed);
    candidates.any(|value| {
        on_key
            .iter()
            .all(|requirement| requirement.admits(value) != Fit::No)
    })
}

/// An affinity term and an anti-affinity term that forbids every pod it asks for, in the same place.
fn attracted_and_repelled(pod: &Pod) -> Option<(&Peers, &Peers)> {
    pod.required_affinity().find_map(|wanted| {
        Some((
            wanted,
            pod.required_anti_affinity()
                .find(|banned| covers(banned, wanted))?,
        ))
    })
}

fn covers(banned: &Peers, wanted: &Peers) -> bool {
    let is_plain = |peers: &Peers| {
        peers.namespace_selector.is_none()
            && peers.match_keys.is_empty()
            && peers.mismatch_keys.is_empty()
    };
    let same = |a: &Requirement, b: &Requirement| {
        a.key == b.key && a.operator == b.operator && a.values == b.values
    };
    let (Some(ban), Some(wish)) = (&banned.selector, &wanted.selector) else {
        return false;
    };
    [banned, wanted].into_iter().all(is_plain)
        && !ban.open
        && banned.topology_key == wanted.topology_key
        && banned.namespaces == wanted.namespaces
        && ban
            .requirements
            .iter()
            .all(|part| wish.requirements.iter().any(|other| same(part, other)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Span;
    use crate::yaml::Text;

    const WORDS: [&str; 6] = ["a", "b", "", "1", "2", "4"];

    fn random(rng: &mut fastrand::Rng) -> Requirement {
        let operator = Operator::parse(Operator::NAMES[rng.usize(..6)]).unwrap();
        let values: Vec<_> = match operator {
            Operator::In | Operator::NotIn => (0..rng.usize(1..4))
                .map(|_| WORDS[rng.usize(..6)])
                .collect(),
            Operator::Gt | Operator::Lt => vec![["0", "1", "2", "4", "a"][rng.usize(..5)]],
            _ => Vec::new(),
        };
        let text = |value: &str| Text::new(value, Span::default());
        Requirement::new(
            text(["x", "y"][rng.usize(..2)]),
            operator,
            values.into_iter().map(text).collect(),
            Span::default(),
        )
    }

    /// Kubernetes' rules, written apart from the code under test.
    fn holds(requirement: &Requirement, label: Option<&str>) -> bool {
        let is_listed =
            label.is_some_and(|label| requirement.values.iter().any(|value| *value == label));
        let numbers = || {
            label?
                .parse::<i64>()
                .ok()
                .zip(requirement.values[0].parse::<i64>().ok())
        };
        match requirement.test.unwrap() {
            Operator::In => is_listed,
            Operator::NotIn => !is_listed,
            Operator::Exists => label.is_some(),
            Operator::DoesNotExist => label.is_none(),
            Operator::Gt => numbers().is_some_and(|(own, bound)| own > bound),
            Operator::Lt => numbers().is_some_and(|(own, bound)| own < bound),
        }
    }

    #[test]
    fn finds_a_clash_exactly_when_brute_force_finds_no_node() {
        let labels: Vec<_> = WORDS
            .into_iter()
            .chain(["other", "0", "01", "02", "3", "04", "5"])
            .map(Some)
            .chain([None])
            .collect();
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let all: Vec<_> = (0..rng.usize(1..5)).map(|_| random(&mut rng)).collect();
            let has_node = |requirements: &[&Requirement]| {
                let passes = |x, y| {
                    requirements
                        .iter()
                        .all(|each| holds(each, if each.key == "x" { x } else { y }))
                };
                labels.iter().any(|&x| labels.iter().any(|&y| passes(x, y)))
            };
            match clash(all.iter()) {
                Some(found) => assert!(!has_node(&found), "{found:?}"),
                None => assert!(has_node(&all.iter().collect::<Vec<_>>()), "{all:?}"),
            }
        }
    }
}
