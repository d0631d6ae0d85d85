//! A quantity is valid, but very likely has the wrong unit.

use crate::manifest::Body;
use crate::manifest::quantity::Quantity;
use crate::manifest::resources::{self, Amount};
use crate::rules::{Check, Finding, Rule, Scope, Written};
use crate::severity::Severity;
use crate::source::{Source, Span};
use crate::yaml::edit::Fix;

pub(crate) static RULE: Rule = Rule {
    id: "suspicious-quantity",
    severity: Severity::Warning,
    scope: Scope::Manifests,
    page: include_str!("../../rules/suspicious-quantity.md"),
    checks: &[Check::Written(check)],
};

/// From here up, a count of whole CPUs is more often a count of thousandths that lost its `m`.
const MANY_CPUS: i128 = 100;
/// Below this many bytes, a size with no suffix has lost it.
const FEW_BYTES: i128 = 1 << 20;

fn check(written: &Written<'_>) -> Vec<Finding> {
    let check = |amount| check_amount(amount, written.source);
    match &written.object.body {
        Body::Workload(workload) => {
            let claims = workload
                .claim_templates
                .iter()
                .filter_map(|claim| claim.size.as_ref());
            workload
                .pod
                .amounts()
                .chain(claims)
                .filter_map(check)
                .collect()
        }
        Body::Claim(claim) => claim.size.iter().filter_map(check).collect(),
        _ => Vec::new(),
    }
}

/// What a suspicious amount means, and how it was probably meant to be written.
pub(super) fn misreading(amount: &Amount) -> Option<(String, String)> {
    let text = amount.text.trim();
    let resource = amount.resource.as_str();
    let quantity = amount
        .quantity
        .filter(|&quantity| quantity > Quantity::ZERO)?;
    let is_bare = text
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'.');
    Some(match text.strip_suffix('m') {
        // kubectl prints a size such as 1.1Gi in thousandths, which is odd but means what it should.
        Some(number)
            if resources::is_bytes(resource) && quantity < Quantity::from_units(FEW_BYTES) =>
        {
            (
                format!(
                    "{} bytes, since `m` means thousandths",
                    quantity.millis() as f64 / 1000.0
                ),
                format!("{number}Mi"),
            )
        }
        None if resources::is_bytes(resource)
            && is_bare
            && quantity < Quantity::from_units(FEW_BYTES) =>
        {
            (
                format!("{text} {}", if text == "1" { "byte" } else { "bytes" }),
                format!(
                    "{text}{}",
                    if quantity <= Quantity::from_units(16) || resource == "storage" {
                        "Gi"
                    } else {
                        "Mi"
                    }
                ),
            )
        }
        None if resource == "cpu" && is_bare && quantity >= Quantity::from_units(MANY_CPUS) => {
            (format!("{text} whole CPUs"), format!("{text}m"))
        }
        None if resource == "cpu" && text.ends_with(['M', 'i', 'G']) => (
            format!("{} whole CPUs", quantity.show(resource)),
            format!("{}m", text.trim_end_matches(char::is_alphabetic)),
        ),
        _ => return None,
    })
}

fn check_amount(amount: &Amount, source: &Source) -> Option<Finding> {
    let text = amount.text.trim();
    let resource = &amount.resource;
    let (meaning, meant) = misreading(amount)?;
    let span: Span = amount.text.span;
    let fix = (source.slice(span).trim_matches(['"', '\'']) == text).then(|| {
        let written = source.slice(span).replace(text, &meant);
        let needs_quotes = written == meant && source.name.to_lowercase().ends_with(".json");
        Fix::set_string(
            false,
            span,
            &meant,
            if needs_quotes {
                format!("\"{meant}\"")
            } else {
                written
            },
        )
    });
    let finding = RULE.finding(
        format!("has `{resource}: {text}`, which is {meaning}"),
        span,
        "probably the wrong unit",
    );
    Some(finding.help(format!("Did you mean `{meant}`?")).fix(fix))
}
