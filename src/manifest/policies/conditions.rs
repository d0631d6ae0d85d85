//! A policy's `matchConditions`, as far as an object's name, namespace and labels decide them.
//!
//! Those three become variables, and `object` and `request` stay undeclared. Reading anything else
//! is then an error, which CEL's `&&` and `||` pass over if the other side settles the result.

use std::collections::HashMap;
use std::sync::LazyLock;

use cel::Program;
use regex_lite::Regex;

use crate::manifest::expressions;
use crate::manifest::labels::Value;
use crate::manifest::pod::Pod;
use crate::yaml::{Node, is_placeholder};

/// Each path with what takes its place, in this order. Labels are only looked up by a key that is
/// spelt out, since a controller adds some that are not known.
const PATHS: [(&str, &str); 7] = [
    (r"has\(object\.metadata\.labels\)", "known_has_labels"),
    (
        r"\b(?:object\.metadata|request)\.namespace\b",
        "known_namespace",
    ),
    (r"\bobject\.metadata\.name\b", "known_name"),
    (
        r#"\bobject\.metadata\.\?labels\[\??(['"])"#,
        "known_labels[?$1",
    ),
    (r#"\bobject\.metadata\.labels(\[\??['"])"#, "known_labels$1"),
    (
        r"\bobject\.metadata\.labels(\.\??\w+\b(?:[^(]|$))",
        "known_labels$1",
    ),
    (
        r#"(['"]\s+in\s+)object\.metadata\.labels\b"#,
        "${1}known_labels",
    ),
];

static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let compiled = |&(path, variable)| Some((Regex::new(path).ok()?, variable));
    PATHS.iter().filter_map(compiled).collect()
});

#[derive(Debug)]
pub(super) struct Condition {
    program: Program,
    /// All that could be the key of a label that it reads.
    keys: Vec<String>,
}

impl Condition {
    /// Those of a policy that can be evaluated.
    pub(super) fn list(conditions: Node<'_>) -> Vec<Self> {
        conditions
            .items()
            .filter_map(|condition| Self::new(condition.get("expression").str()?))
            .collect()
    }

    fn new(expression: &str) -> Option<Self> {
        let mut text = expression.to_owned();
        for (path, variable) in PATTERNS.iter() {
            text = path.replace_all(&text, *variable).into_owned();
        }
        Some(Self {
            program: expressions::compile(&text)?,
            keys: expression.split(['"', '\'']).map(str::to_owned).collect(),
        })
    }

    /// Without `pod`, the labels are not known.
    pub(super) fn is_false(&self, name: Option<&str>, namespace: &str, pod: Option<&Pod>) -> bool {
        let Some(root) = expressions::root() else {
            return false;
        };
        let mut scope = root.new_inner_scope();
        if let Some(name) = name {
            scope.add_variable_from_value("known_name", name);
        }
        if !is_placeholder(namespace) {
            scope.add_variable_from_value("known_namespace", namespace);
        }
        if let Some(labels) = pod.and_then(|pod| self.labels_of(pod)) {
            // A pod that has none here may get some from its controller.
            if !labels.is_empty() {
                scope.add_variable_from_value("known_has_labels", true);
            }
            scope.add_variable_from_value("known_labels", labels);
        }
        matches!(self.program.execute(&scope), Ok(cel::Value::Bool(false)))
    }

    fn labels_of<'a>(&self, pod: &'a Pod) -> Option<HashMap<&'a str, &'a str>> {
        if self.keys.iter().any(|key| pod.label(key) == Value::Unknown) {
            return None;
        }
        let labels = pod.labels.iter();
        labels
            .map(|label| Some((label.key.known()?, label.value.known()?)))
            .collect()
    }
}
