//! A key stands twice in one mapping.

use crate::rules::{Check, Finding, Rule, Scope};
use crate::severity::Severity;
use crate::source::Span;
use crate::yaml::{Duplicate, Kind, Node, Tree, edit, quoted};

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
    let all = tree
        .duplicates()
        .filter(|duplicate| !duplicate.last.key().is_placeholder());
    let repeats: Vec<_> = all
        .take(MOST)
        .map(|duplicate| Repeat::new(tree, duplicate))
        .collect();
    repeats
        .iter()
        .map(|repeat| weighed(finding(tree, repeat, &repeats), repeat))
        .collect()
}

struct Repeat<'a> {
    first: Node<'a>,
    last: Node<'a>,
    /// From the root down to the mapping.
    around: Vec<Node<'a>>,
}

impl<'a> Repeat<'a> {
    fn new(tree: &'a Tree<'_>, Duplicate { first, last }: Duplicate<'a>) -> Self {
        let around = tree
            .root()
            .ancestors_of(first.key().span().start..last.key().span().end);
        Self {
            first,
            last,
            around,
        }
    }

    fn mapping(&self) -> Option<Span> {
        self.around.last().map(|mapping| mapping.span())
    }

    fn is_equal(&self) -> bool {
        self.first.same_as(self.last)
    }

    /// Kustomize writes an object's own annotations anew, and so never meets the repeat.
    fn is_merged_by_kustomize(&self) -> bool {
        let keys: Vec<_> = self.around[1..]
            .iter()
            .chain([&self.last])
            .map(|node| node.name())
            .collect();
        matches!(
            keys[..],
            ["metadata", "annotations"] | ["metadata", "annotations", _]
        )
    }
}

/// kubectl loses nothing to equal values, and Kustomize refuses them all the same.
fn weighed(finding: Finding, repeat: &Repeat<'_>) -> Finding {
    let (under_kustomize, remark) = if repeat.is_merged_by_kustomize() {
        (
            Severity::Warning,
            "Kustomize and Flux merge repeats in an object's own annotations.",
        )
    } else {
        (
            Severity::Error,
            "Kustomize and Flux refuse the file as it is.",
        )
    };
    let finding = Finding {
        under_kustomize: Some(under_kustomize),
        ..finding.help(remark)
    };
    finding.unproved_if(repeat.is_equal())
}

fn finding(tree: &Tree<'_>, repeat: &Repeat<'_>, all: &[Repeat<'_>]) -> Finding {
    let Repeat {
        first,
        last,
        ref around,
    } = *repeat;
    let key = last.name();
    let finding = RULE
        .finding(
            format!("has the key `{key}` twice in one mapping"),
            last.place(),
            "kubectl keeps only this one",
        )
        .note(first.place(), "kubectl drops this one in silence");
    let is_selector = around
        .last()
        .is_some_and(|parent| parent.name() == "nodeSelector");
    // Two items of a list may have run into one, and then each line is needed.
    let beside = || {
        all.iter()
            .filter(|other| other.mapping() == repeat.mapping())
    };
    let is_item = around.len() > 1 && around.last().is_some_and(|mapping| !mapping.key().exists());
    if is_item && beside().count() > 1 && !beside().all(Repeat::is_equal) {
        return finding
            .help("If a second item of the list starts here, put `- ` before its first key.");
    }
    if repeat.is_equal() {
        let is_safe = all.len() < MOST && beside().all(Repeat::is_equal);
        let fix = if is_safe {
            edit::remove_entry(last)
        } else {
            None
        };
        return finding
            .help("The values are equal, so remove one.")
            .fix(fix);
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
                .fix(edit::selector_to_affinity(tree, around, key))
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
