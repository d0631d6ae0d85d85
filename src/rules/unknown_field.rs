//! A workload's field is misspelt or misplaced.

use crate::manifest::schema::{self, Field, Mismatch};
use crate::manifest::version::Version;
use crate::rules::{Check, Finding, Rule, Scope};
use crate::severity::Severity;
use crate::words;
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
