//! A value of the wrong type.

use super::finding;
use crate::manifest::schema::Mismatch;
use crate::rules::Finding;
use crate::severity::Severity;
use crate::source::Span;
use crate::yaml::edit::Fix;
use crate::yaml::{Kind, Node};

pub(super) fn check(mismatch: &Mismatch<'_>) -> Option<Finding> {
    let crate::manifest::schema::Problem::WrongType { expected } = mismatch.problem else {
        return None;
    };
    Some(wrong_type(mismatch, expected))
}

fn wrong_type(mismatch: &Mismatch<'_>, expected: &str) -> Finding {
    let node = mismatch.node;
    let kind = mismatch.node.kind();
    let field = if node.key().exists() {
        format!("`{}`", node.name())
    } else {
        format!("an item of `{}`", mismatch.parent.name())
    };
    let span = if node.str().is_some() {
        node.span()
    } else {
        node.place()
    };
    let text = node.str().unwrap_or_default();
    let wrong = |wanted: &str, cure: &str| {
        finding(
            span,
            &format!("{field} is {}, and must be {wanted}", kind.described()),
            cure,
        )
    };
    match (expected, kind) {
        ("quantity", Kind::String) => no_quantity(span, text),
        ("string", Kind::Boolean | Kind::Integer | Kind::Float) => {
            let fix =
                is_alone(node).then(|| Fix::set_string(true, span, text, format!("\"{text}\"")));
            let is_word = kind == Kind::Boolean && text.parse::<bool>().is_err();
            let why = if is_word {
                "kubectl reads y, n, yes, no, on and off as booleans. "
            } else {
                ""
            };
            let is_own_annotation =
                matches!(mismatch.path[..], [("metadata", _), ("annotations", _)]);
            let finding = wrong("a string", &format!("{why}Put it in quotes: \"{text}\"")).fix(fix);
            // Kustomize reads YAML 1.2, and prints both in quotes.
            Finding {
                under_kustomize: (is_word || is_own_annotation).then_some(Severity::Off),
                ..finding
            }
        }
        ("string", _) => wrong(
            "a string",
            if mismatch.parent.name() == "nodeSelector" {
                "A nodeSelector holds plain `key: value` lines. For more, use node affinity."
            } else {
                ""
            },
        ),
        ("int32" | "int64" | "int-or-string", Kind::Integer | Kind::Float) => finding(
            span,
            &format!(
                "{field} is {text}, which is not a whole number of {} bits",
                if expected == "int64" { 64 } else { 32 }
            ),
            "",
        ),
        ("int32" | "int64", _) => {
            let cure = if text.parse::<i64>().is_ok() {
                "Remove the quotes."
            } else {
                ""
            };
            unless_a_blank(wrong("a whole number", cure), text)
        }
        ("boolean", _) => wrong(
            "true or false",
            if text.parse::<bool>().is_ok() {
                "Remove the quotes."
            } else {
                ""
            },
        ),
        ("quantity" | "int-or-string", _) => wrong("a number or a string", ""),
        _ if expected.starts_with("[]") => wrong("a list", "Start each item with `- `."),
        (_, Kind::Sequence) => wrong("a mapping", "Remove the `- ` before its entries."),
        _ => wrong(
            "a mapping",
            "Write its entries below it as `key: value`, with a space after the colon.",
        ),
    }
}

/// A value with an anchor or a tag may be meant as it is somewhere else.
fn is_alone(node: Node<'_>) -> bool {
    let before = node.source().text()[..node.span().start as usize].trim_end();
    before.ends_with([':', '-', '[', ','])
        && node.source().slice(node.span()) == node.str().unwrap_or_default()
}

pub(super) fn no_quantity(span: Span, text: &str) -> Finding {
    let number = text
        .trim()
        .trim_end_matches(|last: char| last.is_alphabetic() || last == ' ');
    let suffix = match text.trim()[number.len()..].trim().to_lowercase().as_str() {
        "k" | "kb" | "ki" | "kib" => Some("Ki"),
        "mb" | "mi" | "mib" => Some("Mi"),
        "g" | "gb" | "gi" | "gib" => Some("Gi"),
        "t" | "tb" | "ti" | "tib" => Some("Ti"),
        "m" | "" => Some(if text.trim() == number { "" } else { "m" }),
        _ => None,
    };
    let guess = suffix
        .map(|suffix| format!("{}{suffix}", number.replace(',', ".")))
        .filter(|guess| {
            !number.is_empty() && crate::manifest::quantity::Quantity::parse(guess).is_some()
        });
    let cure = guess.map_or(
        "Write a number with an optional suffix: m, k, M, G, Ki, Mi or Gi.".to_owned(),
        |guess| format!("Did you mean `{guess}`?"),
    );
    unless_a_blank(
        finding(span, &format!("`{text}` is not a valid quantity"), &cure),
        text,
    )
}

/// Nobody means `CPU_REQUEST` as a number.
fn unless_a_blank(finding: Finding, text: &str) -> Finding {
    let is_shouted = text.len() > 2
        && text.starts_with(|first: char| first.is_ascii_uppercase())
        && text
            .chars()
            .all(|next| next.is_ascii_uppercase() || next.is_ascii_digit() || next == '_');
    if is_shouted {
        finding.unproved_because("It may be a blank to fill in, so this is only a warning.")
    } else {
        finding
    }
}
