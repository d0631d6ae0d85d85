//! Tables for a terminal.

use std::io::{self, Write};

use super::visible;

const GAP: usize = 2;
const NARROWEST: usize = 8;

fn natural_widths(rows: &[Vec<String>]) -> Vec<usize> {
    let width = |column: usize| {
        rows.iter()
            .map(|row| visible(&row[column]).chars().count())
            .max()
            .unwrap_or(0)
    };
    (0..rows.first().map_or(0, Vec::len)).map(width).collect()
}

fn total(widths: &[usize]) -> usize {
    widths.iter().sum::<usize>() + GAP * widths.len().saturating_sub(1)
}

/// How wide the table is with no cell wrapped.
pub(super) fn natural_width(rows: &[Vec<String>]) -> usize {
    total(&natural_widths(rows))
}

/// Wraps the cells of the widest columns until the table fits. A blank line follows.
pub(super) fn write(rows: &[Vec<String>], width: usize, out: &mut impl Write) -> io::Result<()> {
    let mut widths: Vec<_> = natural_widths(rows)
        .into_iter()
        .map(|own| own.min(width))
        .collect();
    while total(&widths) > width
        && let Some(widest) = widths.iter_mut().filter(|own| **own > NARROWEST).max()
    {
        *widest -= 1;
    }
    for row in rows {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(text, &width)| wrapped(&visible(text), width))
            .collect();
        for number in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let parts = cells.iter().zip(&widths).map(|(lines, width)| {
                format!("{:width$}  ", lines.get(number).map_or("", String::as_str))
            });
            writeln!(out, "{}", parts.collect::<String>().trim_end())?;
        }
    }
    writeln!(out)
}

/// Its later lines are set in a little further.
pub(super) fn paragraph(
    text: &str,
    indent: usize,
    width: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    for (number, line) in wrapped(&visible(text), width.saturating_sub(indent + GAP))
        .iter()
        .enumerate()
    {
        writeln!(
            out,
            "{}{line}",
            " ".repeat(indent + if number > 0 { GAP } else { 0 })
        )?;
    }
    Ok(())
}

/// Breaks between words, and inside a word that is wider than a line.
fn wrapped(text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width.max(1))
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .word_separator(textwrap::WordSeparator::AsciiSpace);
    textwrap::wrap(text, options)
        .into_iter()
        .map(String::from)
        .collect()
}
