//! Findings as a code host needs them: paths from the top of the repository, and fingerprints.

use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Report;
use crate::engine::baseline::Identity;
use crate::finding::{Finding, Severity};
use crate::source::{Span, paths};

/// The folder that GitHub Actions or GitLab CI checks out into.
static WORKSPACE: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let folder = |name| std::env::var_os(name).filter(|folder| !folder.is_empty());
    folder("GITHUB_WORKSPACE")
        .or_else(|| folder("CI_PROJECT_DIR"))
        .map(|folder| paths::absolute(Path::new(&folder)))
});

/// In CI, the top of the repository, which may lie below the workspace and above the working directory.
fn top(file: &Path) -> Option<&Path> {
    let workspace = WORKSPACE
        .as_deref()
        .filter(|workspace| file.starts_with(workspace))?;
    let outermost = file
        .ancestors()
        .filter(|above| above.starts_with(workspace) && above.join(".git").exists())
        .last();
    outermost.or(Some(workspace))
}

impl Report<'_> {
    /// Standard input and rendered text have no path.
    pub(super) fn path(&self, span: Span) -> Option<String> {
        let file = self.sources[span.file].path.as_deref()?;
        Some(paths::display(&top(file).map_or_else(
            || paths::from_here(file),
            |top| paths::relative(top, file),
        )))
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
                ..Identity::of(finding, self.sources, paths::here())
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
