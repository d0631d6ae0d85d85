//! Tells whether a chart places its pods by testing a value that is only a placeholder.
//!
//! A placeholder that is printed makes its own field unknown. One that is tested leaves no trace, and
//! the template takes a branch that the real value may not take.

use memchr::memmem;

use super::placement;
use crate::gitops::install::Install;
use crate::source::Sources;
use crate::yaml::Node;

/// The functions whose result says something else than their argument does.
const TESTS: [&str; 17] = [
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "has",
    "hasKey",
    "contains",
    "hasPrefix",
    "hasSuffix",
    "regexMatch",
    "semverCompare",
    "index",
    "get",
    "pluck",
    "ternary",
];

/// How a template names each of a release's values that is not known, such as `.Values.site.tier`.
pub(super) fn unknown_values(install: &Install, sources: &Sources) -> Vec<String> {
    fn collect(node: Node<'_>, name: &str, found: &mut Vec<String>) {
        for entry in node.entries() {
            let name = format!("{name}.{}", entry.name());
            collect(entry, &name, found);
            if entry.str().is_some_and(is_unknown) {
                found.push(name);
            }
        }
    }
    let mut found = Vec::new();
    if !install.has_placeholder(sources) {
        return found;
    }
    for layer in &install.values {
        layer.read(sources, |values| collect(values, "", &mut found));
    }
    let settings = install
        .settings
        .iter()
        .filter(|setting| is_unknown(&setting.value));
    found.extend(settings.map(|setting| format!(".{}", setting.name)));
    let mut names = Vec::new();
    for name in found {
        // A subchart sees its values without their first key.
        if let Some((_, in_subchart)) = name[1..].split_once('.') {
            names.push(format!(".Values.{in_subchart}"));
        }
        names.push(format!(".Values{name}"));
    }
    names
}

/// A script may hold `${HOME}`, which is the shell's.
fn is_unknown(value: &str) -> bool {
    value.starts_with("ENC[") || (value.contains("${") && !value.contains(char::is_whitespace))
}

/// `value` is one of [`unknown_values`].
pub(super) fn decides_placement(value: &str, templates: &[&[u8]]) -> bool {
    if !templates
        .iter()
        .any(|text| memmem::find(text, value.as_bytes()).is_some())
    {
        return false;
    }
    let templates: Vec<_> = templates
        .iter()
        .map(|text| String::from_utf8_lossy(text))
        .collect();
    let lines = templates.iter().flat_map(|text| text.lines());
    let uses: Vec<_> = lines.filter(|line| names(line, value)).collect();
    // An `if` on a value that is printed only asks whether it is set.
    let is_switch = !uses.iter().any(|line| is_printed(line));
    let variables: Vec<_> = uses
        .iter()
        .filter_map(|line| placement::assigned(line))
        .collect();
    let tests_it = |line: &str| {
        if names(line, value) {
            return compares(line) || (is_switch && is_condition(line));
        }
        compares(line) && variables.iter().any(|variable| names(line, variable))
    };
    let helpers = placement::helpers_with(&templates, &tests_it);
    templates
        .iter()
        .any(|text| placement::rests_on(text, &tests_it, &helpers))
}

/// Not if the name is only the start of another.
fn names(line: &str, name: &str) -> bool {
    let goes_on = |next: char| next.is_alphanumeric() || next == '_' || next == '.';
    line.split(name)
        .skip(1)
        .any(|rest| !rest.starts_with(goes_on))
}

/// Charts compare a storage class with `-`, which stands for none.
fn compares(line: &str) -> bool {
    placement::words(line).any(|word| TESTS.contains(&word)) && !line.contains("\"-\"")
}

fn is_condition(line: &str) -> bool {
    placement::words(line).any(|word| word == "if")
}

fn is_printed(line: &str) -> bool {
    !is_condition(line) && placement::assigned(line).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decides(template: &str) -> bool {
        decides_placement(".Values.env", &[template.as_bytes()])
    }

    #[test]
    fn a_test_near_a_placement_field_counts() {
        for template in [
            "{{ if eq .Values.env \"prod\" }}\nnodeSelector: {}",
            "{{ if .Values.env }}\nnodeSelector: {}",
            "nodeSelector:\n  pool: {{ index .Values.pools .Values.env }}",
            "{{ $env := .Values.env }}\n\n\n\n\n{{ if ne $env \"prod\" }}\nnodeSelector: {}",
            "{{ define \"a\" }}\n{{ if eq .Values.env 1 }}\n\n\n\n\nnodeName: {{ include \"a\" . }}",
        ] {
            assert!(decides(template), "{template}");
        }
    }

    #[test]
    fn a_value_that_is_printed_or_tested_elsewhere_does_not() {
        for template in [
            "nodeSelector:\n  pool: {{ .Values.env }}",
            "{{ if .Values.env }}\npriorityClassName: {{ .Values.env }}",
            "{{ if eq \"-\" .Values.env }}\n{{ else }}\nstorageClassName: {{ .Values.env }}",
            "{{ if eq .Values.environment \"prod\" }}\nnodeSelector: {}",
            "{{ if eq .Values.env \"prod\" }}\n\n\n\n\nnodeSelector: {}",
        ] {
            assert!(!decides(template), "{template}");
        }
    }
}
