//! One entry of a helmfile's `releases`, with the templates that it inherits.

use std::path::Path;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::state::State;
use super::values::ValuesEntry;
use super::{KIND, ListedRelease, MOST_NESTED, Reader, functions, state};
use crate::gitops::charts::{ChartSource, Remote};
use crate::gitops::doubt::Doubt;
use crate::gitops::gap;
use crate::gitops::release::{File, Parameter, ParameterValue, Release, Syntax, Values};
use crate::gitops::template::data;
use crate::gitops::values::Layer;
use crate::manifest::Meta;
use crate::source::{FileSystem, Sources, Span, paths};
use crate::yaml::{Node, Text, emit};

/// Helmfile passes the chart through kustomize for these.
const CHANGES_THE_CHART: [&str; 6] = [
    "jsonPatches",
    "strategicMergePatches",
    "transformers",
    "dependencies",
    "postRenderer",
    "forceNamespace",
];

/// A release as it is written. Its strings may be templates.
#[derive(Default)]
struct Written {
    fields: FxHashMap<String, Text>,
    labels: Value,
    /// In these, a mapping is a template too.
    values_template: Vec<ValuesEntry>,
    values: Vec<ValuesEntry>,
    set_template: Vec<Parameter>,
    set: Vec<Parameter>,
    set_string: Vec<Parameter>,
    apis: Vec<String>,
    needs_the_outside: bool,
    is_post_processed: bool,
}

impl Written {
    /// Later calls override a field, and add to a list.
    fn add(&mut self, node: Node<'_>, document: Span, folder: &Path, except: &[Text]) {
        let field = |name: &str| {
            if except.iter().any(|excepted| *excepted == name) {
                node.absent()
            } else {
                node.get(name)
            }
        };
        self.fields.extend(
            node.entries()
                .filter_map(|entry| Some((entry.name().to_owned(), field(entry.name()).text()?))),
        );
        if field("labels").exists() {
            data::merge(&mut self.labels, &field("labels").to_json());
        }
        self.values_template
            .extend(ValuesEntry::all(field("valuesTemplate"), document));
        self.values
            .extend(ValuesEntry::all(field("values"), document));
        for (parameters, list, syntax) in [
            (&mut self.set_template, "setTemplate", Syntax::Typed),
            (&mut self.set, "set", Syntax::Typed),
            (&mut self.set_string, "setString", Syntax::String),
        ] {
            parameters.extend(
                field(list)
                    .items()
                    .map(|entry| parameter(entry, syntax, folder)),
            );
        }
        self.apis.extend(
            field("apiVersions")
                .items()
                .filter_map(Node::str)
                .map(str::to_owned),
        );
        let text = node.source().slice(node.span());
        self.needs_the_outside |= field("secrets").items().next().is_some()
            || state::has_early_hook(node)
            || is_from_outside(text);
        self.is_post_processed |= CHANGES_THE_CHART
            .iter()
            .any(|name| field(name).text().is_some() || field(name).items().next().is_some());
    }

    fn read(
        entry: Layer,
        state: &State,
        sources: &Sources,
        except: &[Text],
        depth: usize,
        into: &mut Self,
    ) {
        entry.with_node(sources, |node| {
            let is_named = |name: &Text| {
                node.get("inherit")
                    .items()
                    .any(|own| own.get("template").is(name))
            };
            let by_default = state
                .default_inherit
                .iter()
                .filter(|name| depth == 0 && !is_named(name));
            for &template in by_default.filter_map(|name| state.templates.get(name.as_str())) {
                Self::read(template, state, sources, &[], depth + 1, into);
            }
            for inherited in node
                .get("inherit")
                .items()
                .take_while(|_| depth < MOST_NESTED)
            {
                if let Some(&template) = inherited
                    .get("template")
                    .str()
                    .and_then(|name| state.templates.get(name))
                {
                    Self::read(
                        template,
                        state,
                        sources,
                        &inherited.get("except").texts(),
                        depth + 1,
                        into,
                    );
                }
            }
            into.add(node, entry.document, &state.folder, except);
        });
    }
}

/// A release's own labels, then the common ones, then the three that helmfile adds.
fn labels(written: &Written, state: &State) -> Value {
    let mut labels = written.labels.as_object().cloned().unwrap_or_default();
    labels.extend(state.common_labels.clone());
    for name in ["name", "namespace", "chart"] {
        let value = written
            .fields
            .get(name)
            .and_then(|text| text.rsplit('/').next());
        labels.insert(name.to_owned(), value.unwrap_or_default().into());
    }
    labels.into()
}

/// A selector is such as `tier=web,name!=old`.
fn selects(selector: &str, labels: &Value) -> bool {
    let has = |key: &str, value: &str| {
        labels
            .get(key.trim())
            .is_some_and(|own| data::printed(own) == value.trim())
    };
    selector.split(',').all(|term| match term.split_once("!=") {
        Some((key, value)) => !has(key, value),
        None => term
            .split_once('=')
            .is_none_or(|(key, value)| has(key, value)),
    })
}

fn is_from_outside(text: &str) -> bool {
    text.contains(functions::UNKNOWN) || text.contains("ref+")
}

fn parameter(entry: Node<'_>, syntax: Syntax, folder: &Path) -> Parameter {
    let value = if let Some(path) = entry.get("file").text() {
        ParameterValue::File(File::in_folder(folder, path))
    } else if let Some(list) = entry.get("values").present() {
        let items: Vec<_> = list.items().filter_map(Node::str).collect();
        ParameterValue::Given(
            Text::new(format!("{{{}}}", items.join(",")), list.span()),
            Syntax::Typed,
        )
    } else {
        ParameterValue::Given(entry.get("value").text_or_empty(), syntax)
    };
    Parameter {
        name: entry.get("name").text_or_empty(),
        value,
    }
}

impl Reader<'_> {
    /// Nothing, if it is not installed.
    pub(super) fn release(&mut self, entry: Layer, state: &State) -> Option<ListedRelease> {
        let mut written = Written::default();
        Written::read(entry, state, self.files.sources(), &[], 0, &mut written);
        let values = state.values();
        let fs = self.files.repo().fs.clone();
        let mut data = self.data(state, &values);
        let name = written.fields.get("name")?.clone();
        // The name may use the other fields, and they the name.
        for _ in 0..2 {
            let field = |name: &str| written.fields.get(name).map_or("", Text::as_str);
            let labels = labels(&written, state);
            data["Release"] = json!({"Name": field("name"), "Namespace": field("namespace"), "Chart": field("chart"), "Labels": labels, "KubeContext": field("kubeContext")});
            for text in written.fields.values_mut() {
                if let Ok(output) = functions::render(text, &data, &fs, &state.folder, true) {
                    *text = Text::new(output.text, text.span);
                }
            }
        }
        let field = |name: &str| written.fields.get(name);
        let labels = labels(&written, state);
        let is_selected = |selector: &Text| is_from_outside(selector) || selects(selector, &labels);
        if !self.selectors.is_empty() && !self.selectors.iter().any(is_selected) {
            return None;
        }
        let is_off = |switch: &Text| yaml_boolean(switch) == Some(false);
        let meets = |condition: &Text| {
            functions::at(&values.data, condition)
                .is_some_and(|value| *value == true || *value == functions::UNKNOWN)
        };
        if field("installedTemplate")
            .or(field("installed"))
            .is_some_and(is_off)
            || !field("condition").is_none_or(meets)
        {
            return None;
        }
        let name = field("name").cloned().unwrap_or(name);
        let meta = Meta {
            kind: Text::new(KIND, name.span),
            name: name.clone(),
            namespace: None,
            extent: entry.node,
        };
        let doubts = [
            (state.is_in_doubt || values.is_in_doubt, Doubt::FROM_OUTSIDE),
            (
                written.is_post_processed || state.helm_defaults.is_post_processed,
                Doubt::POST_PROCESSED,
            ),
        ];
        let release = Release {
            namespace: state.namespace.as_ref().or(field("namespace")).cloned(),
            version: field("kubeVersion")
                .and_then(|version| version.parse().ok())
                .or(state.version),
            apis: if written.apis.is_empty() {
                state.apis.clone()
            } else {
                written.apis.clone()
            },
            doubt: doubts
                .into_iter()
                .find(|(holds, _)| *holds)
                .map(|(_, doubt)| doubt),
            ..Release::new(meta, name.to_string(), chart(&written, state, &fs))
        };
        let common_context = state
            .kube_context
            .as_deref()
            .or(state.helm_defaults.kube_context.as_deref());
        let own_context = field("kubeContext")
            .map(Text::as_str)
            .filter(|name| !name.is_empty());
        let mut found = ListedRelease {
            release,
            kube_context: own_context.or(common_context).map(str::to_owned),
            has_own_context: own_context.is_some() && own_context != common_context,
            unchecked: None,
        };
        let is_switched_from_outside = field("condition")
            .and_then(|condition| functions::at(&values.data, condition))
            .is_some_and(|value| *value != true);
        if written.needs_the_outside
            || state.has_early_hook
            || is_switched_from_outside
            || written.fields.values().any(|text| is_from_outside(text))
        {
            found.unchecked = Some(gap::NEEDS_THE_OUTSIDE.to_owned());
        } else {
            found.unchecked = self
                .add_release_values(&written, state, &data, &mut found)
                .err();
        }
        Some(found)
    }

    fn add_release_values(
        &mut self,
        written: &Written,
        state: &State,
        data: &Value,
        found: &mut ListedRelease,
    ) -> Result<(), String> {
        let values = state.values();
        let fs = self.files.repo().fs.clone();
        let fill = |text: &str| match functions::render(text, data, &fs, &state.folder, true)? {
            output if output.unknowns > 0 || is_from_outside(&output.text) => {
                Err(gap::NEEDS_THE_OUTSIDE.to_owned())
            }
            output => Ok(output.text),
        };
        let is_optional = written
            .fields
            .get("missingFileHandler")
            .map_or(state.allows_missing_files, |handler| *handler != "Error");
        let mut layers = Vec::new();
        // Whichever of the two lists is inherited, `values` wins, and so does `set`.
        let templates = written.values_template.iter().map(|entry| (entry, true));
        for (entry, is_template) in
            templates.chain(written.values.iter().map(|entry| (entry, false)))
        {
            match entry {
                ValuesEntry::Inline(layer) if is_template => {
                    let template = layer
                        .read(self.files.sources(), |node| node.to_json())
                        .unwrap_or_default();
                    layers.push(self.keep(
                        emit::to_text(&data::filled(&template, &fill)?),
                        *layer,
                        &values,
                    ));
                }
                ValuesEntry::Inline(layer) => layers.push(*layer),
                ValuesEntry::Path(path) => {
                    let path = fill(path)?;
                    found.release.inputs.push(paths::join(&state.folder, &path));
                    for file in self.open_all(&state.folder, &path, is_optional)? {
                        found.release.inputs.extend(self.path_of(file));
                        let (layer, output) = self.values_file(file, data, &values)?;
                        if output.as_ref().is_some_and(|output| output.unknowns > 0) {
                            return Err(gap::NEEDS_THE_OUTSIDE.to_owned());
                        }
                        found
                            .release
                            .inputs
                            .extend(output.into_iter().flat_map(|output| output.files));
                        layers.push(layer);
                    }
                }
            }
        }
        if layers
            .iter()
            .any(|layer| is_from_outside(self.files.sources()[layer.node.file].slice(layer.node)))
        {
            return Err(gap::NEEDS_THE_OUTSIDE.to_owned());
        }
        found.release.values = layers.into_iter().map(Values::Inline).collect();
        for Parameter { name, value } in [&written.set_template, &written.set, &written.set_string]
            .into_iter()
            .flatten()
        {
            let value = match value {
                ParameterValue::Given(text, syntax)
                    if text.contains(".Release.")
                        || text.contains(".Values")
                        || text.contains(".Environment") =>
                {
                    ParameterValue::Given(Text::new(fill(text)?, text.span), *syntax)
                }
                other => other.clone(),
            };
            found.release.parameters.push(Parameter {
                name: name.clone(),
                value,
            });
        }
        Ok(())
    }
}

fn yaml_boolean(text: &str) -> Option<bool> {
    emit::from_text(text).ok()?.as_bool()
}

/// A folder, `repository/name`, or an OCI address.
fn chart(written: &Written, state: &State, fs: &FileSystem) -> ChartSource {
    let Some(chart) = written.fields.get("chart") else {
        return ChartSource::Unknown;
    };
    let version = written
        .fields
        .get("version")
        .map(Text::to_string)
        .unwrap_or_default();
    let remote = |url: &str, name: &str| {
        ChartSource::Remote(Remote {
            url: url.to_owned(),
            name: name.to_owned(),
            version: version.clone(),
            plain_http: false,
        })
    };
    if chart.starts_with("oci://") {
        return remote(chart, "");
    }
    let folder = paths::join(&state.folder, chart.as_str());
    if chart.starts_with(['.', '/']) || fs.is_folder(&folder) {
        return ChartSource::Folder(fs.absolute(&folder));
    }
    let (repository, name) = chart.split_once('/').unwrap_or_default();
    let url = state
        .lists
        .repositories
        .iter()
        .rfind(|(own, _)| own == repository);
    url.map_or(ChartSource::Unknown, |(_, url)| remote(url, name))
}
