//! Finds, reads and splits inputs, and owns their text.

mod file_system;
pub(crate) mod git;
mod lines;
pub(crate) mod paths;
pub(crate) mod read;
pub(crate) mod split;
pub(crate) mod walk;
pub(crate) mod write;

use std::ops::{Index, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::OnceLock;

pub(crate) use file_system::{FileKind, FileSystem, NOT_REGULAR};
use lines::Lines;
pub(crate) use lines::{Position, filled_lines};
use read::Decoded;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId(u32);

/// A range of bytes in a source's decoded text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The limit on file size keeps every offset within 32 bits.
    pub(crate) fn new(file: FileId, range: Range<usize>) -> Self {
        Self {
            file,
            start: range.start as u32,
            end: range.end as u32,
        }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub id: FileId,
    /// What reports call it.
    pub name: String,
    /// Absolute. Standard input and rendered text have none.
    pub path: Option<PathBuf>,
    pub decoded: Decoded,
    lines: OnceLock<Lines>,
}

impl Source {
    pub(crate) fn new(id: FileId, name: String, path: Option<PathBuf>, decoded: Decoded) -> Self {
        Self {
            id,
            name,
            path,
            decoded,
            lines: OnceLock::new(),
        }
    }

    pub(crate) fn text(&self) -> &str {
        &self.decoded.text
    }

    pub(crate) fn span(&self, range: Range<usize>) -> Span {
        Span::new(self.id, range)
    }

    /// The span of `part`, which must be a slice of this source's text.
    pub(crate) fn span_of(&self, part: &str) -> Span {
        let start = part.as_ptr().addr() - self.text().as_ptr().addr();
        self.span(start..start + part.len())
    }

    pub(crate) fn whole(&self) -> Span {
        self.span_of(self.text())
    }

    pub(crate) fn slice(&self, span: Span) -> &str {
        self.text().get(span.range()).unwrap_or_default()
    }

    pub(crate) fn position(&self, offset: u32) -> Position {
        self.lines().position(self.text(), offset as usize)
    }

    /// The number, from 1, of the line that holds `offset`.
    pub(crate) fn line_number(&self, offset: u32) -> usize {
        self.lines().number(offset as usize)
    }

    /// A line, numbered from 1, with its line end.
    pub(crate) fn line(&self, number: usize) -> Option<&str> {
        self.lines()
            .range(number, self.text().len())
            .map(|range| &self.text()[range])
    }

    fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| Lines::new(self.text()))
    }
}

/// Every text that a span may point into, and the file system that they are read from.
#[derive(Debug)]
pub(crate) struct Sources {
    pub fs: FileSystem,
    texts: Vec<Arc<Source>>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read {name}: {cause}")]
pub(crate) struct Unreadable {
    name: String,
    cause: std::io::Error,
}

impl Sources {
    pub(crate) fn new(fs: FileSystem) -> Self {
        Self {
            fs,
            texts: Vec::new(),
        }
    }

    /// The id that the source added `ahead` places from now will have, so that sources can be made in parallel.
    pub(crate) fn upcoming_id(&self, ahead: usize) -> FileId {
        FileId((self.texts.len() + ahead) as u32)
    }

    /// The sources that were added from `first` on.
    pub(crate) fn since(&self, first: FileId) -> impl Iterator<Item = &Source> {
        self.texts[first.0 as usize..].iter().map(Arc::as_ref)
    }

    /// As [`Self::since`], for another run to [`push`](Self::push).
    pub(crate) fn shared_since(&self, first: FileId) -> Vec<Arc<Source>> {
        self.texts[first.0 as usize..].to_vec()
    }

    pub(crate) fn push(&mut self, source: impl Into<Arc<Source>>) -> FileId {
        let source = source.into();
        let id = source.id;
        debug_assert_eq!(id, self.upcoming_id(0));
        self.texts.push(source);
        id
    }

    pub(crate) fn add(&mut self, name: String, path: Option<PathBuf>, decoded: Decoded) -> FileId {
        self.push(Source::new(self.upcoming_id(0), name, path, decoded))
    }

    /// Blanks all of a text but these parts, which keep their places.
    pub(crate) fn redact(&mut self, file: FileId, kept: &[Span]) {
        let text = &mut Arc::make_mut(&mut self.texts[file.0 as usize]).decoded.text;
        let mut blank: String = text
            .bytes()
            .map(|byte| {
                if matches!(byte, b'\n' | b'\r') {
                    byte as char
                } else {
                    ' '
                }
            })
            .collect();
        kept.iter()
            .for_each(|span| blank.replace_range(span.range(), &text[span.range()]));
        *text = blank;
    }

    /// Reads a file that podlint cannot do without, or standard input for `-`.
    pub(crate) fn open(&mut self, path: &Path) -> Result<FileId, Unreadable> {
        let (name, absolute, decoded) = if path == Path::new("-") {
            ("<stdin>".to_owned(), None, read::stdin())
        } else {
            (
                paths::display(path),
                Some(self.fs.absolute(path)),
                self.fs.read(path),
            )
        };
        match decoded {
            Ok(decoded) => Ok(self.add(name, absolute, decoded)),
            Err(cause) => Err(Unreadable { name, cause }),
        }
    }
}

impl Index<FileId> for Sources {
    type Output = Source;

    fn index(&self, id: FileId) -> &Source {
        &self.texts[id.0 as usize]
    }
}

#[cfg(test)]
impl Source {
    pub(crate) fn of(text: &str) -> Self {
        Self::new(
            FileId::default(),
            "test.yaml".to_owned(),
            None,
            Decoded::from(text.to_owned()),
        )
    }
}
