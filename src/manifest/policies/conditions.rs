//! A policy's `matchConditions`, as far as an object's metadata decides them.
//!
//! What is known of that becomes variables, and `object` and `request` stay undeclared. Reading anything
//! else is then an error, which CEL's `&&` and `||` pass over if the other side settles the result.

use std::collections::HashMap;
use std::sync::LazyLock;

use cel::{Context, ExecutionError, Program};
use regex_lite::Regex;

use super::subject::Subject;
use crate::manifest::expressions;
use crate::manifest::labels::{Label, Value};
use crate::yaml::{Node, is_placeholder};

/// Each path with what takes its place, in this order. Labels and annotations are only looked up by a
/// key that is spelt out, since a controller adds some that are not known.
const PATHS: [(&str, &str); 9] = [
    (
        r"has\(object\.metadata\.(labels|annotations)\)",
        "known_has_$1",
    ),
    (
        r"\b(?:object\.metadata|request)\.namespace\b",
        "known_namespace",
    ),
    (r"\brequest\.operation\b", "'CREATE'"),
    (
        r#"\bobject\.metadata\.(name|generateName)(\.startsWith\(\s*['"][\w.-]*['"]\s*\))"#,
        "known_start_of_$1$2",
    ),
    (r"\bobject\.metadata\.name\b", "known_name"),
    (
        r#"\bobject\.metadata\.\?(labels|annotations)\[\??(['"])"#,
        "known_$1[?$2",
    ),
    (
        r#"\bobject\.metadata\.(labels|annotations)(\[\??['"])"#,
        "known_$1$2",
    ),
    (
        r"\bobject\.metadata\.(labels|annotations)(\.\??\w+\b(?:[^(]|$))",
        "known_$1$2",
    ),
    (
        r#"(['"]\s+in\s+)object\.metadata\.(labels|annotations)\b"#,
        "${1}known_$2",
    ),
];

static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let compiled = |&(path, variable)| Some((Regex::new(path).ok()?, variable));
    PATHS.iter().filter_map(compiled).collect()
});

#[derive(Debug)]
pub(super) struct Condition {
    program: Program,
    /// All that could be a key that it reads, or the start of a name.
    literals: Vec<String>,
    /// A key that is not there makes it fail, and the policy is then passed over.
    is_ended_by_missing_key: bool,
}

impl Condition {
    /// Those in a policy's spec that can be evaluated.
    pub(super) fn list(spec: Node<'_>) -> Vec<Self> {
        let ignores_failure = spec.get("failurePolicy").is("Ignore");
        spec.get("matchConditions")
            .items()
            .filter_map(|condition| Self::new(condition.get("expression").str()?, ignores_failure))
            .collect()
    }

    fn new(expression: &str, ignores_failure: bool) -> Option<Self> {
        let mut text = expression.to_owned();
        for (path, variable) in PATTERNS.iter() {
            text = path.replace_all(&text, *variable).into_owned();
        }
        Some(Self {
            program: expressions::compile(&text)?,
            literals: expression.split(['"', '\'']).map(str::to_owned).collect(),
            is_ended_by_missing_key: ignores_failure && !text.contains(['&', '|', '?']),
        })
    }

    pub(super) fn rules_out(&self, subject: &Subject<'_>) -> bool {
        let Some(root) = expressions::root() else {
            return false;
        };
        let mut scope = root.new_inner_scope();
        self.declare_names(&mut scope, subject);
        if let Some(pod) = subject.pod {
            if !self
                .literals
                .iter()
                .any(|key| pod.label(key) == Value::Unknown)
            {
                declare_map(&mut scope, "labels", &pod.labels);
            }
            // Kubernetes adds annotations of its own.
            if let Some(annotations) = &pod.annotations
                && !pod.labels_open
                && !self
                    .literals
                    .iter()
                    .any(|key| key.contains("kubernetes.io/"))
            {
                declare_map(&mut scope, "annotations", annotations);
            }
        }
        match self.program.execute(&scope) {
            Ok(cel::Value::Bool(holds)) => !holds,
            Err(ExecutionError::NoSuchKey(_)) => self.is_ended_by_missing_key,
            _ => false,
        }
    }

    fn declare_names(&self, scope: &mut Context<'_, '_>, subject: &Subject<'_>) {
        if !is_placeholder(subject.namespace_name) {
            scope.add_variable_from_value("known_namespace", subject.namespace_name);
        }
        if let Some(name) = subject.name {
            scope.add_variable_from_value("known_name", name);
            scope.add_variable_from_value("known_start_of_name", name);
        }
        let owners = [
            ("known_start_of_name", subject.numbered_after),
            ("known_start_of_generateName", subject.generated_after),
        ];
        for (variable, owner) in owners {
            let Some(owner) = owner else { continue };
            let start = format!("{owner}-");
            let reaches_further =
                |text: &String| text.len() > start.len() && text.starts_with(&start);
            if !self.literals.iter().any(reaches_further) {
                scope.add_variable_from_value(variable, start);
            }
        }
    }
}

fn declare_map(scope: &mut Context<'_, '_>, field: &str, entries: &[Label]) {
    let known = entries
        .iter()
        .map(|entry| Some((entry.key.known()?, entry.value.known()?)));
    let Some(map) = known.collect::<Option<HashMap<_, _>>>() else {
        return;
    };
    // A pod that has none here may get some from its controller.
    if !map.is_empty() {
        scope.add_variable_from_value(format!("known_has_{field}"), true);
    }
    scope.add_variable_from_value(format!("known_{field}"), map);
}
