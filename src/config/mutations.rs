//! `mutations:` in the config: what a webhook that is not in the repository adds to pods.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;
use wildmatch::WildMatch;

use crate::fatal::{Fatal, Result};
use crate::manifest::labels::{Label, Requirement};
use crate::manifest::mutation::Mutation;
use crate::manifest::names;
use crate::manifest::taint::{self, Toleration};
use crate::source::{Source, Span};
use crate::words;
use crate::yaml::{Text, typed};

type Labels = BTreeMap<String, Spanned<String>>;

/// What a webhook adds to the pods that match.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Mutation")]
pub(super) struct MutationEntry {
    /// Patterns in which `*` stands for any text. With none, every namespace.
    #[serde(default)]
    namespaces: Vec<String>,
    /// Labels that a pod must have.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    pod_labels: Labels,
    /// Added to the pod's nodeSelector.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    node_selector: Labels,
    /// Added to the pod's tolerations.
    #[serde(default)]
    #[schemars(with = "Vec<TolerationEntry>")]
    tolerations: Vec<Spanned<TolerationEntry>>,
}

/// As in a pod.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Toleration")]
struct TolerationEntry {
    key: Option<String>,
    operator: Option<String>,
    value: Option<String>,
    effect: Option<String>,
    toleration_seconds: Option<i64>,
}

pub(super) fn read(source: &Source, entries: &[Spanned<MutationEntry>]) -> Result<Vec<Mutation>> {
    let mut mutations = Vec::new();
    for entry in entries {
        let written = &entry.value;
        if written.node_selector.is_empty() && written.tolerations.is_empty() {
            let span = typed::span(source, entry.referenced);
            return Err(Fatal::at(span, "this mutation adds nothing")
                .help("Give it a `nodeSelector`, `tolerations`, or both."));
        }
        let tolerations = written.tolerations.iter().map(|toleration| {
            toleration
                .value
                .read(typed::span(source, toleration.referenced))
        });
        mutations.push(Mutation {
            namespaces: written
                .namespaces
                .iter()
                .map(|pattern| WildMatch::new(pattern))
                .collect(),
            pod_labels: requirements(source, &written.pod_labels)?,
            node_selector: requirements(source, &written.node_selector)?,
            tolerations: tolerations.collect::<Result<_>>()?,
        });
    }
    Ok(mutations)
}

fn requirements(source: &Source, labels: &Labels) -> Result<Vec<Requirement>> {
    let mut requirements = Vec::new();
    for (key, value) in labels {
        let value = typed::text(source, value);
        let span = value.span;
        if !names::is_label_key(key) || !names::is_label_value(&value) {
            return Err(Fatal::at(
                span,
                format!("`{key}={value}` is no valid label"),
            ));
        }
        let key = Text::new(key.as_str(), span);
        requirements.push(Requirement::equals(Label { key, value, span }));
    }
    Ok(requirements)
}

impl TolerationEntry {
    fn read(&self, span: Span) -> Result<Toleration> {
        // To Kubernetes, an empty string is an unset field.
        let text = |field: &Option<String>| match field.as_deref() {
            None | Some("") => None,
            Some(value) => Some(Text::new(value, span)),
        };
        let toleration = Toleration {
            key: text(&self.key),
            operator: text(&self.operator),
            value: text(&self.value),
            effect: text(&self.effect),
            seconds: self.toleration_seconds.and(Some(span)),
            span,
        };
        let fault = |message: String| Err(Fatal::at(span, message));
        if !toleration.takes_any_value() && !toleration.takes_one_value() {
            return fault("a toleration's operator is Equal or Exists".to_owned());
        }
        if toleration.key.is_none() && !toleration.takes_any_value() {
            return fault("a toleration with no key needs `operator: Exists`".to_owned());
        }
        if toleration.value.is_some() && toleration.takes_any_value() {
            return fault("a toleration with `operator: Exists` takes no value".to_owned());
        }
        if let Some(effect) = &toleration.effect
            && !taint::EFFECTS.contains(&effect.as_str())
        {
            return fault(format!(
                "a toleration's effect is {}",
                words::either(taint::EFFECTS)
            ));
        }
        Ok(toleration)
    }
}
