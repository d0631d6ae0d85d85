//! What a kustomization, a Flux Kustomization or an Application does to the objects below it.

use crate::manifest::{Head, Meta};
use crate::source::Span;
use crate::yaml::{Node, Text};

pub(crate) const PATCH_FIELDS: [&str; 3] = ["patches", "patchesStrategicMerge", "patchesJson6902"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Changes {
    pub namespace: Option<Text>,
    pub components: Vec<Text>,
    /// Each with its `target`. Without one, the objects in the file say what they patch.
    pub patch_files: Vec<(Text, Option<Patched>)>,
    pub patched: Vec<Patched>,
    pub relabels: bool,
    pub renames: bool,
}

/// The objects that a patch may change. What is not stated, or is a pattern, matches all.
#[derive(Clone, Debug)]
pub(crate) struct Patched {
    kind: Option<String>,
    name: Option<String>,
    pub span: Span,
}

impl Patched {
    pub(crate) fn anything(span: Span) -> Self {
        Self {
            kind: None,
            name: None,
            span,
        }
    }

    pub(crate) fn by_target(target: Node<'_>, span: Span) -> Self {
        let literal = |field: &str| {
            target.get(field).text().filter(|text| {
                text.chars()
                    .all(|next| next.is_alphanumeric() || next == '-')
            })
        };
        Self {
            kind: literal("kind").map(|kind| kind.to_string()),
            name: literal("name").map(|name| name.to_string()),
            span,
        }
    }

    pub(crate) fn by_example(head: Head<'_>, span: Span) -> Self {
        Self {
            kind: Some(head.kind.to_owned()),
            ..Self::by_target(head.root.get("metadata"), span)
        }
    }

    /// With a prefix or suffix in between, the patch may use the longer name.
    pub(crate) fn matches(&self, meta: &Meta, is_renamed: bool) -> bool {
        let is_named = |name: &str| {
            meta.name == name
                || (is_renamed && name.contains(meta.name.as_str()))
                || meta.name.known().is_none()
        };
        self.is_for(&meta.kind, is_named)
    }

    pub(crate) fn names_kind(&self, kind: &str) -> bool {
        self.kind.as_deref() == Some(kind)
    }

    pub(crate) fn is_for(&self, kind: &str, is_named: impl Fn(&str) -> bool) -> bool {
        self.kind.as_ref().is_none_or(|own| own == kind)
            && self.name.as_deref().is_none_or(is_named)
    }
}

impl Changes {
    pub(crate) fn read(node: Node<'_>) -> Self {
        let has = |field: &str| {
            node.get(field).text().is_some() || node.get(field).children().next().is_some()
        };
        let mut changes = Self {
            namespace: node.get("targetNamespace").or(node.get("namespace")).text(),
            components: node.get("components").texts(),
            relabels: has("commonLabels") || has("labels"),
            renames: has("namePrefix") || has("nameSuffix"),
            ..Self::default()
        };
        for patch in PATCH_FIELDS
            .into_iter()
            .flat_map(|field| node.get(field).items())
        {
            changes.add_patch(patch);
        }
        let lists = node.get("labels").items().map(|entry| entry.get("pairs"));
        let labels = lists
            .chain([node.get("commonLabels"), node.at("commonMetadata.labels")])
            .flat_map(Node::entries);
        for level in labels.filter(|label| label.name().starts_with("pod-security.kubernetes.io/"))
        {
            changes.patched.push(Patched {
                kind: Some("Namespace".to_owned()),
                name: None,
                span: level.place(),
            });
        }
        changes.patched.extend(
            node.get("replicas")
                .items()
                .map(|entry| Patched::by_target(entry, entry.place())),
        );
        for replacement in node.get("replacements").items() {
            let span = replacement.place();
            let targets = replacement.get("targets").items();
            changes
                .patched
                .extend(targets.map(|target| Patched::by_target(target.get("select"), span)));
            changes.patched.extend(
                replacement
                    .get("path")
                    .exists()
                    .then(|| Patched::anything(span)),
            );
        }
        changes.patched.extend(
            node.get("transformers")
                .items()
                .map(|entry| Patched::anything(entry.place())),
        );
        changes
    }

    /// An entry is a path, a patch in a string, a mapping with either, or (in Flux) the patch itself.
    fn add_patch(&mut self, entry: Node<'_>) {
        let span = entry.get("path").or(entry).place();
        let target = entry
            .get("target")
            .present()
            .map(|target| Patched::by_target(target, span));
        let is_text = entry
            .str()
            .is_some_and(|text| text.contains('\n') || text.starts_with('{'));
        let inline = if is_text { entry } else { entry.get("patch") };
        if !is_text && let Some(file) = entry.get("path").or(entry).text() {
            self.patch_files.push((file, target.clone()));
        }
        if target.is_some() {
            self.patched.extend(target);
        } else if let Some(text) = inline.str() {
            let tree = if text.contains("\n---") {
                None
            } else {
                inline.embedded()
            };
            let head = tree.as_ref().and_then(|tree| Head::of(tree.root()));
            self.patched
                .push(head.map_or(Patched::anything(span), |head| {
                    Patched::by_example(head, span)
                }));
        } else {
            self.patched
                .extend(Head::of(entry).map(|head| Patched::by_example(head, span)));
        }
    }
}
