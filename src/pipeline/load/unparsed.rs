//! Tells what a document is where the parser cannot: a template, an encrypted file, or broken YAML.

use crate::manifest::workload;
use crate::pipeline::load::parsed::{ParsedFile, Skip};
use crate::rules::invalid_yaml;
use crate::source::{Source, filled_lines};
use crate::yaml::{Fault, SyntaxError, Tree, is_placeholder};

/// Each comment that may be code costs a look at the whole document.
const MOST_SUSPECTS: usize = 100;

pub(super) fn template(text: &str) -> ParsedFile {
    if names_a_workload(text) {
        return Skip::Unchecked("it is a template (pipe its output to `podlint -`)".to_owned())
            .into();
    }
    Skip::PassedOver("a template".to_owned()).into()
}

/// As git-crypt leaves a file in a locked checkout.
pub(super) fn is_encrypted(text: &str) -> bool {
    text.starts_with("\0GITCRYPT\0")
}

/// It holds keys, so no finding may quote it, even if it is broken.
pub(super) fn is_talos_config(text: &str) -> bool {
    crate::inventory::is_talos(text)
        && top_level(text, "apiVersion").all(|version| version == "v1alpha1")
        && !top_level(text, "kind").any(|kind| workload::KINDS.contains(&kind))
}

/// That of ytt, a Go template's `if`, or a value such as `#{Pool}#`, which YAML takes for a comment.
pub(super) fn has_code_in_comments(tree: &Tree<'_>, text: &str) -> bool {
    let starts_with_any =
        |code: &str, words: &[&str]| words.iter().any(|word| code.starts_with(word));
    let is_code = |at: usize| {
        let before = &text[..at];
        let after = &text[at + 1..];
        if let Some(ytt) = after.strip_prefix("@ ") {
            return starts_with_any(ytt, &["load(", "if", "for ", "def ", "data.values"]);
        }
        if let Some(action) = after.trim_start_matches([' ', '\t']).strip_prefix("{{") {
            let indent = before.trim_end_matches([' ', '\t']);
            let words = ["if ", "else", "range ", "with "];
            if (indent.is_empty() || indent.ends_with(['\n', '\r']))
                && starts_with_any(action.trim_start_matches(['-', ' ']), &words)
            {
                return !tree.is_inside_scalar(tree.source().span_of(after).start);
            }
        }
        // Such as `replicas: #{count}#`.
        before.ends_with(": ") && after.starts_with('{') && {
            let line_before = before.rsplit(['\n', '\r', '#']).next().unwrap_or_default();
            let rest = after.split(['\n', '\r']).next().unwrap_or_default();
            !before[..at - line_before.len()].ends_with('#') && rest.trim_end().ends_with("}#")
        }
    };
    let marks = memchr::memchr_iter(b'#', text.as_bytes());
    let may_be_code = |&at: &usize| {
        let after = text[at + 1..].trim_start_matches([' ', '\t']);
        after.starts_with(['@', '{'])
    };
    marks.filter(may_be_code).take(MOST_SUSPECTS).any(is_code)
}

/// The values of a top-level key, found without parsing, in YAML or in JSON.
fn top_level<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let start = text.trim_start();
    let is_json = start.starts_with('{') && !start.starts_with("{{") && !start.starts_with("{%");
    let lines = text
        .split(move |next| matches!(next, '\n' | '\r') || (is_json && matches!(next, ',' | '{')));
    lines.filter_map(move |line| {
        let line = if is_json { line.trim_start() } else { line };
        let rest = line.trim_start_matches(['"', '\'']).strip_prefix(key)?;
        let value = rest
            .trim_start_matches(['"', '\'', ' '])
            .strip_prefix(':')?;
        Some(value.split(" #").next()?.trim().trim_matches(['"', '\'']))
    })
}

/// Whether an unparsed text may run pods: by its kind, or by a field that pods have.
fn names_a_workload(text: &str) -> bool {
    const HOLDERS: [&str; 5] = [
        "List",
        "Template",
        "HelmRelease",
        "Application",
        "ApplicationSet",
    ];
    let mut kinds = top_level(text, "kind").peekable();
    let has_pod_field = kinds.peek().is_some()
        && filled_lines(text).any(|line| matches!(line.trim(), "containers:" | "nodeSelector:"));
    has_pod_field || kinds.any(|kind| HOLDERS.contains(&kind) || workload::KINDS.contains(&kind))
}

/// `is_rendered` if a program printed the text, or a comment says so.
pub(super) fn read(
    source: &Source,
    text: &str,
    error: &SyntaxError,
    is_rendered: bool,
) -> ParsedFile {
    let is_unreadable = error.fault == Fault::OverLimit || text.contains('\0');
    if !is_unreadable && is_template(source, text, error, is_rendered) {
        return template(text);
    }
    let is_object =
        top_level(text, "apiVersion").next().is_some() && top_level(text, "kind").next().is_some();
    if is_object {
        let skip = Skip::new(
            "a document that does not parse (correct its YAML)",
            names_a_workload(text),
        );
        return ParsedFile {
            findings: vec![invalid_yaml::check(error)],
            documents: 1,
            ..skip.into()
        };
    }
    if is_unreadable {
        return Skip::Unreadable(error.message.clone()).into();
    }
    Skip::PassedOver(format!("not read: {}", error.message)).into()
}

fn is_template(source: &Source, text: &str, error: &SyntaxError, is_rendered: bool) -> bool {
    let line = source.line_number(error.span.start);
    let is_near = |marker| {
        [line - 1, line]
            .into_iter()
            .filter_map(|number| source.line(number))
            .any(|line| line.contains(marker))
    };
    if is_rendered {
        // Helm's output may have been pasted into a template, comment and all.
        return source.path.is_some()
            && (is_near("{{") || filled_lines(text).any(|line| line.starts_with("{{")));
    }
    let word = source.text()[error.span.start as usize..]
        .split_whitespace()
        .next();
    // A `${VAR}` is common in scripts, so it marks a template only where the parser gave up.
    ["{{", "{%", "<%", "%{"]
        .iter()
        .any(|marker| text.contains(marker))
        || ["${", "$("].into_iter().any(is_near)
        || word.is_some_and(|word| word.starts_with(['@', '%']) && is_placeholder(word))
}
