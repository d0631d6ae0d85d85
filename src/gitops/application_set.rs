//! The Applications that an Argo CD ApplicationSet generates from lists and from the repository's folders.

use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::charts::ChartSource;
use super::release::{Release, Values};
use super::{Declaration, sync};
use crate::manifest::{Head, Meta};
use crate::source::{FileSystem, Span, paths};
use crate::yaml::{Node, Text};

/// A matrix multiplies, so a small one can be vast.
const MOST_APPLICATIONS: usize = 10_000;

#[derive(Clone, Debug)]
pub(crate) struct ApplicationSet {
    generators: Vec<Generator>,
    templates: Vec<Declaration>,
    /// The template's name, if it has one.
    name: Option<Text>,
    /// Something in the template that podlint does not fill in may change a chart's values.
    has_open_values: bool,
}

/// The names and values that fill in the template for one Application.
#[derive(Clone, Debug, Default)]
struct Parameters(Vec<(String, String)>);

#[derive(Clone, Debug)]
enum Generator {
    List(Vec<Parameters>),
    /// Patterns, each with whether it excludes.
    Folders(Vec<(String, bool)>),
    Matrix(Vec<Generator>),
    /// One that asks a cluster or a forge. Its parameters stay placeholders.
    Other,
}

impl ApplicationSet {
    pub(super) fn read(head: Head<'_>, document: Span) -> Self {
        let spec = head.root.get("spec");
        let template = head.root.at("spec.template.spec");
        let mut sources = template
            .get("sources")
            .items()
            .chain([template.get("source")]);
        let is_open = |source: Node<'_>| {
            ["helm.values", "helm.valuesObject", "helm.parameters"]
                .iter()
                .any(|path| source.at(path).placeholder().is_some())
        };
        Self {
            generators: spec
                .get("generators")
                .items()
                .map(Generator::read)
                .collect(),
            templates: sync::application(head.meta(), template, document),
            name: spec.at("template.metadata.name").text(),
            has_open_values: spec.get("templatePatch").exists() || sources.any(is_open),
        }
    }

    /// `tops` are the folders that may be the top of the repository, likeliest first.
    pub(super) fn applications(&self, fs: &FileSystem, tops: &[&Path]) -> Vec<Declaration> {
        let mut all: Vec<_> = self
            .generators
            .iter()
            .flat_map(|generator| generator.parameters(fs, tops))
            .collect();
        if self.generators.is_empty() {
            all.push(Parameters::default());
        }
        let each = |parameters| {
            self.templates
                .iter()
                .filter_map(move |template| self.filled(template, parameters))
        };
        all.iter().flat_map(each).collect()
    }

    fn filled(&self, template: &Declaration, parameters: &Parameters) -> Option<Declaration> {
        let name = self
            .name
            .as_ref()
            .map(|name| parameters.fill(name))
            .filter(|name| !name.contains("{{"));
        let rename = |meta: &mut Meta| {
            meta.name = Text::new(name.as_deref().unwrap_or(&meta.name), meta.name.span);
        };
        let fill_release = |release: &mut Release| {
            let has_default_name = release.meta.name == release.name.as_str();
            rename(&mut release.meta);
            release.name = if has_default_name {
                release.meta.name.to_string()
            } else {
                parameters.fill(&release.name)
            };
            release.is_post_processed |= self.has_open_values;
            parameters.fill_release(release);
        };
        match template {
            Declaration::Release(release) => {
                let mut release = release.clone();
                fill_release(&mut release);
                Some(Declaration::Release(release))
            }
            Declaration::Sync(sync) => {
                let mut sync = sync.clone();
                rename(&mut sync.meta);
                let texts = [
                    &mut sync.path,
                    &mut sync.default_namespace,
                    &mut sync.changes.namespace,
                ];
                texts
                    .into_iter()
                    .flatten()
                    .for_each(|text| parameters.fill_text(text));
                for value in sync.overlay.values_mut() {
                    *value = value
                        .as_str()
                        .map_or(value.clone(), |text| parameters.fill(text).into());
                }
                sync.release.iter_mut().for_each(fill_release);
                Some(Declaration::Sync(sync))
            }
            _ => None,
        }
    }
}

impl Generator {
    fn read(node: Node<'_>) -> Self {
        let element = |element: Node<'_>| {
            let entries = element
                .entries()
                .filter_map(|entry| Some((entry.name().to_owned(), entry.str()?.to_owned())));
            Parameters(entries.collect())
        };
        let pattern = |entry: Node<'_>| {
            Some((
                entry.get("path").str()?.to_owned(),
                entry.get("exclude").is_true(),
            ))
        };
        if let Some(elements) = node.at("list.elements").present() {
            Self::List(elements.items().map(element).collect())
        } else if let Some(folders) = node.at("git.directories").present() {
            Self::Folders(folders.items().filter_map(pattern).collect())
        } else if let Some(factors) = node.at("matrix.generators").present() {
            Self::Matrix(factors.items().map(Self::read).collect())
        } else {
            Self::Other
        }
    }

    /// Never none: the template as it stands then counts as unchecked.
    fn parameters(&self, fs: &FileSystem, tops: &[&Path]) -> Vec<Parameters> {
        let found = match self {
            Self::List(elements) => elements.clone(),
            Self::Folders(patterns) => tops
                .iter()
                .map(|top| folders(fs, top, patterns))
                .find(|found| !found.is_empty())
                .unwrap_or_default(),
            Self::Matrix(factors) => {
                factors
                    .iter()
                    .fold(vec![Parameters::default()], |product, factor| {
                        let rows = factor.parameters(fs, tops);
                        let pairs = product.iter().flat_map(|left| {
                            rows.iter().map(|right| [&left.0[..], &right.0].concat())
                        });
                        pairs.take(MOST_APPLICATIONS).map(Parameters).collect()
                    })
            }
            Self::Other => Vec::new(),
        };
        if found.is_empty() {
            vec![Parameters::default()]
        } else {
            found
        }
    }
}

fn folders(fs: &FileSystem, top: &Path, patterns: &[(String, bool)]) -> Vec<Parameters> {
    let matching = |excludes: bool| {
        let patterns = patterns.iter().filter(move |pattern| pattern.1 == excludes);
        patterns.flat_map(|(pattern, _)| {
            pattern
                .split('/')
                .fold(vec![top.to_owned()], |parents, part| {
                    subfolders(fs, parents, part)
                })
        })
    };
    let excluded: Vec<_> = matching(true).collect();
    let mut found: Vec<_> = matching(false)
        .filter(|folder| !excluded.contains(folder))
        .collect();
    found.sort();
    found.dedup();
    let parameters = |folder: &PathBuf| {
        let path = paths::display(&paths::relative(top, folder));
        let name = paths::file_name(folder);
        let normalized = name.to_lowercase().replace('_', "-");
        let named = [
            ("path", &*path),
            ("path.path", &path),
            ("path.basename", name),
            ("path.basenameNormalized", &normalized),
        ];
        let segments = path.split('/').enumerate().flat_map(|(index, segment)| {
            [
                format!("path[{index}]"),
                format!("index .path.segments {index}"),
            ]
            .map(|key| (key, segment.to_owned()))
        });
        Parameters(
            named
                .map(|(key, value)| (key.to_owned(), value.to_owned()))
                .into_iter()
                .chain(segments)
                .collect(),
        )
    };
    found.iter().map(parameters).collect()
}

fn subfolders(fs: &FileSystem, parents: Vec<PathBuf>, pattern: &str) -> Vec<PathBuf> {
    let pattern = WildMatch::new(pattern);
    let entries = parents
        .iter()
        .flat_map(|parent| fs.list(parent))
        .flatten()
        .map(|(path, _)| path);
    let is_wanted = |name: &str| !name.starts_with('.') && pattern.matches(name);
    entries
        .filter(|path| is_wanted(paths::file_name(path)) && fs.is_folder(path))
        .collect()
}

impl Parameters {
    /// Takes both `{{name}}` and Go's `{{ .name }}`, and leaves any other expression as it is.
    fn fill(&self, template: &str) -> String {
        let mut pieces = template.split("{{");
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let known = piece.split_once("}}").and_then(|(name, rest)| {
                let (_, value) = self
                    .0
                    .iter()
                    .find(|(key, _)| key == name.trim().trim_start_matches('.'))?;
                Some([value.as_str(), rest])
            });
            filled.extend(known.unwrap_or(["{{", piece]));
        }
        filled
    }

    fn fill_text(&self, text: &mut Text) {
        *text = Text::new(self.fill(text), text.span);
    }

    fn fill_release(&self, release: &mut Release) {
        release
            .namespace
            .iter_mut()
            .for_each(|namespace| self.fill_text(namespace));
        match &mut release.source {
            ChartSource::InRepository(path) => self.fill_text(path),
            ChartSource::Remote(remote) => {
                for text in [&mut remote.url, &mut remote.name, &mut remote.version] {
                    *text = self.fill(text);
                }
            }
            _ => {}
        }
        for values in &mut release.values {
            if let Values::InChart(path) | Values::InRepository(path) = values {
                self.fill_text(path);
            }
        }
    }
}
