//! What is declared of nodes that are made to suit a pod: by Karpenter, or by Fargate.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::manifest::labels::Requirement;
use crate::manifest::quantity::Quantity;
use crate::source::Span;

/// Whose instance types and labels Karpenter offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Provider {
    Aws,
    EksAuto,
    Azure,
    /// One whose types podlint does not know.
    Other,
}

/// What Karpenter may choose from.
#[derive(Clone, Debug)]
pub(crate) struct Offering {
    pub provider: Provider,
    pub requirements: Vec<Requirement>,
    pub min_values: Vec<MinValues>,
    /// A later one overrides an earlier one.
    pub overlays: Vec<Overlay>,
    /// The line that does most to choose the types.
    pub choice: Span,
    /// A limit that rules out some of them.
    pub limit: Option<Span>,
    /// Why Karpenter can launch no node at all.
    pub obstacle: Option<(Span, &'static str)>,
}

/// Karpenter launches a node only while it has a choice of so many values of the label.
#[derive(Clone, Debug)]
pub(crate) struct MinValues {
    pub key: String,
    pub least: usize,
    pub span: Span,
}

/// Resources that a NodeOverlay gives to the types that meet its requirements.
#[derive(Clone, Debug)]
pub(crate) struct Overlay {
    pub requirements: Vec<Requirement>,
    pub capacity: BTreeMap<String, (Quantity, Span)>,
}

/// Which pods a Fargate profile takes. Each string may have the wildcards `*` and `?`.
#[derive(Clone, Debug)]
pub(crate) struct FargateSelector {
    pub namespace: String,
    pub labels: BTreeMap<String, String>,
}
