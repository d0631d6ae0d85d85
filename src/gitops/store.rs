//! What a ConfigMap or a Secret holds, as far as the repository shows it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Repo;
use super::template::data;
use super::values::Layer;
use crate::manifest::Meta;
use crate::source::{Sources, Span};
use crate::yaml::{Node, Text};

/// For each kind that makes a Secret, the mappings that show its keys.
const HIDDEN_KEYS: [(&str, &[&str]); 2] = [
    (
        "SealedSecret",
        &["spec.encryptedData", "spec.template.data"],
    ),
    ("ExternalSecret", &["spec.target.template.data"]),
];

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Store {
    /// Nothing for a value that is encrypted, or kept elsewhere.
    pub entries: BTreeMap<String, Option<StoredValue>>,
    /// It may have further keys.
    pub is_open: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum StoredValue {
    /// With the document that holds it.
    Written(Text, Span),
    /// The text differs from what stands at its place.
    Decoded(Text),
    /// A generator reads it from here.
    File(PathBuf),
}

impl Store {
    /// One that exists, and of which nothing is known.
    pub(super) fn hidden() -> Self {
        Self {
            is_open: true,
            ..Self::default()
        }
    }

    pub(super) fn overridden_by(mut self, other: Self) -> Self {
        self.entries.extend(other.entries);
        Self {
            is_open: self.is_open || other.is_open,
            ..self
        }
    }

    /// `meta` is that of the object, or of its generator in a kustomization.
    pub(super) fn read(repo: &Repo, sources: &Sources, meta: &Meta) -> Self {
        let Some(kustomization) = repo.kustomization_in(meta.extent.file) else {
            let layer = Layer::around(sources, meta.extent);
            return layer
                .with_node(sources, |root| Self::of_object(root, layer.document))
                .unwrap_or_else(Self::hidden);
        };
        let Some(generated) = kustomization
            .generated
            .iter()
            .find(|made| made.name.span == meta.name.span)
        else {
            return Self::hidden();
        };
        let files = generated
            .files
            .iter()
            .map(|(key, path)| (key.clone(), Some(StoredValue::File(path.clone()))));
        let literals = generated
            .literals
            .iter()
            .map(|(key, text)| (key.clone(), Some(StoredValue::Decoded(text.clone()))));
        Self {
            entries: files.chain(literals).collect(),
            is_open: !generated.env_files.is_empty(),
        }
    }

    fn of_object(root: Node<'_>, document: Span) -> Self {
        let kind = root.get("kind");
        let mut store = Self::default();
        if kind.is("ConfigMap") || kind.is("Secret") {
            store.add(root.get("data"), kind.is("Secret"), document);
            store.add(root.get("stringData"), false, document);
            return store;
        }
        let lists = HIDDEN_KEYS
            .iter()
            .filter(|(own, _)| kind.is(own))
            .flat_map(|(_, lists)| *lists);
        let keys = lists
            .flat_map(|list| root.at(list).entries())
            .map(Node::name);
        let fetched = root
            .at("spec.data")
            .items()
            .filter_map(|entry| entry.get("secretKey").str());
        store.entries = keys
            .chain(fetched)
            .map(|key| (key.to_owned(), None))
            .collect();
        // A template replaces the keys that are fetched.
        let fetches_any =
            root.at("spec.dataFrom").exists() && !root.at("spec.target.template.data").exists();
        store.is_open = store.entries.is_empty()
            || fetches_any
            || root.at("spec.target.template.mergePolicy").is("Merge");
        store
    }

    fn add(&mut self, mapping: Node<'_>, is_encoded: bool, document: Span) {
        for entry in mapping.entries() {
            let text = entry.text_or_empty();
            let value = if is_encoded {
                data::from_base64(&text)
                    .map(|decoded| StoredValue::Decoded(Text::new(decoded, text.span)))
            } else {
                Some(StoredValue::Written(text, document))
            };
            let is_encrypted = |value: &StoredValue| {
                value.text().is_some_and(|text| {
                    text.starts_with("ENC[") || text.contains("\"data\": \"ENC[")
                })
            };
            self.entries.insert(
                entry.name().to_owned(),
                value.filter(|value| !is_encrypted(value)),
            );
        }
    }
}

/// Wherever they are written.
impl PartialEq for StoredValue {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(own), Self::File(other)) => own == other,
            _ => self.text() == other.text(),
        }
    }
}

impl StoredValue {
    pub(super) fn text(&self) -> Option<&Text> {
        match self {
            Self::Written(text, _) | Self::Decoded(text) => Some(text),
            Self::File(_) => None,
        }
    }
}
