//! Finds the few names that a word could be a slip for, without a look at every name.

use std::ops::Range;

/// Up to this many names, all of them are given.
const FEW: usize = 64;
/// With more equally near names than three, none is offered, so a fourth is the last that matters.
const ENOUGH: usize = 4;

#[derive(Clone, Debug)]
pub(crate) struct NameIndex {
    names: Vec<String>,
    /// In lower case and without `-` and `_`, as slips are measured.
    plain: SortedKeys,
    forwards: SortedKeys,
    backwards: SortedKeys,
}

/// Each key with the place of its name, in the order of the keys.
#[derive(Clone, Debug)]
struct SortedKeys(Vec<(Vec<u8>, usize)>);

fn plain(name: &str) -> Vec<u8> {
    name.to_lowercase().replace(['-', '_'], "").into_bytes()
}

fn backwards(name: &str) -> Vec<u8> {
    name.bytes().rev().collect()
}

impl NameIndex {
    pub(crate) fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let names: Vec<_> = names.into_iter().map(str::to_owned).collect();
        let searched = if names.len() > FEW { &names[..] } else { &[] };
        Self {
            plain: SortedKeys::new(searched, plain),
            forwards: SortedKeys::new(searched, |name| name.into()),
            backwards: SortedKeys::new(searched, backwards),
            names,
        }
    }

    /// A short list, each with its place, among which [`crate::words::guesses`] finds what it would
    /// find among all.
    pub(crate) fn near(&self, word: &str) -> Vec<(usize, &str)> {
        let mut places: Vec<_> = if self.names.len() > FEW {
            self.search(word)
        } else {
            (0..self.names.len()).collect()
        };
        places.sort_unstable();
        places.dedup();
        places
            .into_iter()
            .map(|place| (place, self.names[place].as_str()))
            .collect()
    }

    pub(crate) fn names_near(&self, word: &str) -> Vec<&str> {
        self.near(word).into_iter().map(|(_, name)| name).collect()
    }

    fn search(&self, word: &str) -> Vec<usize> {
        let wanted = plain(word);
        for distance in 0..=(wanted.len() / 3).min(3) {
            let slips: Vec<_> = self
                .plain
                .within(&wanted, distance)
                .filter(|&place| self.names[place] != word)
                .take(ENOUGH)
                .collect();
            if !slips.is_empty() {
                return slips;
            }
        }
        let mut places = self.forwards.longer_or_shorter(word.as_bytes());
        places.extend(self.backwards.longer_or_shorter(&backwards(word)));
        places
    }
}

impl SortedKeys {
    fn new(names: &[String], key: impl Fn(&str) -> Vec<u8>) -> Self {
        let mut keys: Vec<_> = names.iter().map(|name| key(name)).zip(0..).collect();
        keys.sort_unstable();
        Self(keys)
    }

    fn starting_with(&self, prefix: &[u8]) -> Range<usize> {
        let start = self.0.partition_point(|(key, _)| &key[..] < prefix);
        start..start + self.0[start..].partition_point(|(key, _)| key.starts_with(prefix))
    }

    /// The keys that the word starts with, and the first few that start with it.
    fn longer_or_shorter(&self, word: &[u8]) -> Vec<usize> {
        let mut found: Vec<_> = self.starting_with(word).take(FEW).collect();
        for length in 3..word.len().min(256) {
            found.extend(
                self.starting_with(&word[..length])
                    .next()
                    .filter(|&first| self.0[first].0.len() == length),
            );
        }
        found
            .into_iter()
            .map(|position| self.0[position].1)
            .collect()
    }

    /// The keys at most `most` edits away. Keys with a common start share the work on it, and are
    /// passed over together once that start is too far from the word.
    fn within<'s>(&'s self, word: &'s [u8], most: usize) -> impl Iterator<Item = usize> + 's {
        // Row n has the distance from the first n letters of `last` to each start of the word.
        let mut rows = vec![(0..=word.len()).collect::<Vec<_>>()];
        let mut last: &[u8] = &[];
        let mut position = 0;
        std::iter::from_fn(move || {
            'keys: while let Some((key, place)) = self.0.get(position) {
                let shared = key.iter().zip(last).take_while(|(a, b)| a == b).count();
                rows.truncate(shared + 1);
                last = key;
                while rows.len() <= key.len() {
                    let row = next_row(&rows, key, word);
                    if row.iter().all(|&distance| distance > most) {
                        position = self.starting_with(&key[..rows.len()]).end;
                        continue 'keys;
                    }
                    rows.push(row);
                }
                position += 1;
                if rows[key.len()][word.len()] <= most {
                    return Some(*place);
                }
            }
            None
        })
    }
}

/// One step of the edit distance in which a swap of two letters counts as one edit.
fn next_row(rows: &[Vec<usize>], key: &[u8], word: &[u8]) -> Vec<usize> {
    let length = rows.len();
    let above = &rows[length - 1];
    let mut row = vec![length; word.len() + 1];
    for column in 1..=word.len() {
        let changed = above[column - 1] + usize::from(key[length - 1] != word[column - 1]);
        row[column] = changed.min(above[column] + 1).min(row[column - 1] + 1);
        if length > 1
            && column > 1
            && key[length - 1] == word[column - 2]
            && key[length - 2] == word[column - 1]
        {
            row[column] = row[column].min(rows[length - 2][column - 2] + 1);
        }
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words;

    #[test]
    fn the_short_list_gives_the_guesses_of_the_whole() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut word = |longest| -> String {
            (0..rng.usize(3..longest))
                .map(|_| rng.choice(['a', 'b', 'c', 'D', '1', '-']).unwrap())
                .collect()
        };
        let mut names: Vec<_> = (0..150).map(|_| word(14)).collect();
        names.sort_by_key(|name| backwards(name));
        names.dedup();
        let index = NameIndex::new(names.iter().map(String::as_str));
        let mut guessed = 0;
        for _ in 0..500 {
            let wanted = word(14);
            let expected = words::guesses(&wanted, names.iter().map(String::as_str));
            assert_eq!(
                words::guesses(&wanted, index.names_near(&wanted)),
                expected,
                "{wanted}"
            );
            guessed += usize::from(!expected.is_empty());
        }
        assert!(guessed > 100, "only {guessed} words had a guess");
    }
}
