//! helm or kustomize could not render a chart or a root.

use crate::rules::{Finding, Rule, Scope};
use crate::severity::Severity;
use crate::source::Span;

pub(crate) static RULE: Rule = Rule {
    id: "render-failed",
    severity: Severity::Warning,
    scope: Scope::Cluster,
    page: include_str!("../../rules/render-failed.md"),
    checks: &[],
};

pub(crate) fn check(program: &str, what: &str, span: Span, output: &str) -> Finding {
    let mut lines = output
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty());
    let first = lines.next().unwrap_or("it gave no reason");
    let finding = RULE.finding(
        format!("{program} could not render {what}: {first}"),
        span,
        "checked unrendered instead",
    );
    let cure = format!(
        "Correct what {program} reports. Until then, the pods that it would make are not checked in full."
    );
    lines.take(12).fold(finding, Finding::help).help(cure)
}
