//! Parses one document, and runs the rules that need its tree.

use crate::gitops::{self, Declaration};
use crate::manifest::custom::CustomResources;
use crate::manifest::schema::{self};
use crate::manifest::{Body, Head, Meta, Object, workload};
use crate::pipeline::load::parsed::{Entry, ParsedFile, Skip};
use crate::rules::{Finding, invalid_value, invalid_yaml, run};
use crate::source::{FileSystem, Source, Span, split};
use crate::yaml::{Node, SyntaxError, Text, Tree, is_placeholder};

/// More unknown fields and wrong types than this in one object help nobody.
const MOST_MISMATCHES: usize = 50;

pub(crate) fn read(
    fs: &FileSystem,
    source: &Source,
    piece: split::Document,
    custom: &CustomResources,
    is_rendered: bool,
) -> ParsedFile {
    let text = source.slice(piece.span);
    let template = split::helm_template(text);
    let is_rendered = is_rendered || template.is_some();
    let mut contents = match Tree::parse(source, piece.span) {
        _ if !is_rendered && has_code_in_comments(text) => {
            ParsedFile::from(Skip::new("a template", names_a_workload(text)))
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
        Err(error) => unparsed(source, text, &error, is_rendered),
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

/// That of ytt, or a value such as `#{Pool}#`, which YAML takes for a comment.
fn has_code_in_comments(text: &str) -> bool {
    let is_ytt = |code: &str| {
        ["load(", "if", "for ", "def ", "data.values"]
            .iter()
            .any(|start| code.starts_with(start))
    };
    let is_token = |at: usize| {
        let key = text[..at].rsplit(['\n', '\r']).next();
        let rest = text[at..].split(['\n', '\r']).next();
        rest.is_some_and(|rest| rest.trim_end().ends_with("}#"))
            && key.is_some_and(|key| key.ends_with(": ") && !key.contains('#'))
    };
    memchr::memmem::find_iter(text.as_bytes(), "#@ ").any(|at| is_ytt(&text[at + 3..]))
        || memchr::memmem::find_iter(text.as_bytes(), ": #{")
            .take(10)
            .any(|at| is_token(at + 2))
}

/// The values of a top-level key, found without parsing, in YAML or in JSON.
fn top_level<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let is_json = text.trim_start().starts_with('{')
        && !text.trim_start().starts_with("{{")
        && !text.trim_start().starts_with("{%");
    let lines = text
        .split(move |next| matches!(next, '\n' | '\r') || (is_json && matches!(next, ',' | '{')));
    lines.filter_map(move |line| {
        let rest = if is_json { line.trim_start() } else { line }
            .trim_start_matches(['"', '\''])
            .strip_prefix(key)?;
        Some(
            rest.trim_start_matches(['"', '\'', ' '])
                .strip_prefix(':')?
                .trim()
                .trim_matches(['"', '\'']),
        )
    })
}

pub(crate) fn names_a_workload(text: &str) -> bool {
    top_level(text, "kind").any(|kind| {
        kind == "List"
            || ["", "apps", "batch"]
                .iter()
                .any(|group| workload::builtin(group, kind).is_some())
    })
}

fn unparsed(source: &Source, text: &str, error: &SyntaxError, is_rendered: bool) -> ParsedFile {
    // A `${VAR}` is common in scripts, so it marks a template only where the parser gave up.
    let line = source.line_number(error.span.start);
    let is_near = |marker| {
        [line - 1, line]
            .into_iter()
            .filter_map(|number| source.line(number))
            .any(|line| line.contains(marker))
    };
    let from_fault = &source.text()[error.span.start as usize..];
    let is_at_a_hole = from_fault
        .split_whitespace()
        .next()
        .is_some_and(|word| word.starts_with(['@', '%']) && is_placeholder(word));
    let is_template = !is_rendered
        && (["{{", "{%", "<%", "%{"]
            .iter()
            .any(|marker| text.contains(marker))
            || ["${", "$("].into_iter().any(is_near)
            || is_at_a_hole);
    let is_object =
        top_level(text, "apiVersion").next().is_some() && top_level(text, "kind").next().is_some();
    let is_unreadable = error.fault == crate::yaml::Fault::OverLimit || text.contains('\0');
    if is_template && !is_unreadable {
        return ParsedFile::from(Skip::new("a template", names_a_workload(text)));
    }
    if !is_object && is_unreadable {
        return Skip::Unreadable(error.message.clone()).into();
    }
    if !is_object {
        return Skip::PassedOver(format!("not read: {}", error.message)).into();
    }
    ParsedFile {
        findings: vec![invalid_yaml::check(error)],
        documents: 1,
        ..Skip::new("a document that does not parse", names_a_workload(text)).into()
    }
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
            "a workload without `apiVersion` or `kind`"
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
    for head in head.flatten() {
        let meta = head.meta();
        let mut findings: Vec<_> = duplicates
            .extract_if(.., |finding| meta.extent.contains(finding.primary.span))
            .collect();
        contents
            .marks
            .extend(super::ignore_marks::annotations(head));
        contents
            .declarations
            .extend(gitops::of_object(head, document));
        let mut bodies = head.bodies(custom);
        if let Some(reason) = (!bodies.is_empty())
            .then(|| head.why_never_applied())
            .flatten()
        {
            contents.skipped.push(Skip::new(reason, false));
            continue;
        }
        findings.extend(fields(head, custom));
        // A custom resource's group has a dot, so this is none.
        if bodies.is_empty() && !head.group.contains('.') && workload::has_workload_shape(head.root)
        {
            findings.extend(invalid_value::misnamed(head));
            contents.skipped.push(Skip::new(
                "a workload of a kind that Kubernetes does not have",
                true,
            ));
        }
        if bodies.is_empty() && !findings.is_empty() {
            bodies.push(Body::Other);
        }
        let entry = |body| Entry {
            findings: std::mem::take(&mut findings),
            ..Entry::new(Object {
                meta: meta.clone(),
                body,
            })
        };
        contents.entries.extend(bodies.into_iter().map(entry));
    }
    contents
        .findings
        .extend(duplicates.into_iter().map(|finding| Finding {
            message: format!("this list {}", finding.message),
            ..finding
        }));
    contents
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
