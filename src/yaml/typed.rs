//! Reads podlint's own files, the config and pool files, into typed structs.

use serde::de::DeserializeOwned;
use serde_saphyr::{Location, Spanned};

use super::Text;
use crate::fatal::{Fatal, Result};
use crate::source::{Source, Span};
use crate::words::did_you_mean;

/// The library speaks of Rust's types and the parser's events.
const PLAINER: [(&str, &str); 5] = [
    (
        "invalid u32",
        "this must be a whole number, zero or more, without quotes",
    ),
    (
        "invalid boolean",
        "this must be true or false, without quotes",
    ),
    (
        "expected sequence start",
        "this must be a list, such as [a, b]",
    ),
    (
        "expected mapping start",
        "this must be a mapping, such as {key: value}",
    ),
    ("expected string scalar", "this must be a string"),
];

pub(crate) fn read<T: DeserializeOwned>(source: &Source) -> Result<T> {
    // The library's budget is for small files. Without aliases, no text has more nodes than bytes.
    let most = source.text().len().max(250_000);
    let options = serde_saphyr::options! {
        with_snippet: false,
        budget: serde_saphyr::budget! { max_nodes: most, max_events: 4 * most },
    };
    serde_saphyr::from_str_with_options(source.text(), options).map_err(|error| {
        let rendered = error.to_string();
        let message = rendered
            .rsplit_once(" at line ")
            .map_or(rendered.as_str(), |(message, _)| message);
        let message = PLAINER
            .iter()
            .find(|(own, _)| *own == message)
            .map_or(message, |(_, plain)| plain);
        let place = error
            .location()
            .map_or(source.span(0..0), |location| span(source, location));
        let (cause, expected) = message
            .split_once(", expected one of")
            .unwrap_or((message, ""));
        let names = expected
            .split([',', '`', ' '])
            .filter(|name| !name.is_empty());
        let guess = did_you_mean(cause.split('`').nth(1).unwrap_or_default(), names);
        let message = if guess.is_empty() { message } else { cause };
        Fatal::at(place, format!("{}: {message}", source.name)).help(guess)
    })
}

pub(crate) fn span(source: &Source, location: Location) -> Span {
    let start = location.span().byte_offset().unwrap_or(0) as usize;
    source.span(start..start + location.span().byte_len().unwrap_or(0) as usize)
}

pub(crate) fn text(source: &Source, string: &Spanned<String>) -> Text {
    Text::new(string.value.as_str(), span(source, string.referenced))
}
