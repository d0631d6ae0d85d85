//! Looks up a release's values: in files, in ConfigMaps and in Secrets.

use std::path::{Path, PathBuf};

use super::releases::LocatedChart;
use super::{Declared, Expansion};
use crate::gitops::doubt::Doubt;
use crate::gitops::gap;
use crate::gitops::install::{Install, Setting};
use crate::gitops::release::{
    File, Parameter, ParameterValue, Release, Start, Stored, Syntax, Values,
};
use crate::gitops::render::Failure;
use crate::gitops::store::StoredValue;
use crate::gitops::values::Layer;
use crate::source::{FileId, paths, walk};
use crate::yaml::{Text, emit};

impl Expansion<'_> {
    pub(super) fn install_of(
        &mut self,
        declared: &Declared<Release>,
        chart: Option<&LocatedChart>,
    ) -> Install {
        let release = &declared.item;
        let folder = chart.map(|chart| chart.folder.as_path());
        let mut install = Install {
            release: release.clone(),
            own_namespace: declared.namespace.clone(),
            defaults: Vec::new(),
            replaces_defaults: false,
            values: Vec::new(),
            decoded: Vec::new(),
            settings: Vec::new(),
            is_incomplete: false,
            doubt: None,
        };
        for file in release
            .defaults
            .iter()
            .chain(chart.iter().flat_map(|chart| &chart.defaults))
        {
            let found = self.files_at(file, declared, folder, &mut install);
            install
                .defaults
                .extend(found.into_iter().map(|file| self.layer_of(file)));
        }
        install.replaces_defaults = !install.defaults.is_empty();
        if !install.replaces_defaults {
            let own = folder.and_then(|folder| self.files.repo().file(&folder.join("values.yaml")));
            install.defaults.extend(own.map(|file| self.layer_of(file)));
        }
        for values in &release.values {
            match values {
                // A helmfile's values file, whose templates are filled in.
                Values::Inline(layer) if layer.node == layer.document => {
                    self.add_values_file(layer.node.file, &mut install)
                }
                Values::Inline(layer) => install.values.push(*layer),
                Values::File(file) => {
                    for file in self.files_at(file, declared, folder, &mut install) {
                        self.add_values_file(file, &mut install);
                    }
                }
                Values::Stored(stored) => {
                    let layers = install.values.len();
                    let decoded = install.decoded.len();
                    self.add_stored(stored, declared, &mut install);
                    self.drop_overridden_settings(&mut install, layers, decoded);
                }
            }
        }
        for Parameter { name, value } in &release.parameters {
            let (value, syntax) = match value {
                ParameterValue::Given(value, syntax) => (Some(value.clone()), *syntax),
                ParameterValue::File(file) => (
                    self.files_at(file, declared, folder, &mut install)
                        .first()
                        .map(|&file| self.text_of(file)),
                    Syntax::String,
                ),
            };
            install.settings.extend(value.map(|value| Setting {
                name: name.clone(),
                value,
                syntax,
            }));
        }
        install
    }

    /// A later entry of `valuesFrom` overrides a `targetPath`. `layers` and `decoded` say how many came before it.
    fn drop_overridden_settings(&self, install: &mut Install, layers: usize, decoded: usize) {
        if install.settings.is_empty() {
            return;
        }
        let read = |layer: &Layer| layer.read(self.files.sources(), |values| values.to_json());
        let mut later: Vec<_> = install.values[layers..].iter().filter_map(read).collect();
        later.extend(
            install.decoded[decoded..]
                .iter()
                .filter_map(|(_, text)| emit::from_text(text).ok()),
        );
        install.settings.retain(|setting| {
            let pointer = pointer_to(&setting.name);
            later
                .iter()
                .all(|values| values.pointer(&pointer).is_none())
        });
    }

    /// Helm 4 merges all of its documents, and Helm 3 reads the first.
    fn add_values_file(&self, file: FileId, install: &mut Install) {
        let layers: Vec<_> = Layer::all_of_file(&self.files.sources()[file]).collect();
        match layers[..] {
            [] => install.values.push(self.layer_of(file)),
            [_] => {}
            _ => install.doubt = install.doubt.or(Some(Doubt::SEVERAL_DOCUMENTS)),
        }
        install.values.extend(layers);
    }

    fn layer_of(&self, file: FileId) -> Layer {
        Layer::of_file(&self.files.sources()[file])
    }

    fn text_of(&self, file: FileId) -> Text {
        let source = &self.files.sources()[file];
        Text::new(source.text(), source.span_of(source.text().trim_end()))
    }

    /// One file, or those that a pattern matches. If it is needed and not there, `install` is marked.
    fn files_at(
        &mut self,
        file: &File,
        declared: &Declared<Release>,
        chart: Option<&Path>,
        install: &mut Install,
    ) -> Vec<FileId> {
        let written = Path::new(file.path.as_str());
        let fixed: PathBuf = written
            .components()
            .take_while(|part| !part.as_os_str().to_string_lossy().contains('*'))
            .collect();
        let start = match &file.start {
            Start::Folder(folder) => Ok(paths::join(folder, &fixed)),
            Start::Chart => chart
                .map(|chart| paths::join(chart, &fixed))
                .ok_or(Failure::unavailable(gap::CHART_UNKNOWN)),
            Start::Source(source) => self
                .locate(source, &paths::display(&fixed), declared)
                .inspect(|located| install.doubt = install.doubt.or(located.doubt))
                .map(|located| located.path),
        };
        let fs = &self.files.repo().fs;
        let mut paths = match &start {
            Ok(start) if fixed != written => walk::matching(
                fs,
                start,
                &paths::display(written.strip_prefix(&fixed).unwrap_or(written)),
            ),
            Ok(start) => vec![start.clone()],
            Err(_) => Vec::new(),
        };
        paths.retain(|path| fs.is_file(path));
        // That a file is optional says nothing of one that could not be looked for.
        let is_absent = match &start {
            Ok(_) => file.path.known().is_some() && !file.path.contains("://"),
            Err(failure) => {
                matches!(failure, Failure::Unavailable(reason) if [gap::PATH_MISSING, gap::NOT_IN_ITS_SOURCE].contains(&reason.as_str()))
            }
        };
        install.is_incomplete |= paths.is_empty() && !(file.is_optional && is_absent);
        self.files.read(paths.clone());
        paths
            .iter()
            .filter_map(|path| self.files.repo().file(path))
            .collect()
    }

    fn add_stored(&mut self, stored: &Stored, declared: &Declared<Release>, install: &mut Install) {
        let store = self.store(&stored.object, declared);
        let is_absent = store
            .as_ref()
            .is_none_or(|store| !store.is_open && !store.entries.contains_key(&stored.key));
        if is_absent && stored.is_optional {
            return;
        }
        let value = store
            .and_then(|mut store| store.entries.remove(&stored.key))
            .flatten();
        let file = match &value {
            Some(StoredValue::File(path)) => {
                self.files.read(vec![path.clone()]);
                self.files.repo().file(path)
            }
            _ => None,
        };
        if let Some((name, syntax)) = &stored.target {
            let text = value
                .as_ref()
                .and_then(StoredValue::text)
                .cloned()
                .or(file.map(|file| self.text_of(file)));
            install.settings.push(setting(name, text, *syntax));
            return;
        }
        match (value, file) {
            (_, Some(file)) => install.values.push(self.layer_of(file)),
            (Some(StoredValue::Written(text, document)), _) if !text.is_empty() => {
                install.values.push(Layer {
                    document,
                    node: text.span,
                })
            }
            (Some(StoredValue::Written(..)), _) => {}
            (Some(StoredValue::Decoded(text)), _) => {
                install.decoded.push((install.values.len(), text))
            }
            _ => install.is_incomplete = true,
        }
    }
}

/// The JSON pointer for a name as `helm --set` takes it, such as `a[0].example\.com/b`.
fn pointer_to(name: &str) -> String {
    let keys = name
        .replace('~', "~0")
        .replace('/', "~1")
        .replace("\\.", "\0");
    format!(
        "/{}",
        keys.replace(['.', '['], "/")
            .replace(']', "")
            .replace('\0', ".")
    )
}

/// A value that cannot be read becomes a placeholder, so that only what uses it is unknown.
fn setting(name: &Text, value: Option<Text>, syntax: Syntax) -> Setting {
    let Some(value) = value else {
        return Setting {
            name: name.clone(),
            value: Text::new("${UNKNOWN}", name.span),
            syntax: Syntax::String,
        };
    };
    // Flux takes a value in quotes for a string.
    let unquoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    match unquoted {
        Some(text) if syntax == Syntax::Typed => Setting {
            name: name.clone(),
            value: Text::new(text, value.span),
            syntax: Syntax::String,
        },
        _ => Setting {
            name: name.clone(),
            value,
            syntax,
        },
    }
}
