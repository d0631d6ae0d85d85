//! Small pieces of English that messages share.

use std::borrow::Cow;
use std::fmt::Display;

/// "1 node", "3 nodes".
pub(crate) fn count<N: Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    format!(
        "{number} {noun}{}",
        if number == N::from(1) { "" } else { "s" }
    )
}

/// The form of a verb or pronoun for that many.
pub(crate) fn agree<'a, N: PartialEq + From<u8>>(
    number: N,
    one: &'a str,
    many: &'a str,
) -> &'a str {
    if number == N::from(1) { one } else { many }
}

/// "only 2", or "none".
pub(crate) fn only(number: u64) -> String {
    if number == 0 {
        "none".to_owned()
    } else {
        format!("only {number}")
    }
}

/// "both a and b", "all of a, b and c".
pub(crate) fn all_of<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    let lead = ["", "", "both "].get(items.len()).unwrap_or(&"all of ");
    format!("{lead}{}", list(items))
}

/// Clauses as one sentence of advice: "Do this, do that, or do the other."
pub(crate) fn choices<T: Display>(clauses: impl IntoIterator<Item = T>) -> String {
    let mut clauses: Vec<_> = clauses
        .into_iter()
        .map(|clause| clause.to_string())
        .collect();
    if let [_, .., last] = &mut clauses[..] {
        last.insert_str(0, "or ");
    }
    let text = clauses.join(", ");
    let mut letters = text.chars();
    letters
        .next()
        .map(|first| format!("{}{}.", first.to_uppercase(), letters.as_str()))
        .unwrap_or_default()
}

/// "a, b and c", cut short after a few.
pub(crate) fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    joined(items, "and")
}

/// "a, b or c", cut short after a few.
pub(crate) fn either<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    joined(items, "or")
}

fn joined<T: Display>(items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    const MOST: usize = 5;
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items
        .by_ref()
        .take(MOST)
        .map(|item| item.to_string())
        .collect();
    let rest = items.count();
    if rest > 0 {
        shown.push(format!("{rest} more"));
    }
    match shown.split_last() {
        Some((last, others)) if !others.is_empty() => {
            format!("{} {conjunction} {last}", others.join(", "))
        }
        _ => shown.concat(),
    }
}

/// The candidates that `word` is most likely a slip for: several, if they are equally near.
pub(crate) fn near_misses<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Vec<&'a str> {
    let plain = |text: &str| text.to_lowercase().replace(['-', '_'], "");
    let wanted = plain(word);
    let mut nearest = (wanted.len() / 3).min(3);
    let mut found = Vec::new();
    for candidate in candidates {
        if candidate == word
            || candidate.len().abs_diff(word.len()) > 6
            || found.contains(&candidate)
        {
            continue;
        }
        let distance = strsim::osa_distance(&wanted, &plain(candidate));
        if distance < nearest {
            nearest = distance;
            found.clear();
        }
        if distance == nearest {
            found.push(candidate);
        }
    }
    found
}

/// The best guess at what was meant: a slip of the keys, or else a longer or shorter form of the word.
pub(crate) fn closest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str> + Clone,
) -> Option<&'a str> {
    let extends = |long: &str, short: &str| {
        short.len() >= 3 && (long.starts_with(short) || long.ends_with(short))
    };
    let slip = near_misses(word, candidates.clone()).first().copied();
    slip.or_else(|| {
        candidates
            .into_iter()
            .find(|&other| other != word && (extends(word, other) || extends(other, word)))
    })
}

/// Every best guess, or none if so many are equally near that they say nothing.
pub(crate) fn guesses<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str> + Clone,
) -> Vec<&'a str> {
    match near_misses(word, candidates.clone()) {
        slips if slips.is_empty() => closest(word, candidates).into_iter().collect(),
        slips if slips.len() > 3 => Vec::new(),
        slips => slips,
    }
}

/// "Did you mean `x`?", or nothing.
pub(crate) fn did_you_mean<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str> + Clone,
) -> String {
    let guesses = either(
        guesses(word, candidates)
            .into_iter()
            .map(|guess| format!("`{guess}`")),
    );
    if guesses.is_empty() {
        guesses
    } else {
        format!("Did you mean {guesses}?")
    }
}

/// A character that could move the cursor, reorder a line, or start a new one.
pub(crate) fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Text on one line, with every character that is not plain spelt out.
pub(crate) fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(
        text.chars()
            .map(|next| {
                if is_unsafe(next) {
                    next.escape_default().to_string()
                } else {
                    next.to_string()
                }
            })
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_are_cut_short() {
        assert_eq!(list(["a"]), "a");
        assert_eq!(either(["a", "b", "c"]), "a, b or c");
        assert_eq!(list(1..=8), "1, 2, 3, 4, 5 and 3 more");
    }

    #[test]
    fn a_tie_is_offered_whole_unless_it_is_wide() {
        assert_eq!(
            did_you_mean("zone-b", ["zone-a", "zone-c"]),
            "Did you mean `zone-a` or `zone-c`?"
        );
        assert_eq!(
            did_you_mean("node-9", ["node-1", "node-2", "node-3", "node-4"]),
            ""
        );
    }

    #[test]
    fn clauses_make_one_sentence() {
        assert_eq!(choices(["wait"]), "Wait.");
        assert_eq!(choices(["wait", "pay", "leave"]), "Wait, pay, or leave.");
    }

    #[test]
    fn guesses_slips_and_longer_forms_but_not_strangers() {
        assert_eq!(
            closest("worker1", ["worker-2", "worker-1"]),
            Some("worker-1")
        );
        assert_eq!(closest("ssd-pro", ["hdd", "ssd"]), Some("ssd"));
        assert_eq!(
            closest("zone", ["topology.kubernetes.io/zone"]),
            Some("topology.kubernetes.io/zone")
        );
        assert_eq!(closest("gpu", ["web", "batch"]), None);
    }
}
