//! Holds the tree against serde_yaml, which descends from libyaml as Kubernetes' parser does.

use serde_json::Value;

use super::{Fault, Tree};
use crate::source::Source;

/// Scalars that YAML 1.1 and 1.2 type alike.
const SCALARS: [&str; 16] = [
    "a",
    "two words",
    "é√",
    "'it''s'",
    "\"tab\\t\\u00e9\"",
    "\"\"",
    "null",
    "~",
    "true",
    "12",
    "-7",
    "0x1F",
    "1.5",
    "a#b",
    "http://x:80/y",
    "1.2.3",
];

fn flow(rng: &mut fastrand::Rng, depth: usize) -> String {
    let size = rng.usize(0..4);
    match if depth == 0 { 0 } else { rng.u8(0..4) } {
        1 => format!(
            "[{}]",
            (0..size)
                .map(|_| flow(rng, depth - 1))
                .collect::<Vec<_>>()
                .join(", ")
        ),
        2 => format!(
            "{{{}}}",
            (0..size)
                .map(|n| format!("k{n}: {}", flow(rng, depth - 1)))
                .collect::<Vec<_>>()
                .join(", ")
        ),
        _ => SCALARS[rng.usize(..SCALARS.len())].to_owned(),
    }
}

fn block(
    rng: &mut fastrand::Rng,
    depth: usize,
    indent: usize,
    anchors: &mut usize,
    out: &mut String,
) {
    let margin = " ".repeat(indent);
    let is_list = rng.u8(0..3) == 0;
    for n in 0..if rng.u8(0..12) == 0 {
        20
    } else {
        rng.usize(1..4)
    } {
        *out += &if is_list {
            format!("{margin}-")
        } else {
            format!("{margin}k{n}:")
        };
        match rng.u8(0..8) {
            0 | 1 if depth > 0 => {
                *out += if rng.bool() { " # note\n" } else { "\n" };
                let deeper = indent + rng.usize(1..5);
                block(rng, depth - 1, deeper, anchors, out);
            }
            2 => {
                *out += &format!(
                    " {}\n{margin}  one\n\n{margin}  # two\n",
                    ["|", "|-", ">", ">+"][rng.usize(0..4)]
                )
            }
            3 => {
                *out += &format!(" &a{anchors} {}\n", flow(rng, 2));
                *anchors += 1;
            }
            4 if *anchors > 0 => *out += &format!(" *a{}\n", rng.usize(0..*anchors)),
            5 => *out += "\n",
            _ => *out += &format!(" {}\n", flow(rng, 2)),
        }
    }
}

fn parse(text: &str) -> Result<Value, Fault> {
    let source = Source::of(text);
    Tree::parse(&source, source.whole())
        .map(|tree| tree.root().to_json())
        .map_err(|error| error.fault)
}

#[test]
fn random_documents_read_as_serde_yaml_reads_them() {
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..2000 {
        let mut text = String::new();
        block(&mut rng, 3, 0, &mut 0, &mut text);
        let text = if rng.bool() {
            text.replace('\n', "\r\n")
        } else {
            text
        };
        assert_eq!(
            parse(&text),
            Ok(serde_yaml::from_str(&text).unwrap()),
            "{text}"
        );
    }
}

#[test]
fn the_last_entry_wins_even_from_a_merge_key() {
    assert_eq!(
        parse("{a: 1, <<: [{a: 2}, {a: 3, b: 4}], b: 5, c: 6, c: 7}"),
        parse("{a: 2, b: 5, c: 7}")
    );
}

#[test]
fn what_only_kubectl_lets_pass_is_told_apart() {
    for text in ["a: \"b\"#c", "a: [-]", "a: \"it\\'s\""] {
        assert_eq!(parse(text), Err(Fault::Tolerated), "{text}");
    }
    for text in ["a: \"\\d\"", "a:\n\t- b", "a: b: c"] {
        assert_eq!(parse(text), Err(Fault::Invalid), "{text}");
    }
}
