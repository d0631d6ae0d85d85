//! A key stands twice in one mapping.

use crate::rules::{Check, Finding, Rule, Scope};
use crate::severity::Severity;
use crate::yaml::{Duplicate, Kind, Tree, edit, quoted};

pub(crate) static RULE: Rule = Rule {
    id: "duplicate-key",
    severity: Severity::Error,
    scope: Scope::Manifests,
    page: include_str!("../../rules/duplicate-key.md"),
    checks: &[Check::Document(check)],
};

/// More than this in one document help nobody.
const MOST: usize = 50;

fn check(tree: &Tree<'_>) -> Vec<Finding> {
    tree.duplicates()
        .filter(|duplicate| !duplicate.last.key().is_placeholder())
        .take(MOST)
        .map(|duplicate| {
            finding(tree, &duplicate).help("Kustomize and Flux refuse the file as it is.")
        })
        .collect()
}

fn finding(tree: &Tree<'_>, duplicate: &Duplicate<'_>) -> Finding {
    let first = duplicate.first;
    let last = duplicate.last;
    let key = duplicate.last.name();
    let finding = RULE
        .finding(
            format!("has the key `{key}` twice in one mapping"),
            last.place(),
            "kubectl keeps only this one",
        )
        .note(first.place(), "kubectl drops this one in silence");
    let around = tree
        .root()
        .ancestors_of(first.key().span().start..last.key().span().end);
    let is_selector = around
        .last()
        .is_some_and(|parent| parent.name() == "nodeSelector");
    if first.same_as(last) {
        return finding
            .help("The values are equal, so remove one.")
            .fix(edit::remove_entry(last));
    }
    match (first.str(), last.str()) {
        (Some(one), Some(other)) if is_selector => {
            let has_affinity = around
                .iter()
                .rev()
                .nth(1)
                .is_some_and(|spec| spec.get("affinity").exists());
            let how = if has_affinity {
                "merge this into the pod's affinity"
            } else {
                "add this to the pod's spec"
            };
            finding
                .help(format!(
                    "A nodeSelector holds one value for a key. To allow either, remove both lines and {how}:"
                ))
                .snippet(edit::either_value(0, key, &[quoted(one), quoted(other)]))
                .fix(edit::selector_to_affinity(tree, &around, key))
        }
        _ if first.kind() == Kind::Mapping && last.kind() == Kind::Mapping => {
            finding.help("Merge the two into one mapping.").fix(
                (key == "nodeSelector")
                    .then(|| edit::merge_mappings(first, last))
                    .flatten(),
            )
        }
        _ if first.kind() == Kind::Sequence && last.kind() == Kind::Sequence => {
            finding.help("Join the two into one list.")
        }
        _ => finding.help("Remove the one that is not meant."),
    }
}
