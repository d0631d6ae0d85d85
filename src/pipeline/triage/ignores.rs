//! Holds findings against the comments, annotations and config entries that accept them.

use rustc_hash::FxHashMap;

use crate::config::Config;
use crate::fatal::Fatal;
use crate::pipeline::load::ignore_marks::IgnoreMark;
use crate::rules::{self, Finding, Rule, unused_ignore};
use crate::source::{FileId, Source, Sources, Span};

/// The ignores of one project, with which of them have been used.
pub(crate) struct Ignores<'a> {
    marks: FxHashMap<FileId, Vec<(&'a IgnoreMark, bool)>>,
    config: &'a Config,
    used_entries: Vec<bool>,
}

impl<'a> Ignores<'a> {
    pub(crate) fn new(marks: impl Iterator<Item = &'a IgnoreMark>, config: &'a Config) -> Self {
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
    pub(crate) fn by_mark(&mut self, finding: &Finding, subject: Option<Span>) -> bool {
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

    pub(crate) fn by_config(&mut self, finding: &Finding, source: &Source) -> bool {
        let Some(folder) = self.config.folder() else {
            return false;
        };
        let mut is_covered = false;
        for (entry, used) in self.config.ignores.iter().zip(&mut self.used_entries) {
            if entry.rule == finding.rule.id
                && entry.covers(
                    finding.object.as_ref(),
                    finding.cluster.as_ref(),
                    folder,
                    source.path.as_deref(),
                )
            {
                *used = true;
                is_covered = true;
            }
        }
        is_covered
    }

    pub(crate) fn unknown_rules(&self, is_shown: impl Fn(FileId) -> bool) -> Vec<Fatal> {
        let fault = |mark: &IgnoreMark| match rules::find(&mark.rule) {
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
    pub(crate) fn unused(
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
            .filter_map(|(entry, _)| Some((rules::find(entry.rule).ok()?, entry.span)));
        comments
            .chain(entries)
            .filter(|(rule, _)| has_run(rule))
            .map(|(rule, span)| unused_ignore::check(rule.id, span))
            .collect()
    }
}
