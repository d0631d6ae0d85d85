//! Flux's Kustomizations and HelmReleases.

mod artifact;
pub(super) mod folder;
pub(super) mod operator;
pub(super) mod sources;
pub(crate) mod substitute;

use serde_json::{Map, Value, json};

use super::charts::ChartSource;
use super::location::{Destination, Reference, SourceRef};
use super::release::{PostRenderers, Release, Stored, Syntax, Values};
use super::sync;
use super::sync::{Sync, Tool};
use super::template::data;
use crate::gitops::kustomize::changes::Changes;
use crate::manifest::Head;
use crate::source::Span;
use crate::yaml::{Node, Text, emit};

/// Helm allows no longer name for a release.
const LONGEST_RELEASE_NAME: usize = 53;

/// The variables of a Kustomization.
#[derive(Debug, Default)]
pub(crate) struct PostBuild {
    /// These beat all of the sources.
    pub variables: Vec<(String, Text)>,
    /// Later ones override earlier ones.
    pub sources: Vec<VariableSource>,
    /// It substitutes even if no variable is defined.
    pub always: bool,
}

#[derive(Debug)]
pub(crate) struct VariableSource {
    pub object: Reference,
    pub is_optional: bool,
}

impl PostBuild {
    pub(super) fn is_used(&self) -> bool {
        self.always || !self.variables.is_empty() || !self.sources.is_empty()
    }
}

pub(super) fn kustomization(head: Head<'_>, document: Span) -> Sync {
    let spec = head.root.get("spec");
    let post_build = spec.get("postBuild");
    let source = |entry: Node<'_>| VariableSource {
        object: Reference::read(entry),
        is_optional: entry.get("optional").is_true(),
    };
    let post_build = PostBuild {
        variables: post_build
            .get("substitute")
            .entries()
            .map(|entry| (entry.name().to_owned(), entry.text_or_empty()))
            .collect(),
        sources: post_build
            .get("substituteFrom")
            .items()
            .map(source)
            .collect(),
        always: post_build.get("substituteStrategy").is("Always"),
    };
    let mut edits = sync::kustomize_fields(
        spec,
        &[
            "namePrefix",
            "nameSuffix",
            "patches",
            "patchesStrategicMerge",
            "patchesJson6902",
            "images",
        ],
    );
    edits.extend(
        spec.get("targetNamespace")
            .text()
            .map(|namespace| ("namespace".to_owned(), namespace.as_str().into())),
    );
    edits.extend(common_metadata(spec));
    Sync {
        meta: head.meta(),
        document,
        source: SourceRef::Flux(Reference::read(spec.get("sourceRef"))),
        path: spec
            .get("path")
            .text()
            .unwrap_or(Text::new(".", head.root.get("kind").place())),
        destination: destination(spec),
        changes: Changes::read(spec),
        edits: with_patches_as_text(edits),
        ignores_missing_components: spec.get("ignoreMissingComponents").is_true(),
        default_namespace: None,
        tool: Tool::Flux(post_build),
    }
}

pub(super) fn helm_release(head: Head<'_>, document: Span) -> Release {
    let meta = head.meta();
    let spec = head.root.get("spec");
    let namespace = spec.get("targetNamespace").text();
    let name = match (spec.get("releaseName").str(), &namespace) {
        (Some(name), _) => name.to_owned(),
        (None, Some(namespace)) => format!("{namespace}-{}", meta.name),
        (None, None) => meta.name.to_string(),
    };
    let (chart, defaults) = match spec.get("chartRef").present() {
        Some(reference) => (
            ChartSource::Reference(Reference::read(reference)),
            Vec::new(),
        ),
        None => sources::chart(spec.at("chart.spec")),
    };
    let step = |entry: Node<'_>| {
        let fields = [
            "patches",
            "patchesStrategicMerge",
            "patchesJson6902",
            "images",
        ];
        with_patches_as_text(sync::kustomize_fields(entry.get("kustomize"), &fields))
    };
    let mut steps: Vec<_> = spec.get("postRenderers").items().map(step).collect();
    steps.push(common_metadata(spec));
    steps.retain(|fields| !fields.is_empty());
    let stored = spec.get("valuesFrom").items().map(stored);
    Release {
        namespace,
        destination: destination(spec),
        defaults,
        values: stored
            .chain(Values::inline(spec.get("values"), document))
            .collect(),
        post_renderers: Some(PostRenderers { document, steps }),
        ..Release::new(meta, shortened(name), chart)
    }
}

fn destination(spec: Node<'_>) -> Destination {
    spec.at("kubeConfig.secretRef.name")
        .or(spec.at("kubeConfig.configMapRef.name"))
        .text()
}

fn stored(entry: Node<'_>) -> Values {
    let syntax = if entry.get("literal").is_true() {
        Syntax::String
    } else {
        Syntax::Typed
    };
    Values::Stored(Stored {
        object: Reference::read(entry),
        key: entry
            .get("valuesKey")
            .str()
            .unwrap_or("values.yaml")
            .to_owned(),
        target: entry.get("targetPath").text().map(|path| (path, syntax)),
        is_optional: entry.get("optional").is_true(),
    })
}

fn shortened(name: String) -> String {
    match name.get(..40) {
        Some(start) if name.len() > LONGEST_RELEASE_NAME => {
            format!("{start}-{}", &data::sha256(name.as_bytes())[..12])
        }
        _ => name,
    }
}

/// It reaches each object's own metadata, and no pod template or selector.
fn common_metadata(spec: Node<'_>) -> Map<String, Value> {
    let transformer = |(field, kind): (&str, &str)| {
        let pairs = spec.get("commonMetadata").get(field).present()?.to_json();
        let places = json!([{"path": format!("metadata/{field}"), "create": true}]);
        Some(
            json!({"apiVersion": "builtin", "kind": kind, "metadata": {"name": field}, field: pairs, "fieldSpecs": places}),
        )
    };
    let kinds = [
        ("labels", "LabelTransformer"),
        ("annotations", "AnnotationsTransformer"),
    ];
    let transformers: Vec<_> = kinds
        .into_iter()
        .filter_map(transformer)
        .map(|settings| emit::to_text(&settings))
        .collect();
    let mut fields = Map::new();
    if !transformers.is_empty() {
        fields.insert("transformers".to_owned(), transformers.into());
    }
    fields
}

/// Flux's older fields hold patches as data, where kustomize wants text.
fn with_patches_as_text(mut fields: Map<String, Value>) -> Map<String, Value> {
    let as_text = |patch: &mut Value| {
        if patch.is_object() || patch.is_array() {
            *patch = emit::to_text(patch).into();
        }
    };
    if let Some(Value::Array(patches)) = fields.get_mut("patchesStrategicMerge") {
        patches.iter_mut().for_each(as_text);
    }
    if let Some(Value::Array(entries)) = fields.get_mut("patchesJson6902") {
        entries
            .iter_mut()
            .filter_map(|entry| entry.get_mut("patch"))
            .for_each(as_text);
    }
    fields
}
