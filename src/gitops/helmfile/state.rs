//! A helmfile with its bases, part by part: each part's templates see the values of those before it.

use std::path::PathBuf;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::values::{MergeStrategy, StateValues, ValuesEntry};
use super::{DEFAULT_ENVIRONMENT, MOST_NESTED, Reader, functions};
use crate::gitops::values::Layer;
use crate::gitops::{gap, location};
use crate::manifest::version::Version;
use crate::source::{FileId, Source, Span, split};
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
    /// The templates that every release inherits.
    pub default_inherit: Vec<Text>,
    /// The environments that it declares.
    pub declared: Vec<String>,
    /// The helmfile above hands values down.
    pub is_given_values: bool,
    /// That of the environment.
    pub kube_context: Option<String>,
    pub merge_strategy: MergeStrategy,
    pub helm_defaults: HelmDefaults,
    /// A missing values file is no fault.
    pub allows_missing_files: bool,
    /// A hook runs before any chart is rendered, and may change it.
    pub has_early_hook: bool,
    /// Something from outside decided what a template gave.
    pub is_in_doubt: bool,
}

#[derive(Clone, Default)]
pub(super) struct HelmDefaults {
    pub kube_context: Option<String>,
    /// They give helm further values or a post-renderer.
    pub is_post_processed: bool,
}

/// A base adds to these, and a later part replaces them.
#[derive(Default)]
pub(super) struct Lists {
    pub releases: Vec<Layer>,
    pub helmfiles: Vec<Layer>,
    /// Each name with its URL.
    pub repositories: Vec<(String, String)>,
}

/// What one part says of the environment.
#[derive(Default)]
struct Part {
    bases: Vec<Text>,
    defaults: Vec<ValuesEntry>,
    values: Vec<ValuesEntry>,
    secrets: Vec<Text>,
    kube_context: Option<Text>,
    merge_strategy: Option<Text>,
    declared: Vec<String>,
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

    /// Helmfile passes over a file that does not declare the environment, unless it declares none and is given values.
    pub(super) fn applies_to(&self, environment: &str) -> bool {
        environment == DEFAULT_ENVIRONMENT
            || self.declared.iter().any(|own| own == environment)
            || (self.declared.is_empty() && self.is_given_values)
    }

    /// What a nested helmfile starts with. `fields` is its entry's `inherits`.
    pub(super) fn handed_down(&self, fields: &[Text]) -> Self {
        let mut nested = Self::default();
        for field in fields {
            match field.as_str() {
                "repositories" => nested.lists.repositories = self.lists.repositories.clone(),
                "helmDefaults" => nested.helm_defaults = self.helm_defaults.clone(),
                "commonLabels" => nested.common_labels = self.common_labels.clone(),
                "apiVersions" => nested.apis = self.apis.clone(),
                "kubeVersion" => nested.version = self.version,
                "templates" => nested.templates = self.templates.clone(),
                "environments" => {
                    nested.is_given_values = true;
                    nested.defaults = self.defaults.clone();
                    nested.environment = self.environment.clone();
                }
                _ => {}
            }
        }
        nested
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
        let environment = json!({"Name": self.environment.name, "Values": values.data, "KubeContext": state.kube_context.as_deref().unwrap_or_default()});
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
                state.declared.extend(part.declared);
                let _ = self.add_values(&part.values, MergeStrategy::Override, state, &mut values);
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
                merge_strategy: own.get("mergeStrategy").text(),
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
        state.declared.extend(part.declared);
        for base in &part.bases {
            for file in self.open_all(&state.folder.clone(), base, false)? {
                self.load(file, state, depth + 1)?;
            }
        }
        layer.with_node(self.files.sources(), |root| state.add(root, layer.document));
        if let Some(name) = &part.kube_context {
            state.kube_context = Some(name.to_string());
        }
        match part.merge_strategy.as_deref() {
            Some("fallback") => state.merge_strategy = MergeStrategy::Fallback,
            Some(_) => state.merge_strategy = MergeStrategy::Override,
            None => {}
        }
        let mut defaults = state.defaults.clone();
        self.add_values(
            &part.defaults,
            MergeStrategy::Override,
            state,
            &mut defaults,
        )?;
        state.defaults = defaults;
        let mut environment = state.environment.clone();
        let files = self.add_values(&part.values, state.merge_strategy, state, &mut environment)?;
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
        if let Some(name) = root.at("helmDefaults.kubeContext").text() {
            self.helm_defaults.kube_context = Some(name.to_string());
        }
        if let Some(names) = root.get("defaultInherit").present() {
            self.default_inherit = names
                .text()
                .map_or_else(|| names.texts(), |only| vec![only]);
        }
        self.helm_defaults.is_post_processed |=
            root.at("helmDefaults.postRenderer").text().is_some()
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
