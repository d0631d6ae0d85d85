//! An ignore comment or entry silences nothing.

use crate::rules::{Finding, Rule, Scope};
use crate::severity::Severity;
use crate::source::Span;

pub(crate) static RULE: Rule = Rule {
    id: "unused-ignore",
    severity: Severity::Advice,
    scope: Scope::Cluster,
    page: include_str!("../../rules/unused-ignore.md"),
    checks: &[],
};

pub(crate) fn check(rule: &str, span: Span) -> Finding {
    RULE.finding(
        format!("this ignores {rule}, which reports nothing there"),
        span,
        "unused",
    )
    .help("Remove it, so that it cannot hide a later fault.")
}
