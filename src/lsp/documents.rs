//! The files that are open in the editor.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ls_types::{Location, Position, Range, TextDocumentContentChangeEvent, TextDocumentItem, Uri};

use super::positions::Encoding;
use crate::source::{FileId, FileSystem, Source, Sources, Span, split};
use crate::yaml::Tree;

const BYTE_ORDER_MARK: char = '\u{feff}';

pub(super) struct Documents {
    /// By the path that the pipeline knows each by.
    pub open: BTreeMap<PathBuf, Document>,
    pub disk: FileSystem,
    /// The editor's folders: where each really is, and the editor's name for it.
    pub folders: Vec<(PathBuf, PathBuf)>,
    encoding: Encoding,
}

pub(super) struct Document {
    pub uri: Uri,
    pub version: i32,
    /// As the editor has it.
    source: Source,
    /// Some version of it was YAML. A template never is.
    has_parsed: bool,
    /// It was YAML, and the last edit of any file left it broken and unsaved.
    pub is_half_typed: bool,
}

pub(super) fn source_of(text: String) -> Source {
    Source::new(FileId::default(), String::new(), None, text.into())
}

impl Document {
    /// As the pipeline reads it.
    pub(super) fn text(&self) -> &str {
        let text = self.source.text();
        text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
    }

    fn mark_length(&self) -> usize {
        self.source.text().len() - self.text().len()
    }

    fn parses(&self) -> bool {
        self.syntax_error().is_none()
    }

    fn syntax_error(&self) -> Option<Span> {
        let mut documents = split::documents(&self.source).into_iter();
        documents.find_map(|document| Some(Tree::parse(&self.source, document.span).err()?.span))
    }
}

impl Documents {
    pub(super) fn new(disk: FileSystem, encoding: Encoding) -> Self {
        Self {
            open: BTreeMap::new(),
            disk,
            folders: Vec::new(),
            encoding,
        }
    }

    /// Nothing for a text that is no file, such as an untitled one or the old side of a diff.
    pub(super) fn path_of(&self, uri: &Uri) -> Option<PathBuf> {
        let mut open = self.open.iter();
        if let Some((path, _)) = open.find(|(_, document)| document.uri == *uri) {
            return Some(path.clone());
        }
        if uri.scheme().as_str() != "file" {
            return None;
        }
        let path = uri.to_file_path()?;
        // A new file may lie in new folders, and those below a link.
        let mut above = path.ancestors();
        let folder = above.find(|folder| self.disk.is_folder(folder))?;
        let mut real = self.disk.absolute(folder);
        real.extend(path.strip_prefix(folder).ok()?);
        Some(real)
    }

    pub(super) fn add_folder(&mut self, uri: &Uri) {
        if let (Some(real), Some(named)) = (self.path_of(uri), uri.to_file_path()) {
            self.folders.push((real, named.into_owned()));
        }
    }

    /// Under another name, the editor would open the file a second time.
    fn uri_of(&self, path: &Path) -> Option<Uri> {
        let mut folders = self.folders.iter();
        let named =
            folders.find_map(|(real, named)| Some(named.join(path.strip_prefix(real).ok()?)));
        Uri::from_file_path(named.as_deref().unwrap_or(path))
    }

    /// Where its YAML breaks, or else its start.
    pub(super) fn place_of_a_fault(&self, document: &Document) -> Location {
        let span = document.syntax_error().unwrap_or_default();
        Location::new(
            document.uri.clone(),
            self.encoding.range(&document.source, span),
        )
    }

    pub(super) fn add(&mut self, path: PathBuf, item: TextDocumentItem) {
        let mut document = Document {
            uri: item.uri,
            version: item.version,
            source: source_of(item.text),
            has_parsed: false,
            is_half_typed: false,
        };
        document.has_parsed = document.parses();
        self.open.insert(path, document);
    }

    pub(super) fn edit(
        &mut self,
        path: &Path,
        version: i32,
        changes: Vec<TextDocumentContentChangeEvent>,
    ) {
        for document in self.open.values_mut() {
            document.is_half_typed = false;
        }
        let Some(document) = self.open.get_mut(path) else {
            return;
        };
        for change in changes {
            let mut text = change.text;
            if let Some(range) = change.range {
                let old = &document.source;
                let start = self.encoding.offset(old, range.start);
                let end = self.encoding.offset(old, range.end).max(start);
                text = [&old.text()[..start], &text, &old.text()[end..]].concat();
            }
            document.source = source_of(text);
        }
        let parses = document.parses();
        document.version = version;
        document.is_half_typed = document.has_parsed && !parses;
        document.has_parsed |= parses;
    }

    /// The disk, with the editor's texts in front of it.
    pub(super) fn file_system(&self) -> FileSystem {
        let texts = self.open.iter();
        self.disk
            .with_buffers(texts.map(|(path, document)| (path.clone(), document.text().to_owned())))
    }

    /// An offset into [`Document::text`].
    pub(super) fn offset(&self, document: &Document, position: Position) -> usize {
        let offset = self.encoding.offset(&document.source, position);
        offset.saturating_sub(document.mark_length())
    }

    /// Of some bytes of [`Document::text`].
    pub(super) fn range(&self, document: &Document, bytes: std::ops::Range<usize>) -> Range {
        let mark = document.mark_length();
        let span = document.source.span(bytes.start + mark..bytes.end + mark);
        self.encoding.range(&document.source, span)
    }

    /// Nothing for rendered text, which is in no file.
    pub(super) fn location(&self, sources: &Sources, span: Span) -> Option<Location> {
        let source = &sources[span.file];
        let path = source.path.as_ref()?;
        Some(match self.open.get(path) {
            Some(document) => {
                Location::new(document.uri.clone(), self.range(document, span.range()))
            }
            None => Location::new(self.uri_of(path)?, self.encoding.range(source, span)),
        })
    }
}
