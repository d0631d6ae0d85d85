//! Names files as the command line does.

use std::ffi::OsStr;
use std::path::Path;

use rustc_hash::FxHashMap;

use crate::pipeline::project::Project;
use crate::pipeline::target::Target;
use crate::source::{FileSystem, paths};

/// How each path was written on the command line, so that reports can use the same words.
pub(super) struct Spellings<'a> {
    fs: &'a FileSystem,
    written: FxHashMap<&'a OsStr, &'a Path>,
}

impl<'a> Spellings<'a> {
    pub(super) fn new(project: &'a Project<'a>) -> Self {
        let spelling = |target: &'a Target| match target {
            Target::File(path, written) | Target::Folder(path, written) => {
                Some((path.as_os_str(), written.as_path()))
            }
            Target::Stdin => None,
        };
        Self {
            fs: &project.fs,
            written: project.targets.iter().filter_map(spelling).collect(),
        }
    }

    pub(super) fn name(&self, path: &Path) -> String {
        let respelt = path.ancestors().find_map(|above| {
            let written = self.written.get(above.as_os_str())?;
            let rest = path.strip_prefix(above).ok()?;
            Some(written.components().chain(rest.components()).collect())
        });
        paths::display(&respelt.unwrap_or_else(|| self.fs.relative(path)))
    }
}
