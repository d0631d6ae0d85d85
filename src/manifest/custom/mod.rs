//! Finds the pods in custom resources, from a table that the config can extend.

mod count;
mod layout;
mod path;
mod pod;
mod requests;
mod table;

use layout::Layout;
use serde::Deserialize;

use super::Head;
use super::workload::Workload;
use crate::fit::Fit;
use crate::source::Span;
use crate::yaml::Node;

/// Where one kind of custom resource keeps a pod. Paths are keys joined by dots.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct CustomResource {
    /// The API group, without a version.
    group: String,
    kind: String,
    /// The path to a pod spec or pod template. `[]` after a key stands for each item of that list.
    path: String,
    /// The path to the number of pods: from the list item if `path` has one, else from the top.
    replicas: Option<String>,
}

impl CustomResource {
    /// A mistake here would match nothing, in silence.
    pub(crate) fn check(&self) -> Result<(), String> {
        if let Some((group, _)) = self.group.split_once('/') {
            return Err(format!("`group` takes no version: write `{group}`"));
        }
        let is_odd = |path: &&String| {
            path.replace("[]", "")
                .contains(['[', ']', '*', '$', '/', '{', ' '])
        };
        match std::iter::once(&self.path)
            .chain(&self.replicas)
            .find(is_odd)
        {
            Some(path) => Err(format!(
                "`{path}` is no path: write keys joined by dots, as in `spec.groups[].template`"
            )),
            None => Ok(()),
        }
    }
}

/// What findings need to know of pods that an operator makes.
#[derive(Debug, Default)]
pub(crate) struct Operated {
    /// A sentence on them, for the help of findings.
    pub about: Option<String>,
    /// The part of the object that describes them.
    pub place: Option<Span>,
    /// The field that holds their number, if one does.
    pub count_field: Option<String>,
    /// An autoscaler that targets the object scales its other pods.
    pub is_unscaled: bool,
    /// Their scheduler is installed with the operator.
    pub brings_scheduler: bool,
}

/// The config's rows, each with its API group.
#[derive(Debug, Default)]
pub(crate) struct CustomResources(Vec<(String, Layout)>);

impl CustomResources {
    pub(crate) fn new(configured: impl Iterator<Item = CustomResource>) -> Self {
        let row = |entry: CustomResource| {
            let layout = Layout {
                kinds: vec![entry.kind],
                path: Some(entry.path),
                replicas: entry.replicas,
                ..Layout::default()
            };
            (entry.group, layout)
        };
        Self(configured.map(row).collect())
    }

    /// The config's rows for a kind take the place of the built-in ones.
    fn layouts(&self, head: Head<'_>) -> Vec<&Layout> {
        let has_kind = |layout: &&Layout| layout.kinds.iter().any(|kind| kind == head.kind);
        let configured: Vec<_> = self
            .0
            .iter()
            .filter(|(group, _)| group == head.group)
            .map(|(_, layout)| layout)
            .filter(has_kind)
            .collect();
        if configured.is_empty() {
            table::of_group(head.group).filter(has_kind).collect()
        } else {
            configured
        }
    }

    /// Whether a table says that the object runs pods.
    pub(crate) fn describes(&self, head: Head<'_>) -> bool {
        let scope = path::Scope::top(head.root);
        let runs_pods = |layout: &&Layout| layout.may_run_none.holds(scope) != Fit::Yes;
        self.layouts(head).iter().any(runs_pods)
    }

    pub(super) fn workloads(&self, head: Head<'_>) -> Vec<Workload> {
        self.layouts(head)
            .into_iter()
            .flat_map(|layout| layout.workloads(head))
            .collect()
    }

    /// The plain pod templates in an object, with their paths.
    pub(crate) fn templates<'a>(
        &'a self,
        head: Head<'a>,
    ) -> impl Iterator<Item = (&'a str, Node<'a>)> {
        self.layouts(head)
            .into_iter()
            .filter(|layout| layout.whole)
            .filter_map(|layout| layout.path.as_deref())
            .map(move |path| (path, head.root.at(path)))
    }
}
