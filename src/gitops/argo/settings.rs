//! What Argo CD's own Secrets and ConfigMaps say: the clusters that it knows, and how it runs kustomize.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::gitops::Declaration;
use crate::gitops::template::data;
use crate::gitops::values::Layer;
use crate::manifest::Head;
use crate::source::Span;
use crate::yaml::{Node, is_placeholder};

pub(crate) const LOCAL_NAME: &str = "in-cluster";
pub(crate) const LOCAL_SERVER: &str = "https://kubernetes.default.svc";
const SECRET_TYPE: &str = "argocd.argoproj.io/secret-type";

#[derive(Clone, Debug)]
pub(crate) struct RegisteredCluster {
    pub name: String,
    pub server: String,
    /// Its `labels` and `annotations`.
    pub metadata: Value,
    /// Nothing for one that only the config states.
    pub place: Option<Layer>,
}

/// Whether a destination means the cluster that Argo CD runs on.
pub(crate) fn is_local(destination: &str) -> bool {
    let rest = destination
        .trim_end_matches('/')
        .trim_end_matches(":443")
        .strip_prefix(LOCAL_SERVER);
    destination == LOCAL_NAME || matches!(rest, Some("" | ".cluster.local"))
}

pub(crate) fn read(head: Head<'_>, document: Span) -> Option<Declaration> {
    let root = head.root;
    let secret = match head.kind {
        "ConfigMap" => return lifts_restrictions(root.get("data").get("kustomize.buildOptions")),
        "ArgoCD" => return lifts_restrictions(root.at("spec.kustomizeBuildOptions")),
        "ExternalSecret" => root.at("spec.target.template"),
        "SealedSecret" => root.at("spec.template"),
        _ => root,
    };
    if !secret.at("metadata.labels").get(SECRET_TYPE).is("cluster") {
        return None;
    }
    let field = |key: &str| {
        let stored = secret
            .get("stringData")
            .get(key)
            .or(secret.get("data").get(key));
        let text = stored.str()?;
        let is_encoded = head.kind == "Secret" && !secret.get("stringData").get(key).exists();
        let text = if is_encoded {
            data::from_base64(text)?
        } else {
            text.to_owned()
        };
        (!is_placeholder(&text)).then(|| text.trim().to_owned())
    };
    // A Secret that hides its data is usually named for its cluster.
    let name = field("name").unwrap_or(head.meta().name.to_string());
    let part = |name| {
        secret
            .get("metadata")
            .get(name)
            .present()
            .map_or(json!({}), Node::to_json)
    };
    Some(Declaration::Cluster(Arc::new(RegisteredCluster {
        server: field("server").unwrap_or(name.clone()),
        name,
        metadata: json!({"labels": part("labels"), "annotations": part("annotations")}),
        place: Some(Layer {
            document,
            node: root.span(),
        }),
    })))
}

fn lifts_restrictions(options: Node<'_>) -> Option<Declaration> {
    options
        .str()?
        .contains("LoadRestrictionsNone")
        .then_some(Declaration::NoLoadRestrictions)
}

/// The same setting wherever a file has it, such as in the values of Argo CD's own chart.
pub(crate) fn text_lifts_restrictions(text: &str) -> bool {
    let lines = || {
        text.lines()
            .filter(|line| !line.trim_start().starts_with('#'))
    };
    text.contains("LoadRestrictionsNone")
        && lines().any(|line| line.contains("kustomize.buildOptions"))
        && lines().any(|line| line.contains("LoadRestrictionsNone"))
}

impl RegisteredCluster {
    /// As a cluster's entry in the config describes it.
    pub(crate) fn configured(name: &str, server: &str, labels: &BTreeMap<String, String>) -> Self {
        let mut metadata = json!({"labels": labels, "annotations": {}});
        metadata["labels"][SECRET_TYPE] = "cluster".into();
        Self {
            name: name.to_owned(),
            server: server.to_owned(),
            metadata,
            place: None,
        }
    }
}
