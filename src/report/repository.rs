//! Findings as a code host needs them: paths from the top of the repository, and fingerprints.

use std::hash::Hasher;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::Report;
use crate::pipeline::baseline::Identity;
use crate::rules::Finding;
use crate::severity::Severity;
use crate::source::{FileSystem, Span, paths};

/// In CI, the top of the repository, which may lie below the workspace and above the working
/// directory.
fn top(fs: &FileSystem, file: &Path) -> Option<PathBuf> {
    let folder = |name| std::env::var_os(name).filter(|folder| !folder.is_empty());
    let workspace = folder("GITHUB_WORKSPACE").or_else(|| folder("CI_PROJECT_DIR"))?;
    let workspace = fs.absolute(Path::new(&workspace));
    if !file.starts_with(&workspace) {
        return None;
    }
    let within = file
        .ancestors()
        .take_while(|above| above.starts_with(&workspace));
    let outermost = within.filter(|above| fs.exists(&above.join(".git"))).last();
    Some(outermost.unwrap_or(&workspace).to_owned())
}

impl Report<'_> {
    /// Standard input and rendered text have no path.
    pub(super) fn path(&self, span: Span) -> Option<String> {
        let file = self.sources[span.file].path.as_deref()?;
        let fs = &self.sources.fs;
        Some(match top(fs, file) {
            Some(top) => paths::display(&paths::relative(&top, file)),
            None => fs.display(file),
        })
    }

    pub(super) fn path_or_name(&self, span: Span) -> String {
        self.path(span)
            .unwrap_or_else(|| self.sources[span.file].name.clone())
    }

    /// Each finding with a fingerprint of its own, which outlives moved lines and a changed level.
    pub(super) fn fingerprinted(&self) -> impl Iterator<Item = (&Finding, String)> {
        let mut seen = FxHashMap::<u64, usize>::default();
        self.outcome.findings.iter().map(move |finding| {
            let identity = Identity {
                file: self.path_or_name(finding.primary.span),
                severity: Severity::Off,
                ..Identity::of(finding, self.sources, self.sources.fs.working_folder())
            };
            // Unlike the standard hasher, FNV is the same in every version and on every machine.
            let mut hasher = fnv::FnvHasher::default();
            hasher.write(serde_json::json!(identity).to_string().as_bytes());
            let occurrence = seen.entry(hasher.finish()).or_default();
            *occurrence += 1;
            (finding, format!("{:016x}-{occurrence}", hasher.finish()))
        })
    }
}
