//! Holds findings against the comments, annotations and config entries that accept them.

use rustc_hash::FxHashMap;

use crate::config::Config;
use crate::fatal::Fatal;
use crate::pipeline::load::ignore_marks::IgnoreMark;
use crate::rules::{self, Finding, Rule, unused_ignore};
use crate::source::{FileId, Source, Sources, Span};

/// The ignores of one project, with which of them have been used.
pub(crate) struct Ignores<'a> {
    /// In the order in which their scopes start.
    marks: FxHashMap<FileId, Vec<Entry<'a>>>,
    config: &'a Config,
    used_entries: Vec<bool>,
    /// The places of the config's entries, by the one name that they accept, if any.
    entries_by_name: FxHashMap<Option<String>, Vec<usize>>,
}

struct Entry<'a> {
    mark: &'a IgnoreMark,
    /// Where the scopes of this mark and of all before it have ended.
    reach: u32,
    is_used: bool,
}

impl<'a> Ignores<'a> {
    pub(crate) fn new(marks: impl Iterator<Item = &'a IgnoreMark>, config: &'a Config) -> Self {
        let mut marks: Vec<_> = marks.collect();
        marks.sort_by_key(|mark| mark.scope.start);
        let mut by_file = FxHashMap::<_, Vec<Entry<'_>>>::default();
        for mark in marks {
            let entries = by_file.entry(mark.scope.file).or_default();
            let reach = entries
                .last()
                .map_or(0, |last| last.reach)
                .max(mark.scope.end);
            entries.push(Entry {
                mark,
                reach,
                is_used: false,
            });
        }
        let mut entries_by_name = FxHashMap::<_, Vec<_>>::default();
        for (place, entry) in config.ignores.iter().enumerate() {
            entries_by_name
                .entry(entry.exact_name())
                .or_default()
                .push(place);
        }
        Self {
            entries_by_name,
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
            let Some(entries) = self.marks.get_mut(&span.file) else {
                continue;
            };
            let started = entries.partition_point(|entry| entry.mark.scope.start <= span.start);
            let near = entries[..started].iter_mut().rev();
            for entry in near.take_while(|entry| entry.reach >= span.start) {
                let mark = entry.mark;
                let applies = if is_subject {
                    mark.scope.contains(span)
                } else {
                    mark.is_comment
                };
                if applies && mark.rule == finding.rule.id && mark.scope.contains(start) {
                    entry.is_used = true;
                    is_covered = true;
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
        let name = finding.object.as_ref().map(|object| object.name.clone());
        let candidates = [name, None].map(|name| self.entries_by_name.get(&name));
        for &place in candidates.into_iter().flatten().flatten() {
            let entry = &self.config.ignores[place];
            if entry.rule == finding.rule.id
                && entry.covers(
                    finding.object.as_ref(),
                    finding.cluster.as_ref(),
                    folder,
                    source.path.as_deref(),
                )
            {
                self.used_entries[place] = true;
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
            .filter_map(|entry| fault(entry.mark))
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
        let unused = self.marks.values().flatten().filter(|entry| !entry.is_used);
        let comments = unused
            .map(|entry| entry.mark)
            .filter(|mark| mark.is_comment && sources[mark.scope.file].path.is_some())
            .filter_map(|mark| Some((rules::find(&mark.rule).ok()?, mark.rule.span)));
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
