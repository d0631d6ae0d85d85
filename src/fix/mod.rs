//! Applies fixes to text, and writes or shows the result.

use std::collections::BTreeMap;
use std::io::{self};
use std::path::{Path, PathBuf};

use crate::fatal::{Fatal, Result};
use crate::rules::Finding;
use crate::source::{FileSystem, Source, Sources, Span};
use crate::yaml::edit::{Edit, Fix};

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
        let mut by_file = BTreeMap::<_, Vec<&Fix>>::new();
        for fix in findings.iter().filter_map(|finding| finding.fix.as_ref()) {
            if fix.safe || with_unsafe {
                by_file.entry(fix.file()).or_default().push(fix);
            }
        }
        let before = self.fixes;
        for (file, fixes) in by_file {
            let source = &sources[file];
            if let Some(path) = &source.path
                && source.decoded.is_exact()
            {
                self.take_in(path, source, &fixes);
            }
        }
        self.fixes > before
    }

    fn take_in(&mut self, path: &Path, source: &Source, fixes: &[&Fix]) {
        let documents = crate::source::split::documents(source);
        let mut taken = BTreeMap::<Span, &Edit>::new();
        for fix in fixes {
            let touches = |edit: &Edit| {
                let up_to_its_end = ..=Span {
                    start: edit.span.end,
                    end: u32::MAX,
                    ..edit.span
                };
                taken
                    .range(up_to_its_end)
                    .next_back()
                    .is_some_and(|(other, _)| edit.span.start <= other.end)
            };
            if !fix.edits.iter().any(touches) && fix.does_only_what_it_means(source, &documents) {
                taken.extend(fix.edits.iter().map(|edit| (edit.span, edit)));
                self.fixes += 1;
            }
        }
        if taken.is_empty() {
            return;
        }
        let first_seen = || File {
            name: source.name.clone(),
            original: source.text().to_owned(),
            text: String::new(),
        };
        let file = self.files.entry(path.to_owned()).or_insert_with(first_seen);
        file.text = crate::yaml::edit::apply(source, source.whole(), taken.into_values());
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
                match current.encode(&file.text) {
                    Some(bytes) if current.text == file.original => {
                        crate::source::write::replace(path, &bytes)
                    }
                    _ => Err(io::Error::other("it changed while podlint ran")),
                }
            };
            write().map_err(|error| Fatal::new(format!("cannot fix {}: {error}", file.name)))?;
        }
        Ok(())
    }
}
