//! An ignore comment or entry silences nothing.

use crate::rules::{Finding, Rule};
use crate::severity::Severity;
use crate::source::Span;

pub(crate) static RULE: Rule = Rule::new(
    "unused-ignore",
    Severity::Advice,
    include_str!("../../rules/unused-ignore.md"),
);

pub(crate) fn check(rule: &str, span: Span) -> Finding {
    RULE.finding(
        format!("this ignores {rule}, which reports nothing there"),
        span,
        "unused",
    )
    .help("Remove it, so that it cannot hide a later fault.")
}
