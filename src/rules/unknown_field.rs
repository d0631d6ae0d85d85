//! A workload's field is misspelt or misplaced.

use crate::manifest::schema::{self, Field, Mismatch};
use crate::manifest::version::Version;
use crate::rules::{Check, Finding, Rule, Scope};
use crate::severity::Severity;
use crate::words;
use crate::yaml::Node;
use crate::yaml::edit::Fix;

pub(crate) static RULE: Rule = Rule {
    id: "unknown-field",
    severity: Severity::Error,
    scope: Scope::Manifests,
    page: include_str!("../../rules/unknown-field.md"),
    checks: &[Check::Field(check)],
};

fn check(mismatch: &Mismatch<'_>) -> Option<Finding> {
    let schema::Problem::UnknownField { known } = mismatch.problem else {
        return None;
    };
    Some(finding(mismatch, known))
}

fn finding(mismatch: &Mismatch<'_>, known: &[Field]) -> Finding {
    let base = mismatch.base;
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
    if !is_only_case && let Some(home) = schema::home(mismatch.root, &mismatch.path, name) {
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
        let help = format!(
            "It resembles no field of Kubernetes {}. If it is newer than that, ignore this; if not, remove it.",
            Version::DEFAULT
        );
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
    let is_only_guess = spellings.len() == 1 && known.iter().any(takes_value);
    let fix = if is_only_guess {
        rename(mismatch, spellings[0])
    } else {
        None
    };
    let guess = format!(
        "Did you mean {}?",
        words::either(spellings.iter().map(|known| format!("`{known}`")))
    );
    RULE.finding(message, key, "misspelt")
        .help(guess)
        .help(consequence)
        .fix(fix)
}

/// A near word may mean the opposite, as `unprivileged` does, so only another way to write the same
/// word is safe.
fn rename(mismatch: &Mismatch<'_>, meant: &str) -> Option<Fix> {
    /// In a shorter word, one letter can make another word.
    const LEAST_LETTERS: usize = 8;
    let letters = |word: &str| word.to_lowercase().replace(['-', '_'], "");
    let distance = |entry: Node<'_>| strsim::osa_distance(&letters(entry.name()), &letters(meant));
    let node = mismatch.node;
    let mut rivals = mismatch
        .parent
        .entries()
        .filter(|other| other.name() != node.name());
    if rivals.any(|other| distance(other) <= 1) {
        return None;
    }
    let is_slip = distance(node) == 1
        && meant.len() >= LEAST_LETTERS
        && node.name().get(..1) == meant.get(..1);
    if distance(node) > 0 && node.boolean().is_some() {
        return None;
    }
    Some(Fix::rename(
        distance(node) == 0 || is_slip,
        node.key(),
        meant,
    ))
}
