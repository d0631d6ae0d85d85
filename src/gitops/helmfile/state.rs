//! A helmfile with its bases, part by part: each part's templates see the values of those before it.

use std::path::PathBuf;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::functions::Output;
use super::{MOST_NESTED, Reader, functions};
use crate::gitops::template::data;
use crate::gitops::values::Layer;
use crate::gitops::{gap, location};
use crate::manifest::version::Version;
use crate::source::{FileId, Source, Span, paths, split};
use crate::yaml::{Node, Text};

#[derive(Default)]
pub(super) struct State {
    /// Paths start here, also those in a base.
    pub folder: PathBuf,
    pub defaults: StateValues,
    pub environment: StateValues,
    pub overrides: StateValues,
    pub lists: Lists,
    pub templates: FxHashMap<String, Layer>,
    pub namespace: Option<Text>,
    pub version: Option<Version>,
    pub apis: Vec<String>,
    pub common_labels: serde_json::Map<String, Value>,
    /// That of the environment.
    pub kube_context: String,
    /// `helmDefaults` gives helm further values or a post-renderer.
    pub is_post_processed: bool,
    /// A missing values file is no fault.
    pub allows_missing_files: bool,
    /// A hook runs before any chart is rendered, and may change it.
    pub has_early_hook: bool,
    /// Something from outside decided what a template gave.
    pub is_in_doubt: bool,
}

/// A base adds to these, and a later part replaces them.
#[derive(Default)]
pub(super) struct Lists {
    pub releases: Vec<Layer>,
    pub helmfiles: Vec<Layer>,
    /// Each name with its URL.
    pub repositories: Vec<(String, String)>,
}

/// The values that templates see, and where they are written.
#[derive(Clone, Default)]
pub(super) struct StateValues {
    pub data: Value,
    pub layers: Vec<Layer>,
    /// Something from outside decided some of them, and it is not known which.
    pub is_in_doubt: bool,
}

/// An item of a list of values.
pub(super) enum ValuesEntry {
    Path(Text),
    Inline(Layer),
}

/// What one part says of the environment.
#[derive(Default)]
struct Part {
    bases: Vec<Text>,
    defaults: Vec<ValuesEntry>,
    values: Vec<ValuesEntry>,
    secrets: Vec<Text>,
    kube_context: Option<Text>,
    declared: Vec<String>,
}

impl ValuesEntry {
    pub(super) fn all(list: Node<'_>, document: Span) -> Vec<Self> {
        let entry = |node: Node<'_>| {
            node.text().map_or(
                Self::Inline(Layer {
                    document,
                    node: node.span(),
                }),
                Self::Path,
            )
        };
        list.items()
            .filter(|node| node.exists())
            .map(entry)
            .collect()
    }
}

impl StateValues {
    fn add(&mut self, other: &Self) {
        if other.data.is_object() {
            data::merge(&mut self.data, &other.data);
            self.layers.extend_from_slice(&other.layers);
        }
        self.is_in_doubt |= other.is_in_doubt;
    }
}

impl State {
    pub(super) fn values(&self) -> StateValues {
        let mut values = StateValues {
            data: json!({}),
            ..StateValues::default()
        };
        for own in [&self.defaults, &self.environment, &self.overrides] {
            values.add(own);
        }
        values
    }
}

pub(super) fn has_early_hook(node: Node<'_>) -> bool {
    node.get("hooks")
        .items()
        .flat_map(|hook| hook.get("events").items())
        .any(|event| event.is("prepare"))
}

/// Helmfile 1 wants `.gotmpl` in a template's name, and older ones took every file for one.
fn is_template(source: &Source) -> bool {
    let text = source.text();
    let has_release_templates = text
        .lines()
        .any(|line| line.contains(".Release.") && !line.contains('`'));
    source.name.ends_with(".gotmpl") || (text.contains("{{") && !has_release_templates)
}

impl Reader<'_> {
    /// What a template sees.
    pub(super) fn data(&self, state: &State, values: &StateValues) -> Value {
        let environment = json!({"Name": self.environment.name, "Values": values.data, "KubeContext": state.kube_context});
        json!({"Environment": environment, "Values": values.data, "StateValues": values.data, "Namespace": state.namespace.as_deref().unwrap_or_default()})
    }

    /// The error is the reason why it goes unchecked.
    pub(super) fn load(
        &mut self,
        file: FileId,
        state: &mut State,
        depth: usize,
    ) -> Result<(), String> {
        if depth > MOST_NESTED {
            return Err(gap::TOO_DEEP.to_owned());
        }
        self.environment.helmfiles.push(file);
        self.environment.inputs.extend(self.path_of(file));
        let source = &self.files.sources()[file];
        let is_template = is_template(source);
        let parts: Vec<_> = split::documents(source)
            .into_iter()
            .map(|part| part.span)
            .collect();
        let outer = std::mem::take(&mut state.lists);
        for span in parts {
            let mut part = Layer {
                document: span,
                node: span,
            };
            let text = self.files.sources()[file].slice(span);
            if is_template && text.contains("{{") {
                part = self.fill_part(part, state)?;
            }
            let earlier = std::mem::take(&mut state.lists);
            self.load_part(part, state, depth)?;
            state.lists.fall_back_on(earlier);
        }
        state.lists.follow(outer);
        Ok(())
    }

    fn fill_part(&mut self, template: Layer, state: &mut State) -> Result<Layer, String> {
        let text = self.files.sources()[template.node.file]
            .slice(template.node)
            .to_owned();
        let fs = self.files.repo().fs.clone();
        let mut values = state.values();
        // Before version 1, a part's templates saw the environments that the part itself declares.
        if text.contains("\nenvironments:") || text.starts_with("environments:") {
            let start = text.find("environments:").unwrap_or_default();
            let is_inside =
                |line: &&str| !line.starts_with(|first: char| first.is_ascii_alphabetic());
            let lines: Vec<_> = text[start..]
                .lines()
                .skip(1)
                .take_while(is_inside)
                .collect();
            if let Ok(first) = functions::render(
                &format!("environments:\n{}\n", lines.join("\n")),
                &self.data(state, &values),
                &fs,
                &state.folder,
                false,
            ) {
                let layer = self.keep(first.text, template, &values);
                let part = self.part(layer).unwrap_or_default();
                self.declared.extend(part.declared);
                let _ = self.add_values(&part.values, state, &mut values);
            }
        }
        let output =
            functions::render(&text, &self.data(state, &values), &fs, &state.folder, true)?;
        state.is_in_doubt |= output.hides_an_unknown();
        self.environment.inputs.extend(output.files);
        Ok(self.keep(output.text, template, &values))
    }

    fn part(&self, layer: Layer) -> Option<Part> {
        layer.with_node(self.files.sources(), |root| {
            let own = root.get("environments").get(&self.environment.name);
            Part {
                bases: root.get("bases").texts(),
                defaults: ValuesEntry::all(root.get("values"), layer.document),
                values: ValuesEntry::all(own.get("values"), layer.document),
                secrets: own.get("secrets").texts(),
                kube_context: own.get("kubeContext").text(),
                declared: root
                    .get("environments")
                    .entries()
                    .map(|entry| entry.name().to_owned())
                    .collect(),
            }
        })
    }

    fn load_part(&mut self, layer: Layer, state: &mut State, depth: usize) -> Result<(), String> {
        let part = self
            .part(layer)
            .ok_or_else(|| gap::template_fails("it is no YAML"))?;
        self.declared.extend(part.declared);
        for base in &part.bases {
            for file in self.open_all(&state.folder.clone(), base, false)? {
                self.load(file, state, depth + 1)?;
            }
        }
        layer.with_node(self.files.sources(), |root| state.add(root, layer.document));
        if let Some(name) = &part.kube_context {
            state.kube_context = name.to_string();
        }
        let mut defaults = state.defaults.clone();
        self.add_values(&part.defaults, state, &mut defaults)?;
        state.defaults = defaults;
        let mut environment = state.environment.clone();
        let files = self.add_values(&part.values, state, &mut environment)?;
        self.environment.values_files.extend(files);
        // An encrypted file shows its keys, so only what uses one of them is unknown.
        for secret in &part.secrets {
            for file in self.open_all(&state.folder, secret, true)? {
                let keys = Layer::of_file(&self.files.sources()[file])
                    .read(self.files.sources(), |root| root.to_json());
                environment.add(&StateValues {
                    data: unknown(keys.unwrap_or_default()),
                    ..StateValues::default()
                });
            }
        }
        state.environment = environment;
        Ok(())
    }

    /// Merges each entry into `values`, and returns the files among them.
    pub(super) fn add_values(
        &mut self,
        entries: &[ValuesEntry],
        state: &State,
        values: &mut StateValues,
    ) -> Result<Vec<PathBuf>, String> {
        let mut paths = Vec::new();
        for entry in entries {
            let mut layers = Vec::new();
            match entry {
                ValuesEntry::Inline(layer) => layers.push(*layer),
                ValuesEntry::Path(path) => {
                    for file in self.open_all(&state.folder, path, state.allows_missing_files)? {
                        let mut seen = state.values();
                        seen.add(values);
                        let (layer, output) =
                            self.values_file(file, &self.data(state, &seen), &seen)?;
                        values.is_in_doubt |= output.as_ref().is_some_and(Output::hides_an_unknown);
                        paths.extend(self.path_of(file));
                        self.environment.inputs.extend(
                            self.path_of(file)
                                .into_iter()
                                .chain(output.into_iter().flat_map(|output| output.files)),
                        );
                        layers.push(layer);
                    }
                }
            }
            for layer in layers {
                let data = layer
                    .read(self.files.sources(), |root| root.to_json())
                    .ok_or_else(|| gap::template_fails("its values are no YAML"))?;
                values.add(&StateValues {
                    data,
                    layers: vec![layer],
                    is_in_doubt: false,
                });
            }
        }
        Ok(paths)
    }

    /// A file's values, and for a template what filling it in needed.
    pub(super) fn values_file(
        &mut self,
        file: FileId,
        data: &Value,
        values: &StateValues,
    ) -> Result<(Layer, Option<Output>), String> {
        let source = &self.files.sources()[file];
        let Some(path) = source.path.as_ref().filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "gotmpl")
        }) else {
            return Ok((Layer::of_file(source), None));
        };
        let template = Layer {
            document: source.whole(),
            node: source.whole(),
        };
        let output = functions::render(
            source.text(),
            data,
            &self.files.repo().fs,
            paths::folder(path),
            true,
        )?;
        Ok((
            self.keep(output.text.clone(), template, values),
            Some(output),
        ))
    }
}

fn unknown(value: Value) -> Value {
    match value {
        Value::Object(entries) => entries
            .into_iter()
            .map(|(key, child)| (key, unknown(child)))
            .collect(),
        _ => functions::UNKNOWN.into(),
    }
}

impl State {
    fn add(&mut self, root: Node<'_>, document: Span) {
        let layer = |node: Node<'_>| Layer {
            document,
            node: node.span(),
        };
        let repository = |entry: Node<'_>| {
            let url = location::string(entry.get("url"));
            (
                location::string(entry.get("name")),
                if entry.get("oci").is_true() && !url.contains("://") {
                    format!("oci://{url}")
                } else {
                    url
                },
            )
        };
        self.lists
            .releases
            .extend(root.get("releases").items().map(layer));
        self.lists
            .helmfiles
            .extend(root.get("helmfiles").items().map(layer));
        self.lists
            .repositories
            .extend(root.get("repositories").items().map(repository));
        self.templates.extend(
            root.get("templates")
                .entries()
                .map(|entry| (entry.name().to_owned(), layer(entry))),
        );
        self.namespace = root.get("namespace").text().or(self.namespace.take());
        self.version = root
            .get("kubeVersion")
            .str()
            .and_then(|version| version.parse().ok())
            .or(self.version);
        self.apis
            .extend(root.get("apiVersions").items().map(location::string));
        self.has_early_hook |= has_early_hook(root);
        if let Value::Object(labels) = root.get("commonLabels").to_json() {
            self.common_labels.extend(labels);
        }
        let changes_the_chart = |argument: &str| {
            ["--set", "--values", "-f", "--post-renderer"]
                .iter()
                .any(|flag| argument.starts_with(flag))
        };
        self.is_post_processed |= root.at("helmDefaults.postRenderer").text().is_some()
            || root
                .at("helmDefaults.args")
                .items()
                .filter_map(Node::str)
                .any(changes_the_chart);
        let handlers = root
            .get("environments")
            .entries()
            .chain([root])
            .filter_map(|node| node.get("missingFileHandler").str());
        self.allows_missing_files |= handlers.into_iter().any(|handler| handler != "Error");
    }
}

impl Lists {
    /// Keeps the earlier part's list where this one has none.
    fn fall_back_on(&mut self, earlier: Self) {
        fn keep<T>(own: &mut Vec<T>, earlier: Vec<T>) {
            if own.is_empty() {
                *own = earlier;
            }
        }
        keep(&mut self.releases, earlier.releases);
        keep(&mut self.helmfiles, earlier.helmfiles);
        keep(&mut self.repositories, earlier.repositories);
    }

    fn follow(&mut self, earlier: Self) {
        self.releases.splice(..0, earlier.releases);
        self.helmfiles.splice(..0, earlier.helmfiles);
        self.repositories.splice(..0, earlier.repositories);
    }
}
