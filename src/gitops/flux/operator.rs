//! The Flux Operator's FluxInstance and ResourceSet.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde_json::{Map, Value};

use super::PostBuild;
use super::sources::{Content, FluxSource};
use crate::gitops::kustomize::changes::Changes;
use crate::gitops::location::{Reference, Revision, SourceRef, string};
use crate::gitops::sync::{Sync, Tool};
use crate::gitops::template::Engine;
use crate::gitops::template::generated::{Filled, Generated, Given};
use crate::gitops::values::Layer;
use crate::gitops::{Declaration, gap};
use crate::manifest::{Head, Meta};
use crate::source::Span;
use crate::yaml::{Node, Text, emit};

const SWITCH: &str = "fluxcd.controlplane.io/reconcile";

/// The source and the Kustomization that a FluxInstance makes of its `sync`.
pub(crate) fn sync_of_instance(head: Head<'_>, document: Span) -> Vec<Declaration> {
    let spec = head.root.at("spec.sync");
    let (Some(url), Some(path)) = (spec.get("url").str(), spec.get("path").text()) else {
        return Vec::new();
    };
    let own = head.meta();
    let name = spec
        .get("name")
        .text()
        .or(own.namespace.clone())
        .map_or("flux-system".to_owned(), |name| name.to_string());
    let kind = spec.get("kind").str().unwrap_or("GitRepository");
    let meta = |kind: &str| Meta {
        kind: Text::new(kind, own.kind.span),
        name: Text::new(name.as_str(), own.name.span),
        ..own.clone()
    };
    let revision = Revision::guessed(url, &string(spec.get("ref")));
    let source = FluxSource {
        meta: meta(kind),
        content: Content::Git(revision),
        ignored: String::new(),
    };
    let sync = Sync {
        meta: meta("Kustomization"),
        document,
        source: SourceRef::Flux(Reference {
            kind: kind.to_owned(),
            name: name.clone(),
            namespace: None,
        }),
        path,
        destination: None,
        changes: Changes::default(),
        edits: Map::new(),
        ignores_missing_components: false,
        default_namespace: None,
        tool: Tool::Flux(PostBuild::default()),
    };
    vec![
        Declaration::Source(Arc::new(source)),
        Declaration::Sync(Arc::new(sync)),
    ]
}

/// The objects of a ResourceSet, for each of its inputs.
pub(crate) fn resources(root: Node<'_>, document: Span) -> Generated {
    let spec = root.get("spec");
    let mut generated = Generated::default();
    if spec.get("inputsFrom").items().next().is_some() {
        generated.gaps.push(gap::ASKS_A_SERVICE.to_owned());
    }
    let mut inputs: Vec<_> = spec.get("inputs").items().collect();
    if inputs.is_empty() && generated.gaps.is_empty() {
        inputs.push(spec.absent());
    }
    let mut templates: Vec<_> = spec
        .get("resources")
        .items()
        .map(|resource| (template_of(resource), resource.span()))
        .collect();
    templates.extend(
        spec.get("resourcesTemplate")
            .text()
            .map(|text| (text.to_string(), text.span)),
    );
    if templates.is_empty() {
        generated.gaps.push(gap::NO_RESOURCES.to_owned());
    }
    // Of two objects with one name, the operator keeps the first.
    let mut seen = FxHashSet::default();
    for input in inputs {
        let values = input.to_json();
        let engine = Engine::new()
            .between("<<", ">>")
            .strict()
            .with("inputs", move |_| Ok(values.clone()));
        for (template, place) in &templates {
            match engine.render(template, &Value::Null).map(without_disabled) {
                Ok(text) if text.is_empty() => {}
                Ok(text) if !seen.insert(text.clone()) => {}
                Ok(text) => {
                    let parameters = input.present().map(|input| {
                        Given::Node(Layer {
                            document,
                            node: input.span(),
                        })
                    });
                    generated.texts.push(Filled {
                        text,
                        template: Layer {
                            document,
                            node: *place,
                        },
                        parameters: Vec::from_iter(parameters),
                    });
                }
                Err(fault) => generated.gaps.push(gap::template_fails(&fault)),
            }
        }
    }
    generated
}

/// An annotation leaves an object out, which is how a template makes it depend on an input.
fn without_disabled(text: String) -> String {
    if !text.contains(SWITCH) {
        return text;
    }
    let is_disabled = |document: &str| {
        emit::from_text(document)
            .is_ok_and(|object| object["metadata"]["annotations"][SWITCH] == "disabled")
    };
    let kept: Vec<_> = text
        .split("\n---")
        .filter(|document| !is_disabled(document))
        .collect();
    kept.join("\n---")
}

/// The operator prints the object, which takes the quotes off `"<< inputs.replicas >>"`.
fn template_of(resource: Node<'_>) -> String {
    let unquoted = |line: &str| {
        let (start, value) = line.split_at(line.find(": \"").or(line.find("- \""))? + 2);
        let value: String = serde_json::from_str(value).ok()?;
        (value.contains("<<") && !value.contains(": ")).then(|| format!("{start}{value}"))
    };
    let text = emit::to_text(&resource.to_json());
    text.lines()
        .map(|line| unquoted(line).unwrap_or(line.to_owned()) + "\n")
        .collect()
}
