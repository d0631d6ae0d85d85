//! Finds the pods in custom resources, from a table that the config can extend.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::Head;
use super::lifetime::Lifetime;
use super::pod::{Container, Number, Pod};
use super::storage::Claim;
use super::workload::{Form, Workload};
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

/// A row of the built-in table. Its paths start where `replicas` does, and `a|b` takes the first that exists.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
struct Layout {
    group: String,
    kinds: Vec<String>,
    path: String,
    replicas: Option<String>,
    /// The number that the operator holds `replicas` to.
    most_replicas: Option<String>,
    /// The resources of the container that the operator makes.
    resources: Option<String>,
    /// Pod fields that stand somewhere other than under `path`.
    fields: BTreeMap<String, String>,
    /// From the top: where placement fields come from if the pod has none.
    inherits: Option<String>,
    /// The values that a path must have for the row to apply. `*` is any, and the empty string none.
    when: BTreeMap<String, Vec<String>>,
    /// Fields, here or under `inherits`, that let something else override the pod.
    overridden_by: Option<String>,
    /// Fields that mark an item of the list as one that may run the others, and hand its placement down to them.
    callers: Option<String>,
    /// The operator's own containers. One of these names among the pod's `containers` is merged into it.
    own_containers: Vec<String>,
    /// Fields that show that something else, such as a runtime or a caller, supplies tolerations if the pod has none.
    tolerated_by: Option<String>,
    /// The pod is made from the template and nothing else.
    whole: bool,
    fragment: bool,
    per_node: bool,
    transient: bool,
}

const PLACEMENT: [&str; 3] = ["nodeSelector", "affinity", "tolerations"];

static BUILT_IN: LazyLock<Vec<Layout>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("custom_resources.json")).expect("a test reads this table")
});

#[derive(Debug, Default)]
pub(crate) struct CustomResources(Vec<Layout>);

impl CustomResources {
    pub(crate) fn new(configured: impl Iterator<Item = CustomResource>) -> Self {
        let layout = |entry: CustomResource| Layout {
            group: entry.group,
            kinds: vec![entry.kind],
            path: entry.path,
            replicas: entry.replicas,
            ..Layout::default()
        };
        Self(configured.map(layout).collect())
    }

    /// The config's rows for a kind take the place of the built-in ones.
    fn layouts(&self, head: Head<'_>) -> Vec<&Layout> {
        let applies = |layout: &&Layout| {
            layout.group == head.group && layout.kinds.iter().any(|kind| kind == head.kind)
        };
        let configured: Vec<_> = self.0.iter().filter(applies).collect();
        if configured.is_empty() {
            BUILT_IN.iter().filter(applies).collect()
        } else {
            configured
        }
    }

    /// Whether a table says that the kind runs pods.
    pub(crate) fn describes(&self, head: Head<'_>) -> bool {
        !self.layouts(head).is_empty()
    }

    pub(super) fn workloads(&self, head: Head<'_>) -> Vec<Workload> {
        self.layouts(head)
            .into_iter()
            .flat_map(|layout| layout.workloads(head.root))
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
            .map(move |layout| (layout.path.as_str(), head.root.at(&layout.path)))
    }
}

fn first<'a>(anchor: Node<'a>, paths: &str) -> Node<'a> {
    paths
        .split('|')
        .map(|path| anchor.at(path))
        .fold(anchor.absent(), Node::or)
}

impl Layout {
    fn workloads(&self, root: Node<'_>) -> Vec<Workload> {
        let mut steps: Vec<_> = self.path.split("[]").collect();
        let rest = steps.pop().unwrap_or_default();
        let mut anchors = vec![(String::new(), root)];
        for step in steps {
            let mut below = Vec::new();
            for (part, anchor) in anchors {
                below.extend(
                    anchor
                        .at(step)
                        .items()
                        .enumerate()
                        .map(|(index, item)| (format!("{part}{step}[{index}]"), item)),
                );
            }
            anchors = below;
        }
        let is_caller = |item: Node<'_>| {
            self.callers
                .as_ref()
                .is_some_and(|paths| first(item, paths).exists())
        };
        let is_handed_down = |field: &&str| {
            anchors
                .iter()
                .any(|&(_, item)| is_caller(item) && item.get(field).exists())
        };
        let handed_down: Vec<_> = PLACEMENT.into_iter().filter(is_handed_down).collect();
        let workload = |(part, anchor): (String, Node<'_>)| {
            let workload = self.workload(root, anchor, rest, part + rest)?;
            let is_open = handed_down.iter().any(|field| !anchor.get(field).exists());
            Some(Workload {
                form: if is_open {
                    Form::Fragment
                } else {
                    workload.form
                },
                ..workload
            })
        };
        anchors.into_iter().filter_map(workload).collect()
    }

    fn applies(&self, anchor: Node<'_>) -> bool {
        self.when.iter().all(|(paths, values)| {
            let node = first(anchor, paths);
            values.iter().any(|value| {
                if value.is_empty() {
                    !node.exists()
                } else {
                    node.is(value) || (value == "*" && node.exists())
                }
            })
        })
    }

    fn workload(
        &self,
        root: Node<'_>,
        anchor: Node<'_>,
        rest: &str,
        part: String,
    ) -> Option<Workload> {
        let block = anchor.at(rest);
        let resources = self
            .resources
            .as_ref()
            .and_then(|paths| first(anchor, paths).present());
        if !self.applies(anchor) || !(block.exists() || resources.is_some()) {
            return None;
        }
        let is_template = block.get("spec").exists();
        let spec = if is_template {
            block.get("spec")
        } else {
            block
        };
        let inherited = self
            .inherits
            .as_ref()
            .map_or(root.absent(), |path| root.at(path));
        let field = |name: &str| match name {
            _ if self.fields.contains_key(name) => first(anchor, &self.fields[name]),
            "resources" | "containers" | "initContainers" if resources.is_some() => root.absent(),
            _ if PLACEMENT.contains(&name) => spec.get(name).or(inherited.get(name)),
            _ => spec.get(name),
        };
        let mut pod = Pod::read(block.get("metadata"), field);
        pod.placeholder = pod.placeholder.or(resources.and_then(Node::placeholder));
        pod.containers.extend(resources.map(Container::sized_by));
        pod.labels_open |= !self.whole;
        let is_tolerated = self
            .tolerated_by
            .as_ref()
            .is_some_and(|paths| first(anchor, paths).exists());
        pod.tolerations_open |= is_tolerated && pod.tolerations.is_empty();
        let number = |path: &Option<String>| Number::read(first(anchor, path.as_ref()?));
        let is_fewer =
            |most: &Number, stated: Number| most.value.is_some() && most.value < stated.value;
        let held = |stated| {
            number(&self.most_replicas)
                .filter(|most| is_fewer(most, stated))
                .unwrap_or(stated)
        };
        let is_overridden =
            |paths: &String| first(anchor, paths).or(first(inherited, paths)).exists();
        let resizes = |container: Node<'_>| {
            container.get("resources").exists()
                && self
                    .own_containers
                    .iter()
                    .any(|own| container.get("name").is(own))
        };
        let form = match self.whole {
            _ if spec.get("containers").items().any(resizes) => Form::Fragment,
            _ if self.fragment || self.overridden_by.as_ref().is_some_and(is_overridden) => {
                Form::Fragment
            }
            true if pod.containers.is_empty() => Form::Fragment,
            true => Form::Whole,
            false => Form::Custom,
        };
        let claims = anchor
            .at("spec.volumeClaimTemplates")
            .or(anchor.get("volumeClaimTemplates"));
        Some(Workload {
            validation: if self.whole {
                super::validation::of_template(block, claims)
            } else {
                Default::default()
            },
            pod,
            form,
            part: if self.whole { String::new() } else { part },
            per_node: self.per_node,
            lifetime: if self.transient {
                Lifetime::Recurring
            } else {
                Lifetime::Lasting
            },
            replicas: number(&self.replicas).map(held),
            claim_templates: claims.items().map(Claim::read).collect(),
            ..Workload::default()
        })
    }
}
