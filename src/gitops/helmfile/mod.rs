//! Reads a helmfile's releases. Helmfile itself is never run, since it runs commands from the repository.

pub(super) mod folder;
mod functions;
mod release;
mod state;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use state::State;
use values::{MergeStrategy, StateValues, ValuesEntry};

use super::expand::{Files, Rendering};
use super::release::Release;
use super::trace::{Made, Origin};
use super::values::Layer;
use super::{Declaration, Generator, GeneratorKind, gap};
use crate::manifest::Meta;
use crate::source::{FileId, Source, Span, paths, walk};
use crate::yaml::{Node, Text};

/// What reports call one of its releases.
pub(super) const KIND: &str = "Release";
const DEFAULT_ENVIRONMENT: &str = "default";
/// Helmfiles that name each other in a circle must end somewhere.
const MOST_NESTED: usize = 8;

/// What a helmfile installs in one environment.
#[derive(Default)]
pub(super) struct Environment {
    pub name: String,
    /// Those of the environment itself.
    pub values_files: Vec<PathBuf>,
    /// The helmfile, its bases and those that it names.
    pub helmfiles: Vec<FileId>,
    /// The other files that all of its releases rest on.
    pub inputs: Vec<PathBuf>,
    pub releases: Vec<ListedRelease>,
    /// Why it may have further releases.
    pub fault: Option<String>,
}

pub(super) struct ListedRelease {
    pub release: Release,
    /// It may name another cluster than that of its environment.
    pub kube_context: Option<String>,
    /// That is not the context of its environment or of `helmDefaults`.
    pub has_own_context: bool,
    /// Why it cannot be rendered.
    pub unchecked: Option<String>,
}

/// Reads for one environment.
struct Reader<'a> {
    files: &'a mut dyn Files,
    /// The file that deploys it.
    root: FileId,
    environment: Environment,
    /// The environments that the files declare.
    declared: Vec<String>,
    /// Those that a helmfile above gives. If there are any, a release must meet one.
    selectors: Vec<Text>,
}

/// A helmfile may be a template, so it is known by its name or its text.
pub(crate) fn of_helmfile(path: &Path, source: &Source) -> Option<Declaration> {
    let name = paths::file_name(path);
    let has = |part: &str| source.text().contains(part);
    let is_named = name.contains("helmfile") || paths::folder(path).ends_with("helmfile.d");
    let looks_like_one =
        has("\nreleases:") && has(" chart: ") && !has("\nkind:") && !name.contains("values");
    if !is_named && !looks_like_one {
        return None;
    }
    let is_key = |line: &&str| {
        ["releases:", "helmfiles:", "bases:"]
            .iter()
            .any(|key| line.starts_with(key))
    };
    let span = source.span_of(source.text().lines().find(is_key)?.trim_end());
    let meta = Meta {
        kind: Text::new("Helmfile", span),
        name: Text::new(name, span),
        namespace: None,
        extent: source.whole(),
    };
    let place = Layer {
        document: source.whole(),
        node: source.whole(),
    };
    Some(Declaration::Generator(Arc::new(Generator {
        kind: GeneratorKind::Helmfile,
        meta,
        place,
    })))
}

/// `default` is among them if it is declared, or if no other is.
pub(super) fn environments(
    files: &mut dyn Files,
    helmfile: FileId,
    root: FileId,
) -> Vec<Environment> {
    let mut read = |name: &str| {
        let mut reader = Reader {
            files,
            root,
            environment: Environment {
                name: name.to_owned(),
                ..Environment::default()
            },
            declared: Vec::new(),
            selectors: Vec::new(),
        };
        // The command line may give it values.
        let state = State {
            is_given_values: true,
            ..State::default()
        };
        reader.read(helmfile, state, 0);
        (reader.environment, reader.declared)
    };
    let (default, mut declared) = read(DEFAULT_ENVIRONMENT);
    let mut seen = FxHashSet::default();
    declared.retain(|name| seen.insert(name.clone()));
    let named = declared.iter().filter(|name| *name != DEFAULT_ENVIRONMENT);
    let mut environments: Vec<_> = named.map(|name| read(name).0).collect();
    environments.retain(|environment| !environment.helmfiles.is_empty());
    if environments.is_empty() || seen.contains(DEFAULT_ENVIRONMENT) {
        environments.insert(0, default);
    }
    environments
}

impl Reader<'_> {
    /// `state` has what the helmfile above hands down.
    fn read(&mut self, helmfile: FileId, mut state: State, depth: usize) {
        let Some(folder) = self.files.sources()[helmfile]
            .path
            .as_deref()
            .map(|path| paths::folder(path).to_owned())
        else {
            return;
        };
        state.folder = folder;
        let read_before = self.environment.helmfiles.len();
        let loaded = self.load(helmfile, &mut state, depth);
        self.declared.extend_from_slice(&state.declared);
        if !state.applies_to(&self.environment.name) {
            self.environment.helmfiles.truncate(read_before);
            return;
        }
        if let Err(reason) = loaded {
            self.environment.fault.get_or_insert(reason);
            return;
        }
        let selectors = self.selectors.clone();
        for entry in state.lists.helmfiles.clone() {
            if let Err(reason) = self.read_nested(entry, &state, depth) {
                self.environment.fault.get_or_insert(reason);
            }
            self.selectors.clone_from(&selectors);
        }
        for &entry in &state.lists.releases {
            let found = self.release(entry, &state);
            self.environment.releases.extend(found);
        }
    }

    fn read_nested(&mut self, entry: Layer, state: &State, depth: usize) -> Result<(), String> {
        let read = |node: Node<'_>| {
            (
                node.get("path").or(node).text(),
                ValuesEntry::all(node.get("values"), entry.document),
                node.get("inherits").texts(),
            )
        };
        let Some((Some(path), values, inherits)) = entry.with_node(self.files.sources(), read)
        else {
            return Ok(());
        };
        let own = |node: Node<'_>| node.get("selectors").present().map(|list| list.texts());
        if let Some(selectors) = entry.with_node(self.files.sources(), own).flatten() {
            self.selectors = selectors;
        }
        let mut overrides = StateValues::default();
        self.add_values(&values, MergeStrategy::Override, state, &mut overrides)?;
        for file in self.open_all(&state.folder, &path, false)? {
            let mut nested = state.handed_down(&inherits);
            nested.overrides = overrides.clone();
            nested.is_given_values |= !values.is_empty();
            self.read(file, nested, depth + 1);
        }
        Ok(())
    }

    /// The files that a path or a pattern names.
    fn open_all(
        &mut self,
        folder: &Path,
        written: &str,
        is_optional: bool,
    ) -> Result<Vec<FileId>, String> {
        if written.contains("::") || written.contains("://") {
            return Err(gap::REMOTE_FILE_OF_HELMFILE.to_owned());
        }
        if written.contains(functions::UNKNOWN) {
            return Err(gap::NEEDS_THE_OUTSIDE.to_owned());
        }
        let found = walk::matching(&self.files.repo().fs, folder, written);
        if found.is_empty() && !is_optional && !written.contains('*') {
            return Err(gap::unreadable_part(
                written,
                "that is not in the repository",
            ));
        }
        self.files.read(found.clone());
        Ok(found
            .iter()
            .filter_map(|path| self.files.repo().file(path))
            .collect())
    }

    fn path_of(&self, file: FileId) -> Option<PathBuf> {
        self.files.sources()[file].path.clone()
    }

    /// Keeps what a template gave, so that a finding can be traced through it.
    fn keep(&mut self, text: String, template: Layer, values: &StateValues) -> Layer {
        let name = format!(
            "<helmfile {}>",
            self.files.sources()[template.node.file].name
        );
        let place = Span {
            end: template.node.start,
            ..template.node
        };
        let origin = Origin::new(
            self.root,
            place,
            Made::Filled {
                template,
                parameters: values.layers.clone(),
            },
        );
        let files = self.files.add(vec![Rendering {
            name,
            text,
            origin,
            is_deployed: false,
        }]);
        Layer::of_file(&self.files.sources()[files[0]])
    }
}
