//! A kustomization file: what it includes, and what it changes.

use std::path::{Path, PathBuf};

use super::changes::Changes;
use super::release::{Release, Values};
use crate::manifest::references::Target;
use crate::source::{FileSystem, Span, paths};
use crate::yaml::{Node, Text};

pub(crate) const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Clone, Debug)]
pub(crate) struct Kustomization {
    pub folder: PathBuf,
    pub span: Span,
    pub is_component: bool,
    pub resources: Vec<Text>,
    pub changes: Changes,
    pub generated: Vec<Generated>,
    pub releases: Vec<Release>,
    /// What building it would download.
    pub remote: Vec<Text>,
    /// The resources and components that do not exist.
    pub missing: Vec<Text>,
}

/// A ConfigMap or Secret that a generator makes.
#[derive(Clone, Debug)]
pub(crate) struct Generated {
    pub target: Target,
    pub name: Text,
    /// Each key with the file that it is read from.
    pub files: Vec<(String, PathBuf)>,
}

impl Kustomization {
    pub(super) fn read(
        fs: &FileSystem,
        folder: &Path,
        root: Node<'_>,
        document: Span,
    ) -> Option<Self> {
        // A Flux Kustomization may stand in a file of this name.
        if !root.exists() || root.get("spec").exists() {
            return None;
        }
        let lists = [
            "resources",
            "bases",
            "transformers",
            "generators",
            "validators",
        ]
        .into_iter();
        let entries = lists
            .flat_map(|field| root.get(field).texts())
            .filter(|entry| !entry.is_empty());
        let (inline, resources): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.contains('\n'));
        let changes = Changes::read(root);
        let elsewhere = resources
            .iter()
            .chain(&changes.components)
            .filter(|path| !fs.exists(&paths::join(folder, path.as_str())));
        let (mut remote, missing): (Vec<_>, Vec<_>) =
            elsewhere.cloned().partition(|path| is_address(path));
        if remote.is_empty() {
            let in_settings = inline.iter().find_map(|settings| {
                Some(Text::new(
                    settings
                        .split_whitespace()
                        .find(|word| word.contains("://"))?,
                    settings.span,
                ))
            });
            remote.extend(first_url(root).or(in_settings));
        }
        let generated = |(field, target)| {
            root.get(field)
                .items()
                .map(move |entry| Generated::read(folder, target, entry))
        };
        let generators = [
            ("configMapGenerator", Target::ConfigMap),
            ("secretGenerator", Target::Secret),
        ];
        let charts = root.get("helmCharts").items();
        Some(Self {
            folder: folder.to_owned(),
            span: root.get("resources").or(root).place(),
            is_component: root.get("kind").is("Component"),
            generated: generators.into_iter().flat_map(generated).collect(),
            releases: charts
                .map(|entry| Release::kustomize(folder, root, entry, document))
                .collect(),
            resources,
            changes,
            remote,
            missing,
        })
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        paths::join(&self.folder, relative)
    }

    /// Its components and resources, in the order in which their values win.
    pub(super) fn included(&self) -> impl DoubleEndedIterator<Item = PathBuf> {
        self.changes
            .components
            .iter()
            .rev()
            .chain(&self.resources)
            .map(|path| self.path(path))
    }

    /// The files that may hold Helm values: those of its charts, and the YAML that its generators read.
    pub(super) fn data(&self) -> impl Iterator<Item = &PathBuf> {
        let files = self.generated.iter().flat_map(|generated| &generated.files);
        let yaml = files.filter(|(key, _)| {
            key.ends_with(".yaml") || key.ends_with(".yml") || key.contains("values")
        });
        let values = self.releases.iter().flat_map(|release| &release.values);
        let of_charts = values.filter_map(|values| {
            if let Values::File(path) = values {
                Some(path)
            } else {
                None
            }
        });
        yaml.map(|(_, path)| path).chain(of_charts)
    }

    /// The files and folders that it names.
    pub(super) fn references(&self) -> impl Iterator<Item = PathBuf> {
        let patches = self
            .changes
            .patch_files
            .iter()
            .map(|(file, _)| self.path(file));
        self.included().chain(patches).chain(self.data().cloned())
    }
}

/// Such as `github.com/org/repo//base?ref=v1` or `git@host:org/repo`.
fn is_address(path: &str) -> bool {
    let host = path.split('/').next().unwrap_or_default();
    path.contains("://")
        || host.contains([':', '@'])
        || (path.contains('/') && host.trim_matches('.').contains('.'))
}

/// Kustomize downloads any file that is named by a URL.
pub(super) fn first_url(node: Node<'_>) -> Option<Text> {
    const NOT_PATHS: [&str; 9] = [
        "repo",
        "literals",
        "valuesInline",
        "commonAnnotations",
        "annotations",
        "metadata",
        "patch",
        "images",
        "pairs",
    ];
    // A generator's file may be written `key=path`.
    let is_url = |text: &Text| {
        let is_http = |path: &str| path.starts_with("http:") || path.starts_with("https:");
        !text.contains('\n') && text.to_lowercase().splitn(2, '=').any(is_http)
    };
    node.text().filter(is_url).or_else(|| {
        node.children()
            .filter(|child| !NOT_PATHS.contains(&child.name()))
            .find_map(first_url)
    })
}

impl Generated {
    fn read(folder: &Path, target: Target, entry: Node<'_>) -> Self {
        let file = |written: &str| {
            let (key, path) = written
                .split_once('=')
                .unwrap_or((paths::file_name(Path::new(written)), written));
            (key.to_owned(), paths::join(folder, path))
        };
        Self {
            target,
            name: entry.get("name").text_or_empty(),
            files: entry
                .get("files")
                .items()
                .filter_map(Node::str)
                .map(file)
                .collect(),
        }
    }
}
