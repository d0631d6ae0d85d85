//! Applies fixes to text, and writes or shows the result.

use std::collections::BTreeMap;
use std::io::{self};
use std::path::PathBuf;

use crate::fatal::{Fatal, Result};
use crate::rules::Finding;
use crate::source::{FileSystem, Sources};
use crate::yaml::edit::Edit;

/// The text that files would have with the fixes so far.
#[derive(Debug, Default)]
pub(crate) struct Edited {
    files: BTreeMap<PathBuf, File>,
    pub fixes: usize,
}

#[derive(Debug)]
struct File {
    name: String,
    original: String,
    text: String,
}

impl Edited {
    /// The files as they would be.
    pub(crate) fn over(&self, saved: &FileSystem) -> FileSystem {
        saved.with_buffers(
            self.files
                .iter()
                .map(|(path, file)| (path.clone(), file.text.clone())),
        )
    }

    pub(crate) fn file_count(&self) -> usize {
        self.files.len()
    }

    /// Takes the fixes that do not touch each other. Returns whether there were any.
    pub(crate) fn take(
        &mut self,
        findings: &[Finding],
        sources: &Sources,
        with_unsafe: bool,
    ) -> bool {
        let mut by_file = BTreeMap::<_, Vec<&Edit>>::new();
        let before = self.fixes;
        for fix in findings
            .iter()
            .filter_map(|finding| finding.fix.as_ref())
            .filter(|fix| fix.safe || with_unsafe)
        {
            let source = &sources[fix.edits[0].span.file];
            let taken = by_file.entry(source.id).or_default();
            let touches = |edit: &Edit| {
                taken.iter().any(|other| {
                    edit.span.start <= other.span.end && other.span.start <= edit.span.end
                })
            };
            if source.path.is_some() && source.decoded.is_exact() && !fix.edits.iter().any(touches)
            {
                taken.extend(&fix.edits);
                self.fixes += 1;
            }
        }
        for (file, mut edits) in by_file.into_iter().filter(|(_, edits)| !edits.is_empty()) {
            let source = &sources[file];
            let mut text = source.text().to_owned();
            edits.sort_by_key(|edit| std::cmp::Reverse(edit.span));
            edits
                .iter()
                .for_each(|edit| text.replace_range(edit.span.range(), &edit.text));
            let first_seen = || File {
                name: source.name.clone(),
                original: source.text().to_owned(),
                text: String::new(),
            };
            self.files
                .entry(source.path.clone().unwrap_or_default())
                .or_insert_with(first_seen)
                .text = text;
        }
        self.fixes > before
    }

    pub(crate) fn diff(&self) -> String {
        let diff = |file: &File| {
            let changes = similar::TextDiff::from_lines(&file.original, &file.text);
            changes
                .unified_diff()
                .header(&format!("a/{}", file.name), &format!("b/{}", file.name))
                .to_string()
        };
        self.files.values().map(diff).collect()
    }

    pub(crate) fn write(&self, saved: &FileSystem) -> Result<()> {
        for (path, file) in &self.files {
            let write = || {
                let current = saved.read(path)?;
                // A link to it may have been written already.
                if current.text == file.text {
                    return Ok(());
                }
                let bytes = current
                    .encode(&file.text)
                    .filter(|_| current.text == file.original);
                crate::source::write::replace(
                    path,
                    &bytes.ok_or_else(|| io::Error::other("it changed while podlint ran"))?,
                )
            };
            write().map_err(|error| Fatal::new(format!("cannot fix {}: {error}", file.name)))?;
        }
        Ok(())
    }
}
