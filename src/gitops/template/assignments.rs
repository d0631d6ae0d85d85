//! Sprig's `set`, `unset` and `merge` change a mapping in place, and values here never change.
//!
//! So `$_ := set $m …` is read as `$m = set $m …`. That is the same if nothing else holds the mapping.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::Value;

use super::{Called, Function, argument, string};

/// No other use of `set` or `unset` finds a function.
pub(super) const FUNCTIONS: &[(&str, Function)] = &[
    ("afterSet", |all| with_entry(all, Some(argument(all, 2)?))),
    ("afterUnset", |all| with_entry(all, None)),
];
/// What these give shares nothing with another mapping.
const MAKERS: [&str; 4] = ["dict", "deepCopy", "fromYaml", "fromJson"];

static CHANGE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"\$_\s*:?=\s*(set|unset|(?:mustM|m)erge(?:Overwrite)?)\s+(\S+)\s").ok()
});
static ASSIGNMENT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(\$\w+)\s*:?=([^}]*)").ok());

pub(super) fn rewritten(template: &str) -> Result<Cow<'_, str>, String> {
    let Some(change) = CHANGE.as_ref().filter(|_| template.contains("$_")) else {
        return Ok(template.into());
    };
    for found in change.captures_iter(template) {
        let start = found.get(0).map_or(0, |whole| whole.start());
        if !is_held_alone(&found[2], &template[..start]) {
            return Err(format!("it changes {}, which others may hold", &found[2]));
        }
    }
    Ok(change.replace_all(template, |found: &Captures<'_>| {
        let function = match &found[1] {
            "set" => "afterSet",
            "unset" => "afterUnset",
            merge => merge,
        };
        format!("{0} = {function} {0} ", &found[2])
    }))
}

/// Whether `earlier` gives the variable a new mapping, and hands that to no other variable.
fn is_held_alone(variable: &str, earlier: &str) -> bool {
    let Some(assignment) = &*ASSIGNMENT else {
        return false;
    };
    let mut is_alone = false;
    for found in assignment.captures_iter(earlier) {
        let value = &found[2];
        let words: Vec<_> = value
            .split([' ', '\n', '(', ')'])
            .filter(|word| !word.is_empty())
            .collect();
        // A change gives its first argument back, and `$_` is where that is dropped.
        let arguments = words.iter().skip(if &found[1] == "$_" { 2 } else { 0 });
        if &found[1] == variable {
            let last_call = value.rsplit('|').next().unwrap_or_default();
            let mut function = last_call
                .split([' ', '(', ')'])
                .filter(|word| !word.is_empty());
            is_alone = function.next().is_some_and(|name| MAKERS.contains(&name));
        } else if arguments.into_iter().any(|word| *word == variable) {
            is_alone = false;
        }
    }
    is_alone
}

fn with_entry(all: &[Value], value: Option<&Value>) -> Called {
    let mut entries = argument(all, 0)?
        .as_object()
        .cloned()
        .ok_or("it changes what is no mapping")?;
    match value {
        Some(value) => entries.insert(string(all, 1)?, value.clone()),
        None => entries.shift_remove(&string(all, 1)?),
    };
    Ok(entries.into())
}
