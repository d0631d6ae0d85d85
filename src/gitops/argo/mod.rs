//! Argo CD's Applications.

pub(super) mod generators;
mod git_generator;
pub(super) mod plugins;
pub(super) mod set;
pub(super) mod settings;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use globset::{Glob, GlobMatcher};
use regex_lite::{Captures, Regex};
use serde_json::{Map, Value, json};

use super::charts::{ChartSource, Remote};
use super::doubt::Doubt;
use super::location::{Destination, Revision, SourceRef, string};
use super::release::{File, Parameter, ParameterValue, Release, Start, Syntax, Values};
use super::sync::{Sync, Tool};
use super::template::data;
use super::template::generated::{Filled, Generated, Given};
use super::values::Layer;
use super::{Declaration, Generator, GeneratorKind, sync};
use crate::gitops::kustomize::changes::Changes;
use crate::manifest::Head;
use crate::source::Span;
use crate::yaml::{Node, Text, emit};

/// What Argo CD adds to a path that it applies.
#[derive(Debug)]
pub(crate) struct ArgoSource {
    /// Among the Application's sources. A later one overrides an earlier one's objects.
    pub position: usize,
    /// Nothing leaves it to the files in the folder.
    pub renderer: Option<SourceType>,
    /// Nothing too, if Argo CD is left to discover which plugin it is.
    pub plugin: Option<Text>,
    pub directory: Directory,
    pub release: Arc<Release>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SourceType {
    Helm,
    Kustomize,
    Directory,
    Plugin,
}

/// The files that Argo CD takes from a plain folder.
#[derive(Debug)]
pub(crate) struct Directory {
    recurses: bool,
    include: Option<GlobMatcher>,
    exclude: Option<GlobMatcher>,
}

impl Directory {
    fn read(node: Node<'_>) -> Self {
        let glob = |field| Some(Glob::new(&node.get(field).text()?).ok()?.compile_matcher());
        Self {
            recurses: node.get("recurse").is_true(),
            include: glob("include"),
            exclude: glob("exclude"),
        }
    }

    pub(super) fn all_yaml() -> Self {
        Self {
            recurses: true,
            include: Glob::new("*.{yaml,yml}")
                .ok()
                .map(|glob| glob.compile_matcher()),
            exclude: None,
        }
    }

    /// Equal for two that take the same files.
    pub(super) fn patterns(&self) -> String {
        let globs =
            [&self.include, &self.exclude].map(|glob| glob.as_ref().map(|glob| glob.glob().glob()));
        format!("{} {globs:?}", self.recurses)
    }

    /// `file` is given from the folder.
    pub(super) fn takes(&self, file: &Path) -> bool {
        file.extension().is_some_and(|own| {
            ["yaml", "yml", "json", "jsonnet"]
                .iter()
                .any(|extension| own == *extension)
        }) && (self.recurses || file.components().count() == 1)
            && self.include.as_ref().is_none_or(|glob| glob.is_match(file))
            && !self
                .exclude
                .as_ref()
                .is_some_and(|glob| glob.is_match(file))
    }
}

/// Argo CD passes over a file that holds this.
pub(super) const SKIP_MARK: &str = "+argocd:skip-file-rendering";

/// One declaration for each source of an Application.
pub(super) fn application(head: Head<'_>, document: Span) -> Vec<Declaration> {
    let spec = head.root.get("spec");
    let mut declarations = Vec::new();
    if managed_namespace(spec).is_some() {
        declarations.push(Generator::declared(
            GeneratorKind::Namespace,
            head,
            document,
        ));
    }
    for (position, source) in sources(spec).into_iter().enumerate() {
        let release = Arc::new(Release {
            position,
            ..release(head, source, document)
        });
        if source.get("chart").text().is_some() {
            declarations.push(Declaration::Release(release));
            continue;
        }
        let Some(path) = source.get("path").text() else {
            // With a `ref`, it only lends its files to the others.
            if source.get("repoURL").exists() && !source.get("ref").exists() {
                declarations.push(Generator::declared(
                    GeneratorKind::WithoutPath,
                    head,
                    document,
                ));
            }
            continue;
        };
        let kustomize = source.get("kustomize");
        let argo = ArgoSource {
            position,
            renderer: source_type(source),
            plugin: source.at("plugin.name").text(),
            directory: Directory::read(source.get("directory")),
            release,
        };
        declarations.push(Declaration::Sync(Arc::new(Sync {
            meta: head.meta(),
            document,
            source: SourceRef::Url(revision(source)),
            path,
            destination: destination(spec),
            changes: Changes::read(kustomize),
            edits: edits(kustomize),
            ignores_missing_components: kustomize.get("ignoreMissingComponents").is_true(),
            default_namespace: spec.at("destination.namespace").text(),
            tool: Tool::ArgoCd(argo),
        })));
    }
    declarations
}

/// With `sources`, Argo CD ignores `source`.
fn sources(spec: Node<'_>) -> Vec<Node<'_>> {
    let several: Vec<_> = spec.get("sources").items().collect();
    if !several.is_empty() {
        return several;
    }
    Vec::from_iter(
        spec.get("source")
            .or(spec.at("sourceHydrator.drySource"))
            .present(),
    )
}

pub(super) fn destination(spec: Node<'_>) -> Destination {
    spec.at("destination.server")
        .text()
        .or(spec.at("destination.name").text())
}

fn revision(source: Node<'_>) -> Revision {
    Revision::guessed(
        &string(source.get("repoURL")),
        &string(source.get("targetRevision")),
    )
}

/// Argo CD drops a section that sets nothing.
fn source_type(source: Node<'_>) -> Option<SourceType> {
    fn sets_something(node: Node<'_>) -> bool {
        node.text().is_some_and(|text| text != "false") || node.children().any(sets_something)
    }
    if source.get("plugin").exists() {
        return Some(SourceType::Plugin);
    }
    let sections = [
        ("helm", SourceType::Helm),
        ("kustomize", SourceType::Kustomize),
        ("directory", SourceType::Directory),
    ];
    sections
        .into_iter()
        .find(|(name, _)| sets_something(source.get(name)))
        .map(|(_, kind)| kind)
}

/// What `kustomize edit` would do with the Application's overrides.
fn edits(kustomize: Node<'_>) -> Map<String, Value> {
    let mut edits = sync::kustomize_fields(
        kustomize,
        &[
            "namespace",
            "namePrefix",
            "nameSuffix",
            "commonAnnotations",
            "patches",
        ],
    );
    if let Some(labels) = kustomize.get("commonLabels").present() {
        let selectors = !kustomize.get("labelWithoutSelector").is_true();
        let templates = kustomize.get("labelIncludeTemplates").is_true();
        edits.insert("labels".to_owned(), json!([{"pairs": labels.to_json(), "includeSelectors": selectors, "includeTemplates": templates}]));
    }
    // Argo CD takes a count in quotes, and kustomize does not.
    let count = |entry: Node<'_>| {
        Some(
            json!({"name": entry.get("name").str()?, "count": entry.get("count").str()?.parse::<u32>().ok()?}),
        )
    };
    let replicas: Vec<_> = kustomize
        .get("replicas")
        .items()
        .filter_map(count)
        .collect();
    if !replicas.is_empty() {
        edits.insert("replicas".to_owned(), replicas.into());
    }
    edits
}

fn release(head: Head<'_>, source: Node<'_>, document: Span) -> Release {
    let spec = head.root.get("spec");
    let meta = head.meta();
    let helm = source.get("helm");
    let is_optional = helm.get("ignoreMissingValueFiles").is_true();
    let file = |path| File {
        is_optional,
        ..file(with_environment(path, head), source, spec)
    };
    let files = helm
        .get("valueFiles")
        .texts()
        .into_iter()
        .map(file)
        .map(Values::File);
    // With `valuesObject`, Argo CD ignores `values`.
    let inline = Values::inline(helm.get("valuesObject").or(helm.get("values")), document);
    let given = |entry: Node<'_>| {
        let syntax = if entry.get("forceString").is_true() {
            Syntax::String
        } else {
            Syntax::Typed
        };
        Parameter {
            name: entry.get("name").text_or_empty(),
            value: ParameterValue::Given(
                with_environment(entry.get("value").text_or_empty(), head),
                syntax,
            ),
        }
    };
    let from_file = |entry: Node<'_>| Parameter {
        name: entry.get("name").text_or_empty(),
        value: ParameterValue::File(file(entry.get("path").text_or_empty())),
    };
    let name = helm.get("releaseName").text().unwrap_or(meta.name.clone());
    Release {
        namespace: helm
            .get("namespace")
            .text()
            .or(spec.at("destination.namespace").text()),
        destination: destination(spec),
        values: files.chain(inline).collect(),
        parameters: helm
            .get("parameters")
            .items()
            .map(given)
            .chain(helm.get("fileParameters").items().map(from_file))
            .collect(),
        apis: helm.get("apiVersions").items().map(string).collect(),
        version: helm
            .get("kubeVersion")
            .str()
            .and_then(|version| version.parse().ok()),
        doubt: source.get("plugin").exists().then_some(Doubt::PLUGIN),
        ..Release::new(meta, name.to_string(), chart(source))
    }
}

/// Fills in those variables of Argo CD's build environment that the Application itself decides.
fn with_environment(text: Text, head: Head<'_>) -> Text {
    static VARIABLE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\$(?:\$|\{(\w+)\}|(\w+))").ok());
    if !text.contains("ARGOCD_APP_") {
        return text;
    }
    let Some(variable) = &*VARIABLE else {
        return text;
    };
    let filled = variable.replace_all(&text, |found: &Captures<'_>| {
        let field = match found.get(1).or(found.get(2)).map(|name| name.as_str()) {
            Some("ARGOCD_APP_NAME") => "metadata.name",
            Some("ARGOCD_APP_NAMESPACE") => "spec.destination.namespace",
            Some("ARGOCD_APP_PROJECT_NAME") => "spec.project",
            _ => return found[0].to_owned(),
        };
        head.root.at(field).str().unwrap_or(&found[0]).to_owned()
    });
    Text::new(&*filled, text.span)
}

fn chart(source: Node<'_>) -> ChartSource {
    let mut remote = Remote::new(
        source.get("repoURL"),
        source.get("chart"),
        source.get("targetRevision"),
    );
    if remote.url.starts_with("oci://") {
        // In this form the URL names the chart itself, unless it leaves the name out.
        if remote
            .url
            .trim_end_matches('/')
            .ends_with(&format!("/{}", remote.name))
        {
            remote.name.clear();
        }
    } else if remote.name.is_empty() {
        return source
            .get("path")
            .text()
            .map_or(ChartSource::Unknown, |path| {
                ChartSource::Path(SourceRef::Url(revision(source)), path)
            });
    } else if !remote.url.contains("://") {
        remote.url.insert_str(0, "oci://");
    }
    ChartSource::Remote(remote)
}

/// `$name/path` is in the repository of the source whose `ref` is that name.
fn file(path: Text, source: Node<'_>, spec: Node<'_>) -> File {
    let in_repository = |source, rest: &str| File {
        start: Start::Source(SourceRef::Url(revision(source))),
        path: Text::new(rest, path.span),
        is_optional: false,
    };
    if let Some((name, rest)) = path.strip_prefix('$').and_then(|rest| rest.split_once('/'))
        && let Some(other) = spec
            .get("sources")
            .items()
            .find(|other| other.get("ref").is(name))
    {
        return in_repository(other, rest);
    }
    if path.starts_with('/') && !source.get("chart").exists() {
        return in_repository(source, &path);
    }
    File {
        start: Start::Chart,
        path: Text::new(path.trim_start_matches('/'), path.span),
        is_optional: false,
    }
}

fn managed_namespace(spec: Node<'_>) -> Option<Node<'_>> {
    let creates = spec
        .at("syncPolicy.syncOptions")
        .items()
        .any(|option| option.is("CreateNamespace=true"));
    if creates {
        spec.at("syncPolicy.managedNamespaceMetadata").present()
    } else {
        None
    }
}

/// The Namespace that Argo CD makes for an Application.
pub(super) fn namespace(root: Node<'_>, document: Span) -> Generated {
    let spec = root.get("spec");
    let mut generated = Generated::default();
    if let Some(managed) = managed_namespace(spec)
        && let Some(name) = spec.at("destination.namespace").str()
    {
        let mut metadata = json!({"name": name});
        data::merge(&mut metadata, &managed.to_json());
        let text =
            emit::to_text(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
        let template = Layer {
            document,
            node: managed.span(),
        };
        generated.texts.push(Filled {
            text,
            template,
            parameters: vec![Given::Node(template)],
        });
    }
    generated
}
