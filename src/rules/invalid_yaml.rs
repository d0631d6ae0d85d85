//! A Kubernetes document does not parse.

use crate::rules::{Finding, Rule, Scope};
use crate::severity::Severity;
use crate::source::Span;
use crate::yaml::{Fault, SyntaxError};

pub(crate) static RULE: Rule = Rule {
    id: "invalid-yaml",
    severity: Severity::Error,
    scope: Scope::Manifests,
    page: include_str!("../../rules/invalid-yaml.md"),
    checks: &[],
};

pub(crate) fn check(error: &SyntaxError) -> Finding {
    let finding = |lead| RULE.finding(format!("{lead}: {}", error.message), error.span, "here");
    match error.fault {
        Fault::Invalid => finding("this document is not valid YAML")
            .help("Nothing in it was checked. The slip is often on the line above."),
        Fault::OverLimit => finding("this document was refused")
            .help("Nothing in it was checked. No object that Kubernetes accepts needs that much."),
        Fault::Tolerated => finding("this document went unchecked")
            .help("kubectl lets this pass, but it is not valid YAML. Correct it to have the document checked.")
            .unproved(),
    }
}

pub(crate) fn bad_separator(span: Span) -> Finding {
    let message = "kubectl refuses this file: there is text after the document separator";
    RULE.finding(message, span, "only a comment may follow `---`")
        .help("Put `---` on a line of its own.")
        .help("In a Helm template, a `{{-` or `-}}` beside it has probably eaten the line break.")
}

pub(crate) fn ignored_tail(span: Span) -> Finding {
    RULE.finding(
        "kubectl ignores this text, since it follows `...` with no `---` between",
        span,
        "never applied, and not checked",
    )
    .help("Put `---` before it.")
    .unproved()
}
