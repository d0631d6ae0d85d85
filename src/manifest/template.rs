//! OpenShift Templates: their objects, and what the defaults of their parameters make of those.
//!
//! It follows pkg/template/templateprocessing/template.go of openshift/library-go.

use rustc_hash::FxHashMap;

use super::assumed::{Assumed, ParameterUse};
use super::custom::CustomResources;
use super::{Body, Head};
use crate::yaml::draft::Draft;
use crate::yaml::{Kind, Node, Tree};

/// No label, quantity or name is longer, and a longer default could be copied many times.
const LONGEST_DEFAULT: usize = 4096;

/// The parameters that have a default, by name.
#[derive(Default)]
pub(crate) struct Parameters<'a>(FxHashMap<&'a str, Parameter<'a>>);

struct Parameter<'a> {
    value: Node<'a>,
    /// The default read as JSON, as `${{NAME}}` takes it.
    parsed: Option<Tree<'a>>,
}

/// Nothing, if it is no Template.
pub(crate) fn objects(head: Head<'_>) -> Option<Vec<Head<'_>>> {
    let objects = head.root.get("objects").items().filter_map(Head::of);
    (head.kind == "Template" && matches!(head.group, "template.openshift.io" | ""))
        .then(|| objects.flat_map(Head::flatten).collect())
}

/// Whether one of a Template's objects has pods, and no `apiVersion` or no `kind`.
pub(crate) fn has_headless_workload(template: Head<'_>) -> bool {
    let mut objects = template.root.get("objects").items();
    objects.any(|object| Head::of(object).is_none() && super::workload::has_workload_shape(object))
}

impl<'a> Parameters<'a> {
    pub(crate) fn read(template: Head<'a>) -> Self {
        let with_default = |item: Node<'a>| {
            let value = item.get("value");
            if !(1..=LONGEST_DEFAULT).contains(&value.str()?.len()) {
                return None;
            }
            let parsed = value.embedded();
            Some((item.get("name").str()?, Parameter { value, parsed }))
        };
        let items = template.root.get("parameters").items();
        Self(items.filter_map(with_default).collect())
    }

    /// Gives each workload among an object's `bodies` the form that it has with the defaults.
    pub(crate) fn assume(&self, head: Head<'_>, bodies: &mut [Body], custom: &CustomResources) {
        let is_workload = |body: &Body| matches!(body, Body::Workload(_));
        if self.0.is_empty() || !bodies.iter().any(is_workload) {
            return;
        }
        let mut uses = Vec::new();
        let draft = self.fill(head.root, &mut uses);
        if uses.is_empty() {
            return;
        }
        let tree = draft.into_tree(head.root.source());
        let filled = Head::of(tree.root()).map(|filled| filled.bodies(custom));
        for body in filled.unwrap_or_default() {
            let Body::Workload(likely) = body else {
                continue;
            };
            let written = bodies.iter_mut().find_map(|body| match body {
                Body::Workload(written) if written.part == likely.part => Some(written),
                _ => None,
            });
            if let Some(written) = written {
                let mut assumed = Assumed::new(head, *likely, Assumed::PARAMETERS);
                assumed.parameters.clone_from(&uses);
                written.assumed = Some(assumed);
            }
        }
    }

    fn fill<'s>(&'s self, node: Node<'s>, uses: &mut Vec<ParameterUse>) -> Draft<'s> {
        let written = Draft::Written(node);
        if let Some(mut entries) = written.entries() {
            // Other objects keep their names as they are written, so references to them must too.
            let is_reference = |key: &str| {
                matches!(
                    key,
                    "name" | "claimName" | "secretName" | "serviceAccountName" | "serviceAccount"
                )
            };
            for (entry, value) in entries.iter_mut().zip(node.entries()) {
                if !is_reference(entry.key) {
                    entry.value = self.fill(value, uses);
                }
            }
            return Draft::Mapping(entries, node.span());
        }
        match node.str() {
            Some(text) if text.contains("${") => self.fill_text(node, text, uses),
            None if node.kind() == Kind::Sequence => {
                let items = node.items().map(|item| self.fill(item, uses));
                Draft::List(items.collect(), node.span())
            }
            _ => written,
        }
    }

    fn fill_text<'s>(
        &'s self,
        node: Node<'s>,
        text: &str,
        uses: &mut Vec<ParameterUse>,
    ) -> Draft<'s> {
        let mut take = |name: &str| {
            let parameter = self.0.get(name)?;
            uses.push(ParameterUse {
                name: name.to_owned(),
                used: node.span(),
                default: parameter.value.place(),
            });
            Some(parameter)
        };
        let whole = text
            .strip_prefix("${{")
            .and_then(|rest| rest.strip_suffix("}}"));
        if let Some(parameter) = whole.and_then(&mut take) {
            let parsed = parameter.parsed.as_ref().map(Tree::root);
            let parsed = parsed.unwrap_or(parameter.value);
            return match parsed.str() {
                Some(text) if parsed.kind() == Kind::String => {
                    Draft::String(text.to_owned(), node.span())
                }
                Some(text) => Draft::Plain(text.to_owned(), node.span()),
                None => Draft::Written(parsed),
            };
        }
        let mut pieces = text.split("${");
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            if filled.len() <= LONGEST_DEFAULT
                && let Some((name, rest)) = piece.split_once('}')
                && let Some(parameter) = take(name)
            {
                filled.extend([parameter.value.str().unwrap_or_default(), rest]);
            } else {
                filled.extend(["${", piece]);
            }
        }
        Draft::String(filled, node.span())
    }
}
