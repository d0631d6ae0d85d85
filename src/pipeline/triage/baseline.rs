//! A file of accepted findings. It holds no line numbers, so it survives edits elsewhere.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::fatal::{Fatal, Result};
use crate::pipeline::outcome::Outcome;
use crate::rules::Finding;
use crate::severity::Severity;
use crate::source::{Source, Sources, paths};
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
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BaselineFile {
    version: u32,
    findings: Vec<Identity>,
}

fn name_from(folder: &Path, source: &Source) -> String {
    source.path.as_ref().map_or(source.name.clone(), |path| {
        paths::display(&paths::relative(folder, path))
    })
}

impl Identity {
    /// The file is named as seen from `folder`.
    pub(crate) fn of(finding: &Finding, sources: &Sources, folder: &Path) -> Self {
        const MOST_CHARACTERS: usize = 80;
        let source = &sources[finding.primary.span.file];
        let text = source.slice(finding.primary.span);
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
        }
    }
}

fn read(path: &Path, sources: &mut Sources) -> Result<Vec<Identity>> {
    let file = sources.open(path)?;
    let source = &sources[file];
    let baseline: BaselineFile = typed::read(source).map_err(|fault| {
        fault.help("This is no baseline that `podlint --write-baseline` wrote.")
    })?;
    if baseline.version != VERSION {
        return Err(Fatal::new(format!(
            "{} is a baseline of version {}, and this podlint reads only {VERSION}",
            source.name, baseline.version
        )));
    }
    Ok(baseline.findings)
}

/// Drops the findings that the baseline has. One that has grown more severe is new.
pub(crate) fn apply(path: &Path, outcome: &mut Outcome, sources: &mut Sources) -> Result<()> {
    let mut accepted = BTreeMap::<Identity, usize>::new();
    read(path, sources)?
        .into_iter()
        .for_each(|identity| *accepted.entry(identity).or_default() += 1);
    let before = outcome.findings.len();
    let absolute = sources.fs.absolute(path);
    outcome.findings.retain(|finding| {
        let own = Identity::of(finding, sources, paths::folder(&absolute));
        let at_worst = Identity {
            severity: Severity::Error,
            ..own.clone()
        };
        accepted
            .range_mut(own..=at_worst)
            .map(|(_, left)| left)
            .find(|left| **left > 0)
            .map(|left| *left -= 1)
            .is_none()
    });
    outcome.accepted += before - outcome.findings.len();
    Ok(())
}

/// One finding to a line. What the file has for files that exist but were not checked this time stays.
pub(crate) fn write(path: &Path, outcome: &Outcome, sources: &mut Sources) -> Result<usize> {
    let is_in_use = sources.fs.is_file(path)
        && !sources
            .fs
            .read_bytes(path)
            .is_ok_and(|bytes| bytes.is_empty());
    let mut identities = if is_in_use {
        read(path, sources)?
    } else {
        Vec::new()
    };
    let absolute = sources.fs.absolute(path);
    let folder = paths::folder(&absolute);
    let new: Vec<_> = outcome
        .findings
        .iter()
        .map(|finding| Identity::of(finding, sources, folder))
        .collect();
    let checked: rustc_hash::FxHashSet<_> = outcome
        .checked
        .iter()
        .map(|&file| name_from(folder, &sources[file]))
        .collect();
    let current: std::collections::BTreeSet<_> = new.iter().collect();
    identities.retain(|old| {
        !checked.contains(&old.file)
            && sources.fs.exists(&folder.join(&old.file))
            && !current.contains(old)
    });
    identities.extend(new.iter().cloned());
    identities.sort();
    let lines: Vec<_> = identities
        .iter()
        .map(|identity| format!("\n    {}", serde_json::json!(identity)))
        .collect();
    let text = format!(
        "{{\n  \"version\": {VERSION},\n  \"findings\": [{}\n  ]\n}}\n",
        lines.join(",")
    );
    crate::source::write::replace(path, text.as_bytes())
        .map_err(|error| Fatal::new(format!("cannot write {}: {error}", path.display())))?;
    Ok(identities.len())
}
