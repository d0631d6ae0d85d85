//! `podlint.yaml` as it is written. The JSON Schema comes from these types.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Value, json};
use serde_saphyr::Spanned;

use super::mutations::MutationEntry;
use crate::manifest::custom::CustomResource;
use crate::severity::Severity;

/// Settings for podlint. Paths start at this file's folder.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
#[schemars(title = "podlint config")]
pub(crate) struct ConfigFile {
    /// The inventory of the one cluster, or of whatever `clusters` does not claim.
    #[schemars(with = "Option<Paths>")]
    pub(super) nodes: Option<Spanned<Paths>>,
    /// Nothing runs on the cluster of `nodes` but what the repository deploys.
    pub(super) complete: bool,
    pub(super) clusters: BTreeMap<String, ClusterEntry>,
    /// The version of Kubernetes that the clusters run, such as "1.31".
    #[schemars(with = "Option<String>")]
    pub(super) kubernetes_version: Option<Spanned<String>>,
    /// What webhooks that are not in the repository add to pods, on every cluster.
    #[schemars(with = "Vec<MutationEntry>")]
    pub(super) mutations: Vec<Spanned<MutationEntry>>,
    /// Run helm and kustomize, as --render does. The network still needs --fetch-charts.
    pub(super) render: bool,
    /// A file of accepted findings, as for --baseline.
    #[schemars(with = "Option<String>")]
    pub(super) baseline: Option<Spanned<String>>,
    /// Patterns, as in .gitignore, for files to leave out.
    #[schemars(with = "Vec<String>")]
    pub(super) exclude: Vec<Spanned<String>>,
    /// A level for each rule that is to differ from its default.
    #[schemars(schema_with = "levels_schema")]
    pub(super) rules: BTreeMap<String, Spanned<Severity>>,
    /// Findings to accept.
    pub(super) ignore: Vec<IgnoreEntry>,
    pub(super) policy: Policy,
    /// Where custom resources keep their pods.
    #[schemars(with = "Vec<CustomResource>")]
    pub(super) custom_resources: Vec<Spanned<CustomResource>>,
    /// How --render installs the charts in the repository.
    pub(super) charts: Vec<ChartEntry>,
    /// The seconds that one run of helm or kustomize may take.
    pub(super) render_timeout: Option<NonZeroU32>,
}

impl ConfigFile {
    /// The JSON Schema. It names each rule, so that an editor completes it.
    pub(crate) fn schema(generator: SchemaGenerator, rule_ids: &[&str]) -> Value {
        let mut schema = generator.into_root_schema_for::<Self>().to_value();
        let level = json!({"$ref": "#/definitions/Severity"});
        let levels: BTreeMap<_, _> = rule_ids.iter().map(|id| (id, &level)).collect();
        schema["properties"]["rules"]["properties"] = json!(levels);
        schema["definitions"]["Ignore"]["properties"]["rule"]["enum"] = json!(rule_ids);
        schema
    }
}

/// [`ConfigFile::schema`] fills in the rules.
fn levels_schema(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<Severity>();
    json_schema!({"type": "object", "properties": {}, "additionalProperties": false})
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a path, or a list of paths")]
pub(super) enum Paths {
    One(String),
    Many(Vec<String>),
}

impl Paths {
    pub(super) fn as_slice(&self) -> &[String] {
        match self {
            Self::One(path) => std::slice::from_ref(path),
            Self::Many(paths) => paths,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Cluster")]
pub(super) struct ClusterEntry {
    /// The cluster's inventory.
    #[schemars(with = "Paths")]
    pub nodes: Spanned<Paths>,
    /// Patterns for the files that are deployed to it.
    #[schemars(with = "Option<Paths>")]
    pub paths: Option<Spanned<Paths>>,
    /// The Argo CD servers or cluster names, and the Flux kubeConfig Secrets, that mean this cluster.
    #[serde(default)]
    pub destinations: Vec<String>,
    /// For the cluster generators of ApplicationSets, where its Secret is not in the repository.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// Flux substitutions whose ConfigMap or Secret cannot be read.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub variables: BTreeMap<String, Spanned<String>>,
    /// The version of Kubernetes that it runs, such as "1.31".
    #[schemars(with = "Option<String>")]
    pub kubernetes_version: Option<Spanned<String>>,
    /// What its webhooks add to pods, besides the `mutations` at the top.
    #[serde(default)]
    #[schemars(with = "Vec<MutationEntry>")]
    pub mutations: Vec<Spanned<MutationEntry>>,
    /// Nothing else runs there.
    #[serde(default)]
    pub complete: bool,
}

/// A finding is accepted if it matches all that is stated. `*` stands for any text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Ignore")]
pub(super) struct IgnoreEntry {
    #[schemars(with = "String", extend("enum" = []))]
    pub rule: Spanned<String>,
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub cluster: Option<String>,
    /// A pattern, as in .gitignore, for the finding's file.
    pub path: Option<String>,
    /// For the reader.
    #[expect(dead_code, reason = "only people read it")]
    pub reason: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Policy {
    #[serde(default)]
    pub require_node_selector: Vec<SelectorPolicy>,
}

/// Pods in some namespaces must select their nodes.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SelectorPolicy {
    /// Patterns in which `*` stands for any text. With none, every namespace.
    #[serde(default)]
    pub namespaces: Vec<String>,
    /// The label keys to select on. With none, any will do.
    #[serde(default)]
    pub keys: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Chart")]
pub(super) struct ChartEntry {
    /// The chart's folder.
    #[schemars(with = "String")]
    pub path: Spanned<String>,
    /// Values files: later ones win.
    #[schemars(with = "Option<Paths>")]
    pub values: Option<Spanned<Paths>>,
    pub release: Option<String>,
    #[schemars(with = "Option<String>")]
    pub namespace: Option<Spanned<String>>,
}
