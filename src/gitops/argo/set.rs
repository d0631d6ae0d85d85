//! The Applications that an ApplicationSet generates.

use serde_json::{Value, json};

use super::generators::{Generators, Surroundings};
use crate::gitops::location::Destination;
use crate::gitops::template::generated::{Filled, Generated};
use crate::gitops::template::{Engine, data};
use crate::gitops::values::Layer;
use crate::gitops::{Generator, GeneratorKind, gap, location};
use crate::source::{Sources, Span};
use crate::yaml::{Node, Text, emit};

/// How an ApplicationSet fills in its strings.
pub(super) enum Dialect {
    /// `{{name}}`, with each nested parameter under its keys joined by dots.
    Simple,
    Go(Engine),
}

impl Dialect {
    fn of(spec: Node<'_>) -> Self {
        if !spec.get("goTemplate").is_true() {
            return Self::Simple;
        }
        let is_strict = spec
            .get("goTemplateOptions")
            .items()
            .any(|option| option.is("missingkey=error"));
        Self::Go(if is_strict {
            Engine::new().strict()
        } else {
            Engine::new()
        })
    }

    /// Nested parameters, in the shape that its templates see.
    pub(super) fn shaped(&self, parameters: Value) -> Value {
        match self {
            Self::Simple => data::flattened(&parameters).into(),
            Self::Go(_) => parameters,
        }
    }

    /// A simple template keeps a name that is no parameter.
    fn fill_text(&self, template: &str, parameters: &Value) -> Result<String, String> {
        if let Self::Go(engine) = self {
            return engine.render(template, parameters);
        }
        let mut pieces = template.split("{{");
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let known = piece
                .split_once("}}")
                .and_then(|(name, rest)| Some([parameters.get(name.trim())?.as_str()?, rest]));
            filled.extend(known.unwrap_or(["{{", piece]));
        }
        Ok(filled)
    }

    pub(super) fn fill(&self, template: &Value, parameters: &Value) -> Result<Value, String> {
        data::filled(template, &|text| self.fill_text(text, parameters))
            .map_err(|fault| gap::template_fails(&fault))
    }
}

pub(crate) fn applications(
    root: Node<'_>,
    document: Span,
    surroundings: &Surroundings<'_>,
) -> Generated {
    let spec = root.get("spec");
    let dialect = Dialect::of(spec);
    let generators = Generators {
        dialect: &dialect,
        document,
        surroundings,
    };
    let mut generated = Generated::default();
    for generator in spec.get("generators").items() {
        let mut template = spec.get("template").to_json();
        // A generator's own template overrides the set's.
        for own in generator
            .entries()
            .filter_map(|kind| kind.get("template").present())
        {
            data::merge(&mut template, &without_blanks(own.to_json()));
        }
        let rows = generators
            .rows(&generator.to_json(), generator)
            .unwrap_or_else(|reason| {
                generated.gaps.push(reason);
                Vec::new()
            });
        for row in rows {
            match application(
                &template,
                spec.get("templatePatch").str(),
                &dialect,
                &row.values,
            ) {
                Ok(text) => generated.texts.push(Filled {
                    text,
                    template: Layer {
                        document,
                        node: spec.get("template").span(),
                    },
                    parameters: row.given,
                }),
                Err(reason) => generated.gaps.push(reason),
            }
        }
    }
    if generated.texts.is_empty() && generated.gaps.is_empty() {
        generated.gaps.push(gap::GENERATES_NOTHING.to_owned());
    }
    generated
}

/// The repositories that its template names.
pub(crate) fn repositories(sources: &Sources, generator: &Generator) -> Vec<String> {
    let read = |root: Node<'_>| {
        let urls = super::sources(root.at("spec.template.spec"))
            .into_iter()
            .filter_map(|source| source.get("repoURL").str());
        urls.map(location::repository_of).collect()
    };
    if generator.kind == GeneratorKind::ApplicationSet {
        generator.place.with_node(sources, read).unwrap_or_default()
    } else {
        Vec::new()
    }
}

/// Each path of the template up to what is filled in, and its destination.
pub(crate) fn path_patterns(root: Node<'_>) -> (Vec<String>, Destination) {
    let spec = root.at("spec.template.spec");
    let pattern = |path: Text| {
        path.split("{{")
            .next()
            .unwrap_or_default()
            .trim_start_matches("./")
            .to_owned()
    };
    let paths = super::sources(spec)
        .into_iter()
        .filter_map(|source| source.get("path").text());
    (paths.map(pattern).collect(), super::destination(spec))
}

fn application(
    template: &Value,
    patch: Option<&str>,
    dialect: &Dialect,
    parameters: &Value,
) -> Result<String, String> {
    let mut application = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"});
    data::merge(&mut application, &dialect.fill(template, parameters)?);
    if let Some(patch) = patch {
        let patch = dialect
            .fill_text(patch, parameters)
            .and_then(|text| emit::from_text(&text));
        let patch = patch.map_err(|fault| gap::template_fails(&fault))?;
        if patch.is_object() {
            data::merge(&mut application, &patch);
        }
    }
    Ok(emit::to_text(&application))
}

/// The CRD makes a generator's template state fields that it does not mean to set.
fn without_blanks(value: Value) -> Value {
    match value {
        Value::Object(entries) => entries
            .into_iter()
            .filter(|(_, child)| !child.is_null() && child != "")
            .map(|(key, child)| (key, without_blanks(child)))
            .collect(),
        other => other,
    }
}
