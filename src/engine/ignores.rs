//! Comments, annotations and config entries that accept findings.

use rustc_hash::FxHashMap;

use crate::config::Config;
use crate::fatal::Fatal;
use crate::finding::{Finding, Rule};
use crate::manifest::Head;
use crate::rules::{self, unused_ignore};
use crate::source::{FileId, Source, Sources, Span};
use crate::yaml::{Node, Text, Tree};

const ANNOTATION: &str = "podlint/ignore";
/// In one document. Each costs a look at the whole of it.
const MOST_COMMENTS: usize = 500;

/// One rule id in a comment or an annotation.
#[derive(Debug)]
pub(super) struct Mark {
    rule: Text,
    /// The text whose findings it accepts.
    scope: Span,
    is_comment: bool,
}

fn ids(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ', '\n', '[', ']'])
        .filter(|id| !id.is_empty())
}

pub(super) fn comments(tree: &Tree<'_>, document: Span) -> Vec<Mark> {
    let source = tree.source();
    let text = source.slice(document);
    let mut marks = Vec::new();
    for at in memchr::memmem::find_iter(text.as_bytes(), "podlint:").take(MOST_COMMENTS) {
        let lead = text[..at].trim_end_matches([' ', '\t']);
        let rest = text[at..]
            .split(['\n', '\r'])
            .next()
            .and_then(|line| line["podlint:".len()..].trim_start().strip_prefix("ignore"));
        let Some(rest) = rest.filter(|_| {
            lead.ends_with('#') && !tree.is_inside_scalar(source.span_of(lead).end - 1)
        }) else {
            continue;
        };
        // Without a list there is no rule id, which is refused like an unknown one.
        let list = rest
            .trim_start()
            .strip_prefix('[')
            .and_then(|rest| rest.split(']').next())
            .filter(|list| ids(list).next().is_some());
        let scope = scope(tree, document, source.span_of(lead).end - 1);
        let named = list
            .into_iter()
            .flat_map(ids)
            .chain(list.is_none().then_some(&rest[..0]));
        marks.extend(named.map(|id| Mark {
            rule: Text::new(id, source.span_of(id)),
            scope,
            is_comment: true,
        }));
    }
    marks
}

/// A comment covers its own line, or else the next, with all that is nested below. At the top it covers the document.
fn scope(tree: &Tree<'_>, document: Span, comment: u32) -> Span {
    let source = tree.source();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = (source.line_number(comment)..)
        .map_while(|number| source.line(number))
        .filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    let Some(first) = lines
        .next()
        .filter(|first| source.span_of(first).start > tree.root().span().start)
    else {
        return document;
    };
    // A list may stand at the same depth as its key.
    let is_below = |line: &&str| {
        indent(line) > indent(first)
            || (indent(line) == indent(first)
                && line.trim_start().starts_with("- ")
                && !first.trim_start().starts_with("- "))
    };
    Span {
        end: source
            .span_of(lines.take_while(is_below).last().unwrap_or(first))
            .end,
        ..source.span_of(first)
    }
}

/// On the object or on its pod template.
pub(super) fn annotations(head: Head<'_>) -> Vec<Mark> {
    let holders = [
        "metadata",
        "spec.template.metadata",
        "spec.jobTemplate.metadata",
        "spec.jobTemplate.spec.template.metadata",
    ];
    let notes = holders
        .into_iter()
        .map(|path| head.root.at(path).get("annotations").get(ANNOTATION));
    let marks = |note: Node<'_>| {
        ids(note.str().unwrap_or_default())
            .map(|id| Mark {
                rule: Text::new(id, note.span()),
                scope: head.root.span(),
                is_comment: false,
            })
            .collect::<Vec<_>>()
    };
    notes.flat_map(marks).collect()
}

/// The ignores of one project, with which of them have been used.
pub(super) struct Ignores<'a> {
    marks: FxHashMap<FileId, Vec<(&'a Mark, bool)>>,
    config: &'a Config,
    used_entries: Vec<bool>,
}

impl<'a> Ignores<'a> {
    pub(super) fn new(marks: impl Iterator<Item = &'a Mark>, config: &'a Config) -> Self {
        let mut by_file = FxHashMap::<_, Vec<_>>::default();
        marks.for_each(|mark| {
            by_file
                .entry(mark.scope.file)
                .or_default()
                .push((mark, false))
        });
        Self {
            marks: by_file,
            config,
            used_entries: vec![false; config.ignores.len()],
        }
    }

    /// A comment takes a finding by any of its places, and an annotation by the object that it is about.
    pub(super) fn by_mark(&mut self, finding: &Finding, subject: Option<Span>) -> bool {
        let mut is_covered = false;
        for (span, is_subject) in finding
            .spans()
            .map(|span| (span, false))
            .chain(subject.map(|span| (span, true)))
        {
            let start = Span {
                end: span.start,
                ..span
            };
            for (mark, used) in self.marks.get_mut(&span.file).into_iter().flatten() {
                let is_whole = subject.is_some_and(|subject| mark.scope.contains(subject));
                if mark.rule == finding.rule.id
                    && mark.scope.contains(start)
                    && if is_subject {
                        is_whole
                    } else {
                        mark.is_comment
                    }
                {
                    (*used, is_covered) = (true, true);
                }
            }
        }
        is_covered
    }

    pub(super) fn by_config(&mut self, finding: &Finding, source: &Source) -> bool {
        let Some(folder) = self.config.folder() else {
            return false;
        };
        let entries = self.config.ignores.iter().zip(&mut self.used_entries);
        entries
            .filter(|(entry, _)| entry.covers(finding, folder, source.path.as_deref()))
            .map(|(_, used)| *used = true)
            .count()
            > 0
    }

    pub(super) fn unknown_rules(&self, is_shown: impl Fn(FileId) -> bool) -> Vec<Fatal> {
        let fault = |mark: &Mark| match rules::find(&mark.rule) {
            _ if mark.rule.is_empty() => Some(
                Fatal::at(mark.rule.span, "this ignore names no rule")
                    .help("Write `# podlint: ignore[rule-id]`."),
            ),
            Err(message) => Some(Fatal::at(mark.rule.span, message)),
            Ok(_) => None,
        };
        let mut faults: Vec<_> = self
            .marks
            .iter()
            .filter(|&(&file, _)| is_shown(file))
            .flat_map(|(_, marks)| marks)
            .filter_map(|(mark, _)| fault(mark))
            .collect();
        faults.sort_by_key(|fault| fault.span);
        faults
    }

    /// A comment in rendered text is the chart's, and may be needed with other values.
    pub(super) fn unused(
        &self,
        sources: &Sources,
        has_run: impl Fn(&Rule) -> bool,
        with_entries: bool,
    ) -> Vec<Finding> {
        let comments = self.marks.values().flatten().filter(|(mark, used)| {
            !used && mark.is_comment && sources[mark.scope.file].path.is_some()
        });
        let comments =
            comments.filter_map(|(mark, _)| Some((rules::find(&mark.rule).ok()?, mark.rule.span)));
        let entries = self
            .config
            .ignores
            .iter()
            .zip(&self.used_entries)
            .filter(|&(_, &used)| with_entries && !used)
            .map(|(entry, _)| (entry.rule, entry.span));
        comments
            .chain(entries)
            .filter(|(rule, _)| has_run(rule))
            .map(|(rule, span)| unused_ignore::check(rule.id, span))
            .collect()
    }
}
