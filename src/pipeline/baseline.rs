//! A file of accepted findings, and of what is accepted to go unchecked. It holds no line numbers,
//! so it survives edits elsewhere.

use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::fatal::{Fatal, Result};
use crate::pipeline::Options;
use crate::pipeline::outcome::{Outcome, Skipped};
use crate::rules::Finding;
use crate::severity::Severity;
use crate::source::{FileId, FileSystem, Source, Sources, Span, paths};
use crate::yaml::typed;

const VERSION: u32 = 1;

/// What tells one finding from another, wherever in its file it stands.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Identity {
    pub file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    pub rule: String,
    /// The text that the finding points at.
    pub at: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    pub severity: Severity,
    /// A run that did not render its file found it, so such a run can see that it is gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unrendered: bool,
}

/// A workload, chart or file that goes unchecked, for whatever reason.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Unchecked {
    file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    object: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct BaselineFile {
    version: u32,
    findings: Vec<Identity>,
    #[serde(default)]
    unchecked: Vec<Unchecked>,
}

fn name_from(folder: &Path, source: &Source) -> String {
    source.path.as_ref().map_or(source.name.clone(), |path| {
        paths::display(&paths::relative(folder, path))
    })
}

impl Identity {
    /// The file is named as seen from `folder`.
    pub(crate) fn of(finding: &Finding, sources: &Sources, folder: &Path) -> Self {
        Self::at(finding.primary.span, finding, sources, folder)
    }

    fn at(span: Span, finding: &Finding, sources: &Sources, folder: &Path) -> Self {
        const MOST_CHARACTERS: usize = 80;
        let source = &sources[span.file];
        let text = source.slice(span);
        // The key says all of a duplicate, whose value may be a secret.
        let text = if finding.rule == &crate::rules::duplicate_key::RULE {
            text.split(':').next().unwrap_or(text)
        } else {
            text
        };
        let words = text
            .split_whitespace()
            .flat_map(|word| word.chars().chain([' ']))
            .filter(|next| !matches!(next, '"' | '\''));
        Self {
            file: name_from(folder, source),
            object: finding.object.as_ref().map(ToString::to_string),
            rule: finding.rule.id.to_owned(),
            at: words
                .take(MOST_CHARACTERS)
                .collect::<String>()
                .trim_end()
                .to_owned(),
            cluster: finding.cluster.clone(),
            severity: finding.severity,
            unrendered: false,
        }
    }
}

impl Unchecked {
    fn of(skipped: &Skipped, folder: &Path) -> Self {
        let file = skipped
            .path
            .as_ref()
            .map(|path| paths::display(&paths::relative(folder, path)));
        Self {
            file: file.unwrap_or(skipped.file.clone()),
            object: skipped.object.clone(),
        }
    }
}

fn read(path: &Path, sources: &mut Sources) -> Result<BaselineFile> {
    let file = sources.open(path)?;
    let source = &sources[file];
    // YAML has limits and escapes that JSON has not. Its reader words the errors, and allows comments.
    let baseline: BaselineFile = serde_json::from_str(source.text())
        .or_else(|_| typed::read(source))
        .map_err(|fault| {
            fault.help("This is no baseline that `podlint --write-baseline` wrote.")
        })?;
    if baseline.version != VERSION {
        return Err(Fatal::new(format!(
            "{} is a baseline of version {}, and this podlint reads only {VERSION}",
            source.name, baseline.version
        )));
    }
    Ok(baseline)
}

/// Drops the findings that the baseline has. One that has grown more severe is new.
pub(crate) fn apply(path: &Path, outcome: &mut Outcome, sources: &mut Sources) -> Result<()> {
    let baseline = read(path, sources)?;
    let absolute = sources.fs.absolute(path);
    let folder = paths::folder(&absolute);

    let mut accepted = tally(baseline.findings.into_iter().map(|entry| Identity {
        unrendered: false,
        ..entry
    }));
    let found = outcome.findings.extract_if(.., |finding| {
        // An older baseline has a finding at its place in rendered text.
        let mut places = [finding.primary.span]
            .into_iter()
            .chain(finding.rendered_at);
        places.any(|span| {
            let own = Identity::at(span, finding, sources, folder);
            let at_worst = Identity {
                severity: Severity::Error,
                ..own.clone()
            };
            accepted
                .range_mut(own..=at_worst)
                .any(|(_, left)| take_one(left))
        })
    });
    outcome.accepted.extend(found);

    let mut accepted = tally(baseline.unchecked);
    for skipped in outcome
        .skipped
        .iter_mut()
        .filter(|skipped| skipped.unchecked)
    {
        skipped.baselined = accepted
            .get_mut(&Unchecked::of(skipped, folder))
            .is_some_and(take_one);
    }
    Ok(())
}

fn tally<T: Ord>(entries: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    for entry in entries {
        *counts.entry(entry).or_default() += 1;
    }
    counts
}

fn take_one(left: &mut usize) -> bool {
    let has_one = *left > 0;
    *left = left.saturating_sub(1);
    has_one
}

/// One entry to a line. What the file has already stays, unless this run could see that it is gone.
/// Returns how many findings and how many unchecked things it holds.
pub(crate) fn write(
    path: &Path,
    outcome: &Outcome,
    options: &Options,
    sources: &mut Sources,
) -> Result<(usize, usize)> {
    let is_in_use = sources.fs.is_file(path)
        && !sources
            .fs
            .read_bytes(path)
            .is_ok_and(|bytes| bytes.is_empty());
    let old = if is_in_use {
        read(path, sources)?
    } else {
        BaselineFile::default()
    };
    let absolute = sources.fs.absolute(path);
    let folder = paths::folder(&absolute);
    let sight = Sight::new(outcome, options, sources, folder);

    let findings = outcome
        .findings
        .iter()
        .map(|finding| Identity::of(finding, sources, folder));
    let findings = findings.map(|entry| Identity {
        unrendered: !sight.saw_rendered(&entry),
        ..entry
    });
    let findings = merged(old.findings, findings.collect(), |entry| {
        sight.would_find(entry)
    });
    let unchecked = outcome.skipped.iter().filter(|skipped| skipped.unchecked);
    let unchecked = unchecked
        .map(|skipped| Unchecked::of(skipped, folder))
        .collect();
    let unchecked = merged(old.unchecked, unchecked, |entry| {
        sight.would_count(&entry.file)
    });

    let mut text = format!(
        "{{\n  \"version\": {VERSION},\n  \"findings\": {}",
        list(&findings)
    );
    if !unchecked.is_empty() {
        text += &format!(",\n  \"unchecked\": {}", list(&unchecked));
    }
    crate::source::write::replace(path, (text + "\n}\n").as_bytes())
        .map_err(|error| Fatal::new(format!("cannot write {}: {error}", path.display())))?;
    Ok((findings.len(), unchecked.len()))
}

fn merged<T: Ord>(mut old: Vec<T>, mut new: Vec<T>, would_be_new: impl Fn(&T) -> bool) -> Vec<T> {
    new.sort();
    old.retain(|entry| !would_be_new(entry) && new.binary_search(entry).is_err());
    old.append(&mut new);
    old.sort();
    old
}

fn list(entries: &[impl Serialize]) -> String {
    let lines: Vec<_> = entries
        .iter()
        .map(|entry| format!("\n    {}", json!(entry)))
        .collect();
    format!("[{}\n  ]", lines.join(","))
}

/// What one run could see. Files go by their names in the baseline.
struct Sight<'a> {
    options: &'a Options,
    outcome: &'a Outcome,
    fs: &'a FileSystem,
    folder: &'a Path,
    checked: FxHashSet<String>,
    unrendered: FxHashSet<String>,
    /// The workloads that were checked in full, each with its cluster.
    judged: FxHashSet<(Option<String>, Option<String>)>,
}

impl<'a> Sight<'a> {
    fn new(
        outcome: &'a Outcome,
        options: &'a Options,
        sources: &'a Sources,
        folder: &'a Path,
    ) -> Self {
        let name = |file: &FileId| name_from(folder, &sources[*file]);
        let mut unrendered: FxHashSet<_> = outcome.unrendered_inputs.iter().map(name).collect();
        // A chart's templates are read only by helm.
        if !outcome.unrendered_inputs.is_empty() {
            let templates = outcome.checked.iter().filter(|&&file| {
                sources[file]
                    .path
                    .as_ref()
                    .is_some_and(|path| crate::gitops::is_chart_template(&sources.fs, path))
            });
            unrendered.extend(templates.map(name));
        }
        let full = outcome
            .workloads
            .iter()
            .filter(|workload| workload.partly.is_none());
        Self {
            options,
            outcome,
            fs: &sources.fs,
            folder,
            checked: outcome
                .checked
                .iter()
                .chain(&outcome.rendered)
                .map(name)
                .collect(),
            unrendered,
            judged: full
                .map(|workload| (Some(workload.id.to_string()), workload.cluster.clone()))
                .collect(),
        }
    }

    /// Whether the file was checked, or is gone.
    fn covers(&self, file: &str) -> bool {
        if self.checked.contains(file) {
            return true;
        }
        if !file.starts_with('<') {
            return !self.fs.exists(&self.folder.join(file));
        }
        let rendered_all =
            self.outcome.saw_whole_project && self.outcome.unrendered_inputs.is_empty();
        rendered_all && file != "<stdin>" && self.options.cluster.is_none()
    }

    fn saw_rendered(&self, entry: &Identity) -> bool {
        !self.unrendered.contains(&entry.file)
            || self
                .judged
                .contains(&(entry.object.clone(), entry.cluster.clone()))
    }

    fn would_find(&self, entry: &Identity) -> bool {
        let has_run = crate::rules::find(&entry.rule).is_ok_and(|rule| {
            let has_nodes =
                rule.scope == crate::rules::Scope::Manifests || !self.outcome.lacks_inventory;
            has_nodes && !self.options.ignored.contains(&rule)
        });
        let is_its_cluster =
            self.options.cluster.is_none() || self.options.cluster == entry.cluster;
        has_run
            && is_its_cluster
            && self.covers(&entry.file)
            && (entry.unrendered || self.saw_rendered(entry))
    }

    fn would_count(&self, file: &str) -> bool {
        let is_unrendered = self.outcome.rendered.is_empty() && self.unrendered.contains(file);
        self.options.cluster.is_none() && self.covers(file) && !is_unrendered
    }
}
