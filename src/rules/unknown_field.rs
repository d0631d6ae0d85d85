//! A workload's field is misspelt or misplaced.

use crate::manifest::schema::{self, Field, Mismatch};
use crate::rules::{Finding, Rule};
use crate::severity::Severity;
use crate::words;
use crate::yaml::edit::Fix;

pub(crate) static RULE: Rule = Rule::new(
    "unknown-field",
    Severity::Error,
    include_str!("../../rules/unknown-field.md"),
);

/// `base` is the path, with its final dot, to the part that was checked as a `root`.
pub(crate) fn check(
    mismatch: &Mismatch<'_>,
    known: &[Field],
    root: &'static str,
    base: &str,
) -> Finding {
    let name = mismatch.node.name();
    let key = mismatch.node.key().span();
    let here = schema::dotted(&mismatch.path);
    let message = format!(
        "has an unknown field, {base}{here}{}{name}",
        if here.is_empty() { "" } else { "." }
    );
    let consequence =
        "Strict validation refuses the object. Without it, the field is dropped in silence.";
    let spellings = words::near_misses(name, known.iter().map(|(known, _)| *known));
    let is_only_case = spellings
        .iter()
        .any(|known| known.eq_ignore_ascii_case(name));
    if let Some(home) = schema::home(root, &mismatch.path, name).filter(|_| !is_only_case) {
        let also = if spellings.is_empty() {
            String::new()
        } else {
            format!(" Or did you mean `{}`?", spellings[0])
        };
        let help = format!(
            "It belongs at {base}{}.{also}",
            schema::dotted(&home).trim_end_matches("[]")
        );
        return RULE
            .finding(message, key, "does not belong at this level")
            .help(help)
            .help(consequence);
    }
    if spellings.is_empty() {
        let help = "It resembles no field of Kubernetes 1.34. If it is newer than that, ignore this; if not, remove it.";
        return RULE
            .finding(message, key, "unknown here")
            .help(help)
            .help(consequence)
            .unproved();
    }
    let node = mismatch.node;
    let takes_value = |&(known, type_name): &Field| {
        known == spellings[0]
            && (!node.exists()
                || node.is_placeholder()
                || schema::accepts(type_name, node.kind(), node))
    };
    let is_certain = spellings.len() == 1
        && !mismatch.parent.get(spellings[0]).key().exists()
        && known.iter().any(takes_value);
    let fix = is_certain.then(|| {
        Fix::replace(
            true,
            key,
            mismatch
                .node
                .source()
                .slice(key)
                .replace(name, spellings[0]),
        )
    });
    let guess = format!(
        "Did you mean {}?",
        words::either(spellings.iter().map(|known| format!("`{known}`")))
    );
    RULE.finding(message, key, "misspelt")
        .help(guess)
        .help(consequence)
        .fix(fix)
}
