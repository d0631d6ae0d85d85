//! A kustomization file: what it includes, and what it changes.

pub(super) mod changes;
pub(super) mod fields;
pub(crate) mod remote;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use changes::Changes;
use serde_json::Value;

use super::charts::{ChartSource, Remote};
use super::release::{File, Release, Values};
use super::{gap, release};
use crate::manifest::Meta;
use crate::manifest::references::Target;
use crate::source::{FileKind, FileSystem, NOT_REGULAR, Span, paths};
use crate::yaml::{Node, Text};

pub(crate) const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Debug)]
pub(crate) struct Kustomization {
    pub folder: PathBuf,
    pub span: Span,
    pub is_component: bool,
    /// Its components and resources, in the order in which their values win.
    pub included: Vec<Included>,
    pub changes: Changes,
    pub generated: Vec<GeneratedStore>,
    pub releases: Vec<Arc<Release>>,
    /// A file other than a resource that building it would download.
    pub download: Option<Text>,
    /// All of it, as data.
    pub fields: Value,
}

#[derive(Clone, Debug)]
pub(crate) struct Included {
    pub written: Text,
    pub found: Found,
}

#[derive(Clone, Debug)]
pub(crate) enum Found {
    /// With the links to folders followed, as kustomize follows them.
    At(PathBuf),
    Remote,
    /// With the reason.
    Nothing(String),
}

/// A ConfigMap or Secret that a generator makes.
#[derive(Clone, Debug)]
pub(crate) struct GeneratedStore {
    pub target: Target,
    pub name: Text,
    /// Each key with the file that it is read from.
    pub files: Vec<(String, PathBuf)>,
    pub literals: Vec<(String, Text)>,
    pub env_files: Vec<PathBuf>,
}

impl Included {
    pub(super) fn new(fs: &FileSystem, folder: &Path, written: Text) -> Self {
        let path = paths::join(folder, written.as_str());
        let found = match fs.kind(&path) {
            Ok(FileKind::Special) => Found::Nothing(gap::unreadable(NOT_REGULAR)),
            Ok(_) => Found::At(fs.absolute(&path)),
            Err(_) if remote::is_address(&written) => Found::Remote,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Found::Nothing(gap::MISSING.to_owned())
            }
            Err(error) => Found::Nothing(gap::unreadable(&error.to_string())),
        };
        Self { written, found }
    }

    pub(super) fn path(&self) -> Option<&PathBuf> {
        match &self.found {
            Found::At(path) => Some(path),
            _ => None,
        }
    }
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
        let included = changes.components.iter().rev().cloned().chain(resources);
        let url_in = |settings: &Text| {
            Some(Text::new(
                settings
                    .split_whitespace()
                    .find(|word| word.contains("://"))?,
                settings.span,
            ))
        };
        let generated = |(field, target)| {
            root.get(field)
                .items()
                .map(move |entry| GeneratedStore::read(folder, target, entry))
        };
        let generators = [
            ("configMapGenerator", Target::ConfigMap),
            ("secretGenerator", Target::Secret),
        ];
        Some(Self {
            folder: folder.to_owned(),
            span: root.get("resources").or(root).place(),
            is_component: root.get("kind").is("Component"),
            included: included
                .map(|written| Included::new(fs, folder, written))
                .collect(),
            generated: generators.into_iter().flat_map(generated).collect(),
            releases: root
                .get("helmCharts")
                .items()
                .map(|entry| Arc::new(release(folder, root, entry, document)))
                .collect(),
            download: first_url(root).or_else(|| inline.iter().find_map(url_in)),
            fields: root.to_json(),
            changes,
        })
    }

    /// The files that may hold Helm values or Flux variables.
    pub(super) fn data(&self) -> impl Iterator<Item = PathBuf> {
        let files = self.generated.iter().flat_map(|generated| &generated.files);
        let yaml = files.filter(|(key, _)| {
            key.ends_with(".yaml") || key.ends_with(".yml") || key.contains("values")
        });
        let env_files = self
            .generated
            .iter()
            .flat_map(|generated| &generated.env_files);
        let of_charts = self
            .releases
            .iter()
            .flat_map(|release| release.files())
            .map(|file| paths::join(&self.folder, file.path.as_str()));
        yaml.map(|(_, path)| path)
            .chain(env_files)
            .cloned()
            .chain(of_charts)
    }

    /// Every path that one of its fields names.
    pub(super) fn named_paths(&self) -> impl Iterator<Item = PathBuf> {
        let written = fields::paths(&self.fields).into_iter();
        written.map(|path| paths::join(&self.folder, path))
    }

    /// The files and folders in which a finding may lie.
    pub(super) fn references(&self) -> impl Iterator<Item = PathBuf> {
        let patches = self
            .changes
            .patch_files
            .iter()
            .map(|(file, _)| paths::join(&self.folder, file.as_str()));
        self.included
            .iter()
            .filter_map(Included::path)
            .cloned()
            .chain(patches)
            .chain(self.data())
    }
}

/// Kustomize downloads any file that is named by a URL. Resources are looked at elsewhere.
pub(super) fn first_url(node: Node<'_>) -> Option<Text> {
    const NOT_FILES: [&str; 12] = [
        "resources",
        "bases",
        "components",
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
    let is_url = |text: &Text| !text.contains('\n') && text.splitn(2, '=').any(remote::is_http);
    node.text().filter(is_url).or_else(|| {
        node.children()
            .filter(|child| !NOT_FILES.contains(&child.name()))
            .find_map(first_url)
    })
}

impl GeneratedStore {
    fn read(folder: &Path, target: Target, entry: Node<'_>) -> Self {
        let file = |written: &str| {
            let (key, path) = written
                .split_once('=')
                .unwrap_or((paths::file_name(Path::new(written)), written));
            (key.to_owned(), paths::join(folder, path))
        };
        let literal = |written: Node<'_>| {
            let (key, value) = written.str()?.split_once('=')?;
            Some((
                key.to_owned(),
                Text::new(value.trim_matches(['"', '\'']), written.span()),
            ))
        };
        let env_files = entry
            .get("envs")
            .items()
            .chain([entry.get("env")])
            .filter_map(Node::str);
        Self {
            target,
            name: entry.get("name").text_or_empty(),
            files: entry
                .get("files")
                .items()
                .filter_map(Node::str)
                .map(file)
                .collect(),
            literals: entry.get("literals").items().filter_map(literal).collect(),
            env_files: env_files.map(|path| paths::join(folder, path)).collect(),
        }
    }
}

/// An entry of `helmCharts`.
fn release(folder: &Path, root: Node<'_>, entry: Node<'_>, document: Span) -> Release {
    let remote = Remote::new(entry.get("repo"), entry.get("name"), entry.get("version"));
    let name = entry
        .get("name")
        .text()
        .unwrap_or(Text::new("", entry.place()));
    let mut home = paths::join(
        folder,
        root.at("helmGlobals.chartHome").str().unwrap_or("charts"),
    );
    if !remote.url.is_empty() && !remote.version.is_empty() {
        home = paths::join(&home, format!("{name}-{}", remote.version));
    }
    let file = |path: Text| Values::File(File::in_folder(folder, path));
    let own_file = entry.get("valuesFile").text().map(file);
    let own = Values::inline(entry.get("valuesInline"), document);
    let base = match entry.get("valuesMerge").str() {
        Some("merge") => [own, own_file],
        Some("replace") if own.is_some() => [own, None],
        _ => [own_file, own],
    };
    let values = base
        .into_iter()
        .flatten()
        .chain(
            entry
                .get("additionalValuesFiles")
                .texts()
                .into_iter()
                .map(file),
        )
        .collect();
    let release = entry
        .get("releaseName")
        .str()
        .map_or_else(|| release::name_for(&name), str::to_owned);
    let chart = ChartSource::Kustomize {
        folder: paths::join(&home, name.as_str()),
        remote,
    };
    let meta = Meta {
        kind: Text::new("Chart", name.span),
        name,
        namespace: None,
        extent: entry.span(),
    };
    Release {
        namespace: entry.get("namespace").text(),
        values,
        ..Release::new(meta, release, chart)
    }
}
