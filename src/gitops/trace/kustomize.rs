//! Finds a rendered value in the manifests, patches and kustomizations that it was built from.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Built;
use super::helm::best_in_values;
use super::wanted::{Step, Wanted};
use crate::gitops::kustomize::changes::{PATCH_FIELDS, Patched};
use crate::gitops::template::data;
use crate::gitops::units::Role;
use crate::gitops::values::Layer;
use crate::manifest::Head;
use crate::source::{FileId, Source, Sources, Span, filled_lines, split};
use crate::yaml::{Node, Tree};

/// The documents that a build read. Of two, the one with the lower rank wins.
#[derive(Default)]
pub(super) struct Inputs {
    /// Manifests, and the patches that name their object, by kind and name.
    named: FxHashMap<(String, String), Vec<Named>>,
    /// Whatever may change objects of any name.
    general: Vec<(usize, Span, General)>,
    data: Vec<FileId>,
}

struct Named {
    rank: usize,
    document: Span,
    name: Span,
    namespace: Option<String>,
    is_patch: bool,
}

enum General {
    Patch(Patched),
    /// A kustomization, a Flux Kustomization or an Application.
    Changes,
}

/// An object's name in its base and in the result. Between them, each layer may add a prefix and a suffix.
struct Names<'a> {
    first: &'a str,
    last: &'a str,
}

impl Names<'_> {
    fn includes(&self, name: &str) -> bool {
        name.contains(self.first) && self.last.contains(name)
    }
}

impl Inputs {
    pub(super) fn new(built: &Built, sources: &Sources) -> Self {
        let mut inputs = Self {
            data: built.data.clone(),
            ..Self::default()
        };
        let documents = |file| {
            split::documents(&sources[file])
                .into_iter()
                .map(|document| document.span)
        };
        inputs.general.extend(
            built
                .declaration
                .map(|document| (0, document, General::Changes)),
        );
        let mut seen = FxHashSet::default();
        for (rank, member) in (1..).zip(&built.members) {
            for document in documents(member.file) {
                match (&member.target, member.role) {
                    (Some(target), _) => {
                        inputs
                            .general
                            .push((rank, document, General::Patch((**target).clone())))
                    }
                    _ if !seen.insert(document) => {}
                    (None, Role::Kustomization) => {
                        inputs.general.push((rank, document, General::Changes))
                    }
                    (None, role) => inputs.add_named(rank, document, role == Role::Patch, sources),
                }
            }
        }
        inputs
    }

    fn add_named(&mut self, rank: usize, document: Span, is_patch: bool, sources: &Sources) {
        let Ok(tree) = Tree::parse(&sources[document.file], document) else {
            return;
        };
        for meta in Head::of(tree.root())
            .into_iter()
            .flat_map(Head::flatten)
            .map(Head::meta)
        {
            let namespace = meta.namespace.map(|namespace| namespace.to_string());
            let named = Named {
                rank,
                document,
                name: meta.name.span,
                namespace,
                is_patch,
            };
            self.named
                .entry((meta.kind.to_string(), meta.name.to_string()))
                .or_default()
                .push(named);
        }
    }

    /// The documents for the object's kind whose name is a part of its name, the longest names first.
    fn namesakes<'s, 'w>(
        &'s self,
        wanted: &'w Wanted,
    ) -> impl Iterator<Item = (&'w str, &'s Named)> {
        let name = wanted.name.as_str();
        // No name is longer than this, and the parts of a longer text would be many.
        let longest = if self.named.is_empty() {
            0
        } else {
            name.len().min(253)
        };
        let parts = (1..=longest).rev().flat_map(move |length| {
            (0..=longest - length).filter_map(move |at| name.get(at..at + length))
        });
        parts.flat_map(|part| {
            self.named
                .get(&(wanted.kind.clone(), part.to_owned()))
                .into_iter()
                .flatten()
                .map(move |named| (part, named))
        })
    }

    pub(super) fn find(&self, wanted: &Wanted, sources: &Sources) -> Option<Span> {
        let first = self
            .namesakes(wanted)
            .find(|(_, named)| !named.is_patch)
            .map_or(wanted.name.as_str(), |(name, _)| name);
        let names = Names {
            first,
            last: &wanted.name,
        };
        let long_enough = self
            .namesakes(wanted)
            .take_while(|(name, _)| name.len() >= first.len());
        let mut own: Vec<_> = long_enough
            .filter(|(name, _)| names.includes(name))
            .map(|(_, named)| named)
            .collect();
        if own
            .iter()
            .any(|named| !named.is_patch && named.namespace == wanted.namespace)
        {
            own.retain(|named| {
                named.namespace == wanted.namespace || (named.is_patch && named.namespace.is_none())
            });
        }
        // A patch repeats a name only to say what it patches.
        if wanted.is_name() {
            return own
                .iter()
                .find(|named| !named.is_patch)
                .map(|named| named.name);
        }
        let parse = |document: Span| Tree::parse(&sources[document.file], document).ok();
        let in_named = own.iter().filter_map(|named| {
            let tree = parse(named.document)?;
            let mut heads = Head::of(tree.root())?.flatten().into_iter();
            let head = heads.find(|head| head.root.span().contains(named.name))?;
            Some((named.rank, wanted.at_its_path(head.root, Vec::new())?))
        });
        let in_general = self.general.iter().find_map(|(rank, document, general)| {
            let span = match general {
                General::Patch(target)
                    if !target.is_for(&wanted.kind, |name| names.includes(name)) =>
                {
                    None
                }
                General::Patch(_) => in_patch(wanted, parse(*document)?.root()),
                General::Changes => in_changes(wanted, &names, parse(*document)?.root()),
            };
            Some((*rank, span?))
        });
        let found = in_named
            .chain(in_general)
            .min_by_key(|&(rank, _)| rank)
            .map(|(_, span)| span);
        found.or_else(|| self.in_generated(wanted, sources))
    }

    /// The file that a generator put into a ConfigMap or Secret.
    fn in_generated(&self, wanted: &Wanted, sources: &Sources) -> Option<Span> {
        let files = self.data.iter().rev().map(|&file| &sources[file]);
        if wanted.is_embedded {
            return best_in_values(
                wanted,
                &files.map(Layer::of_file).collect::<Vec<_>>(),
                sources,
            );
        }
        let value = wanted.value.as_deref()?;
        let key = *wanted.keys().last()?;
        let in_file = |file: &Source| {
            if file.text() == value {
                return Some(Layer::of_file(file).node);
            }
            let line = filled_lines(file.text()).find(|line| sets(line, key, value))?;
            Some(file.span_of(line.trim()))
        };
        files.rev().find_map(in_file)
    }
}

/// Whether a generator's literal, or a line of its env file, gives the key this value. A Secret's is encoded.
fn sets(entry: &str, key: &str, value: &str) -> bool {
    let own = entry
        .trim()
        .strip_prefix(key)
        .and_then(|rest| rest.strip_prefix('='))
        .map(|own| own.trim_matches(['"', '\'']));
    own.is_some_and(|own| own == value || data::from_base64(value).as_deref() == Some(own))
}

fn in_changes(wanted: &Wanted, names: &Names<'_>, root: Node<'_>) -> Option<Span> {
    let generators = ["configMapGenerator", "secretGenerator"]
        .into_iter()
        .flat_map(|field| root.get(field).items());
    let mut literals = generators.flat_map(|generator| generator.get("literals").items());
    if let (["data", key], Some(value)) = (&wanted.keys()[..], &wanted.value)
        && let Some(literal) =
            literals.find(|literal| literal.str().is_some_and(|entry| sets(entry, key, value)))
    {
        return Some(literal.span());
    }
    let spec = root.get("spec");
    // The last post-renderer has the last word.
    let post_renderers: Vec<_> = spec.get("postRenderers").items().collect();
    let holders = spec
        .get("sources")
        .items()
        .chain([spec.get("source")])
        .chain(post_renderers.into_iter().rev());
    let sources = holders.map(|holder| holder.get("kustomize"));
    [root, spec].into_iter().chain(sources).find_map(|changes| {
        let is_for_it =
            |patched: Patched| patched.is_for(&wanted.kind, |name| names.includes(name));
        let setting = match wanted.keys()[..] {
            ["spec", "replicas"] => {
                let mut entries = changes.get("replicas").items();
                entries
                    .find(|entry| is_for_it(Patched::by_target(*entry, entry.span())))
                    .map(|entry| entry.get("count"))
            }
            ["metadata", "namespace"] => {
                Some(changes.get("targetNamespace").or(changes.get("namespace")))
            }
            _ => None,
        };
        let in_entry = |entry: Node<'_>| {
            let tree = entry.get("patch").or(entry).embedded()?;
            let patched = match entry.get("target").present() {
                Some(target) => Patched::by_target(target, entry.span()),
                None => Patched::by_example(Head::of(tree.root())?, entry.span()),
            };
            if !is_for_it(patched) {
                return None;
            }
            in_patch(wanted, tree.root())
        };
        let entries = PATCH_FIELDS
            .into_iter()
            .flat_map(|field| changes.get(field).items());
        let setting = setting.filter(|node| node.exists() && wanted.is_value(node.str()));
        setting
            .map(Node::place)
            .or_else(|| entries.filter_map(in_entry).last())
    })
}

/// A strategic merge patch, or the operations of a JSON patch.
fn in_patch(wanted: &Wanted, patch: Node<'_>) -> Option<Span> {
    let step = |part: &str| match part == "-" || part.parse::<usize>().is_ok() {
        true => Step::Item(None),
        false => Step::Key(part.replace("~1", "/").replace("~0", "~")),
    };
    let in_operation = |operation: Node<'_>| {
        let start = operation
            .get("path")
            .str()?
            .split('/')
            .skip(1)
            .map(step)
            .collect();
        wanted.at_its_path(operation.get("value").present()?, start)
    };
    patch
        .items()
        .filter_map(in_operation)
        .last()
        .or_else(|| wanted.at_its_path(patch, Vec::new()))
}
