//! Offers the names that a file's cluster has, and leads from one to where it is declared.

use ls_types::{
    CompletionItem, CompletionItemKind, CompletionResponse, GotoDefinitionResponse, Position,
    TextEdit,
};

use super::cursor::{self, Cursor};
use super::server::Subject;
use crate::manifest::taint::Taint;
use crate::pipeline::names::{self, Names, Wanted};
use crate::source::{Sources, Span};
use crate::yaml::quoted;

/// A label may be on thousands of nodes.
const MOST_DEFINITIONS: usize = 50;

fn look_up(subject: &Subject<'_>, position: Position) -> Option<(Cursor, Names, Sources)> {
    let offset = subject.documents.offset(subject.document, position);
    let cursor = cursor::at(subject.document.text(), offset)?;
    let mut sources = Sources::new(subject.documents.file_system());
    let options = subject.project.working_options(subject.path);
    let names = names::find(&options, &mut sources, subject.path, &cursor.wanted).ok()?;
    Some((cursor, names, sources))
}

pub(super) fn items(subject: &Subject<'_>, position: Position) -> Option<CompletionResponse> {
    let (cursor, names, _) = look_up(subject, position)?;
    let text = subject.document.text();
    let is_quoted = text[..cursor.word.start].ends_with(['"', '\'']);
    let needs_colon = cursor.is_key
        && !text[cursor.word.end..]
            .trim_start_matches(' ')
            .starts_with(':');
    let range = subject
        .documents
        .range(subject.document, cursor.word.clone());
    let item = |(name, named): (String, names::Named)| {
        let written = match Taint::parse(&name, Span::default()) {
            _ if is_quoted => name.clone(),
            Some(taint) if cursor.wanted == Wanted::Taints => toleration(&taint),
            _ if needs_colon => format!("{}: ", quoted(&name)),
            _ => quoted(&name),
        };
        CompletionItem {
            kind: Some(if cursor.is_key {
                CompletionItemKind::PROPERTY
            } else {
                CompletionItemKind::VALUE
            }),
            detail: named.node_count(),
            text_edit: Some(TextEdit::new(range, written).into()),
            label: name,
            ..CompletionItem::default()
        }
    };
    Some(CompletionResponse::Array(
        names.into_iter().map(item).collect(),
    ))
}

/// On one line, since editors differ in how they indent further ones.
fn toleration(taint: &Taint) -> String {
    let key = quoted(&taint.key);
    let test = match taint.value.as_str() {
        "" => "operator: Exists".to_owned(),
        value => format!("value: {}", quoted(value)),
    };
    format!("{{key: {key}, {test}, effect: {}}}", taint.effect)
}

pub(super) fn definition(
    subject: &Subject<'_>,
    position: Position,
) -> Option<GotoDefinitionResponse> {
    let (cursor, mut names, sources) = look_up(subject, position)?;
    let mut places = names.remove(&subject.document.text()[cursor.word])?.places;
    places.sort();
    places.dedup();
    let locations = places
        .into_iter()
        .filter_map(|span| subject.documents.location(&sources, span));
    Some(GotoDefinitionResponse::Array(
        locations.take(MOST_DEFINITIONS).collect(),
    ))
}
