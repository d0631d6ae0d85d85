//! Puts users' text into Markdown so that it stays text.

use crate::words::visible;

const MOST_CHARACTERS: usize = 500;
/// It shows as nothing, and keeps a code host from seeing a mention, a reference or an emoji.
const BREAK: &str = "&#8203;";

fn shortened(text: &str) -> String {
    let text = visible(text);
    text.chars()
        .take(MOST_CHARACTERS)
        .chain(text.chars().nth(MOST_CHARACTERS).map(|_| '…'))
        .collect()
}

/// No tag, cell, emphasis, formula, image, link, mention or reference.
pub(crate) fn literal(text: &str) -> String {
    let text = shortened(text);
    let mut escaped = String::new();
    for (at, next) in text.char_indices() {
        let rest = &text[at + next.len_utf8()..];
        let is_emoji = || {
            rest.split_once(':')
                .is_some_and(|(name, _)| !name.is_empty() && !name.contains([' ', '/']))
        };
        match next {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '|' => escaped += "&#124;",
            '\\' | '`' | '*' | '_' | '~' | '[' | ']' | '$' => escaped.extend(['\\', next]),
            '@' | '#' | '!' | '%' if rest.starts_with(|first: char| first.is_alphanumeric()) => {
                escaped += &format!("{next}{BREAK}")
            }
            ':' if is_emoji() => escaped += &format!(":{BREAK}"),
            _ => escaped.push(next),
        }
    }
    escaped
        .replace("://", r"\://")
        .replace("www.", r"www\.")
        .replace("GH-", &format!("GH{BREAK}-"))
}

/// As [`literal`], with what stands between backticks as code. Not for a table's cell.
pub(super) fn prose(text: &str) -> String {
    let text = shortened(text);
    let parts: Vec<_> = text.split('`').collect();
    let is_unpaired = parts.len() % 2 == 0
        || parts[1..parts.len().max(2) - 1]
            .iter()
            .any(|part| part.is_empty());
    if is_unpaired || text.contains('\\') {
        return literal(&text);
    }
    parts
        .iter()
        .enumerate()
        .map(|(place, part)| {
            if place % 2 == 1 {
                format!("`{part}`")
            } else {
                literal(part)
            }
        })
        .collect()
}

/// Lines to paste, in a fence that none of them can close.
pub(super) fn block(lines: &[&str], indent: &str) -> String {
    let longest = lines
        .iter()
        .flat_map(|line| line.split(|next| next != '`'))
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let lines: String = lines
        .iter()
        .map(|line| format!("{indent}{}\n", shortened(line)))
        .collect();
    format!("{indent}{fence}yaml\n{lines}{indent}{fence}\n")
}
