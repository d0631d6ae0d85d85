//! Parses one document, and runs the rules that need its tree.

use crate::gitops::{self, Declaration};
use crate::manifest::custom::CustomResources;
use crate::manifest::schema::{self};
use crate::manifest::template::{self, Parameters};
use crate::manifest::unknown_kinds::{self, UnknownPods};
use crate::manifest::{Body, Head, Meta, Object, workload};
use crate::pipeline::load::parsed::{Entry, ParsedFile, Skip};
use crate::rules::{Finding, invalid_value, invalid_yaml, run};
use crate::source::{FileSystem, Source, Span, split};
use crate::yaml::{Node, Text, Tree};

/// More unknown fields and wrong types than this in one object help nobody.
const MOST_MISMATCHES: usize = 50;
const HEADLESS: &str = "a workload without `apiVersion` or `kind` (add them)";

pub(crate) fn read(
    fs: &FileSystem,
    source: &Source,
    piece: split::Document,
    custom: &CustomResources,
    is_rendered: bool,
) -> ParsedFile {
    let text = source.slice(piece.span);
    let template = split::helm_template(text);
    let is_output = is_rendered || (template.is_some() && source.path.is_none());
    let is_rendered = is_rendered || template.is_some();
    let mut contents = match Tree::parse(source, piece.span) {
        Ok(tree) if !is_output && super::unparsed::has_code_in_comments(&tree, text) => {
            super::unparsed::template(text)
        }
        Ok(tree) => {
            let mut contents = parsed(fs, &tree, piece.span, custom);
            contents
                .marks
                .extend(super::ignore_marks::comments(&tree, piece.span));
            contents
                .findings
                .extend(tree.ignored_tail.map(invalid_yaml::ignored_tail));
            contents
        }
        Err(error) => super::unparsed::read(source, text, &error, is_rendered),
    };
    let is_templated = |span: &Span| source.slice(*span).contains("{{") && !is_rendered;
    contents.findings.extend(
        piece
            .bad_separator
            .filter(|span| !is_templated(span))
            .map(invalid_yaml::bad_separator),
    );
    contents
        .findings
        .iter_mut()
        .for_each(|finding| finding.template = template.map(str::to_owned));
    contents.entries.iter_mut().for_each(|entry| {
        (entry.template, entry.is_rendered) = (template.map(Box::from), is_rendered)
    });
    contents
}

fn parsed(
    fs: &FileSystem,
    tree: &Tree<'_>,
    document: Span,
    custom: &CustomResources,
) -> ParsedFile {
    let root = tree.root();
    let mut contents = ParsedFile::default();
    let declared = tree
        .source()
        .path
        .as_deref()
        .and_then(|path| gitops::of_file(fs, path, root, document));
    if let Some(Declaration::Kustomization(kustomization)) = &declared {
        let named = |kind: &str, name: &Text| Meta {
            kind: Text::new(kind, name.span),
            name: name.clone(),
            namespace: None,
            extent: name.span,
        };
        let generated = kustomization.generated.iter().map(|made| Object {
            meta: named("Generator", &made.name),
            body: Body::Named(made.target, made.name.clone()),
        });
        contents.entries.extend(generated.map(Entry::new));
    }
    contents.declarations.extend(declared);
    let Some(head) = Head::of(root) else {
        let is_foreign = root.exists() && contents.declarations.is_empty();
        let has_pods = workload::has_workload_shape(root);
        let reason = if has_pods {
            HEADLESS
        } else {
            "no Kubernetes object"
        };
        contents
            .skipped
            .extend(is_foreign.then(|| Skip::new(reason, has_pods)));
        return contents;
    };
    contents.documents = 1;
    let mut duplicates = run::on_document(tree);
    for outer in head.flatten() {
        let (objects, parameters) = match template::objects(outer) {
            Some(objects) => {
                if template::has_headless_workload(outer) {
                    contents.skipped.push(Skip::new(HEADLESS, true));
                }
                (objects, Parameters::read(outer))
            }
            None => (vec![outer], Parameters::default()),
        };
        for head in objects {
            let extent = head.root.span();
            let findings = duplicates
                .extract_if(.., |finding| extent.contains(finding.primary.span))
                .collect();
            add_object(&mut contents, head, document, custom, &parameters, findings);
        }
    }
    contents
        .findings
        .extend(duplicates.into_iter().map(|finding| Finding {
            message: format!("this list {}", finding.message),
            ..finding
        }));
    contents
}

/// An object that may run pods becomes either workloads, or a declaration, or a skip: never none
/// of them, and never two.
fn add_object(
    file: &mut ParsedFile,
    head: Head<'_>,
    document: Span,
    custom: &CustomResources,
    parameters: &Parameters<'_>,
    mut findings: Vec<Finding>,
) {
    let meta = head.meta();
    file.marks.extend(super::ignore_marks::annotations(head));
    let declarations = gitops::of_object(head, document);
    let mut bodies = head.bodies(custom);
    parameters.assume(head, &mut bodies, custom);
    let unknown = if bodies.is_empty() && !declarations.iter().any(Declaration::deploys) {
        unknown_kinds::pods_of(head)
    } else {
        None
    };
    file.declarations.extend(declarations);
    if (!bodies.is_empty() || unknown.is_some())
        && let Some(reason) = head.why_never_applied()
    {
        file.skipped.push(Skip::PassedOver(reason.to_owned()));
        return;
    }
    findings.extend(fields(head, custom));

    let mut unchecked = |reason: &'static str| {
        file.skipped.push(Skip::Object {
            reason,
            name: meta.name.span,
            what: format!("{} {}", meta.kind, meta.name),
        });
    };
    let is_guessed = matches!(unknown, Some(UnknownPods::Templates(_)));
    match unknown {
        Some(UnknownPods::Templates(workloads)) => bodies.extend(
            workloads
                .into_iter()
                .map(|workload| Body::Workload(Box::new(workload))),
        ),
        Some(UnknownPods::Placement) => unchecked(
            "podlint does not know the pods of its kind (describe it under `customResources`)",
        ),
        Some(UnknownPods::Installed) => unchecked(
            "it installs workloads that are not in the repository (accept it in a baseline)",
        ),
        None if !bodies.is_empty() => {}
        None if custom.describes(head) => {
            unchecked("it says nothing of its operator's pods (accept it in a baseline)")
        }
        // A custom resource's group has a dot, so this is none.
        None if !head.group.contains('.') && workload::has_workload_shape(head.root) => {
            findings.extend(invalid_value::misnamed(head));
            unchecked("Kubernetes has no such kind (correct its `kind` or `apiVersion`)");
        }
        None => {}
    }
    if bodies.is_empty() && !findings.is_empty() {
        bodies.push(Body::Other);
    }
    for body in bodies {
        let entry = Entry::new(Object {
            meta: meta.clone(),
            body,
        });
        file.entries.push(Entry {
            findings: std::mem::take(&mut findings),
            is_guessed,
            ..entry
        });
    }
}

/// The table knows only the versions that are served today.
fn fields(head: Head<'_>, custom: &CustomResources) -> Vec<Finding> {
    match workload::builtin(head.group, head.kind).zip(schema::type_named(head.kind)) {
        Some(((version, _), type_name)) if version == head.api_version => {
            mismatches(head.root, type_name, "")
        }
        Some(_) => Vec::new(),
        None => custom
            .templates(head)
            .flat_map(|(path, template)| {
                mismatches(template, "PodTemplateSpec", &format!("{path}."))
            })
            .collect(),
    }
}

pub(crate) fn mismatches(node: Node<'_>, type_name: &'static str, base: &str) -> Vec<Finding> {
    let found = schema::check(node, type_name, base);
    found
        .iter()
        .take(MOST_MISMATCHES)
        .flat_map(run::on_field)
        .collect()
}
