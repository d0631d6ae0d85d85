//! Tells from a template's text whether some of its actions take part in placing a pod.

use std::borrow::Cow;

/// Words on the lines that decide where a pod can run.
const PLACEMENT: [&str; 12] = [
    "nodeSelector",
    "nodeName",
    "ffinity",
    "olerations",
    "topologySpread",
    "replicas",
    "resources:",
    "cpu:",
    "memory:",
    "priorityClassName",
    "runtimeClassName",
    "storageClassName",
];
/// A key and the action that fills it are this many lines apart at most.
const NEAR: usize = 3;

/// Picks the lines with the actions in question.
type Picks<'a> = &'a dyn Fn(&str) -> bool;

/// The names of the helpers that have such a line, with their quotes.
pub(super) fn helpers_with<'t>(templates: &'t [Cow<'_, str>], picks: Picks<'_>) -> Vec<&'t str> {
    templates
        .iter()
        .flat_map(|text| text.split("define ").skip(1))
        .filter(|body| body.lines().any(picks))
        .filter_map(|body| body.split_whitespace().next())
        .collect()
}

/// Follows the result of such a line, or of one of the helpers, through the template's variables.
pub(super) fn rests_on(text: &str, picks: Picks<'_>, helpers: &[&str]) -> bool {
    let lines: Vec<_> = text.lines().collect();
    let mut variables = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        let calls_helper =
            !line.contains("define ") && helpers.iter().any(|helper| line.contains(helper));
        let uses_variable =
            !variables.is_empty() && words(line).any(|word| variables.contains(&word));
        if !picks(line) && !calls_helper && !uses_variable {
            continue;
        }
        if let Some(variable) = assigned(line) {
            variables.push(variable);
            continue;
        }
        let near = &lines[number.saturating_sub(NEAR)..lines.len().min(number + NEAR + 1)];
        if near
            .iter()
            .any(|line| PLACEMENT.iter().any(|word| line.contains(word)))
        {
            return true;
        }
    }
    false
}

pub(super) fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|next: char| !next.is_alphanumeric() && next != '$' && next != '_')
}

/// The variable that a line sets.
pub(super) fn assigned(line: &str) -> Option<&str> {
    if !line.contains(":= ") && !line.contains(" = ") {
        return None;
    }
    words(line).find(|word| word.len() > 1 && word.starts_with('$'))
}
