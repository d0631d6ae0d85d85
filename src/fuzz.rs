//! What the fuzzers in fuzz/ call. Each panics if a property does not hold. This is in no ordinary build.

use clap::ValueEnum;

use crate::fix::Edited;
use crate::gitops::flux::substitute::{Variable, substitute};
use crate::gitops::kustomize::remote::Address;
use crate::gitops::template::Engine;
use crate::lsp::cursor;
use crate::manifest::quantity::Quantity;
use crate::pipeline::outcome::Outcome;
use crate::pipeline::{self, Options};
use crate::report::{Format, Report, human};
use crate::rules::invalid_yaml;
use crate::severity::Severity;
use crate::source::{FileSystem, Source, Sources, split};
use crate::yaml::{Node, Text, Tree, emit};

const NODES: &str = include_str!("../examples/nodes.yaml");
const MANIFESTS: &str = include_str!("../examples/shop.yaml");
/// YAML allows a key 1,024 characters, and an escape takes up to six.
const LONGEST_KEY: usize = 160;

/// Every span of every document lies within it, on character boundaries.
pub fn tree(data: &[u8]) {
    fn visit(node: Node<'_>, source: &Source) {
        assert!(
            [node.span(), node.place()]
                .iter()
                .all(|span| source.text().get(span.range()).is_some())
        );
        node.embedded();
        node.children().for_each(|child| visit(child, source));
    }
    let source = source_of(data);
    for document in split::documents(&source) {
        match Tree::parse(&source, document.span) {
            Ok(tree) => visit(tree.root(), &source),
            Err(error) => assert!(document.span.contains(error.span)),
        }
    }
}

fn source_of(data: &[u8]) -> Source {
    let text = String::from_utf8_lossy(data).into_owned();
    Source::new(Default::default(), String::new(), None, text.into())
}

/// The small languages: Flux's variables, Go templates, kustomize's addresses, emitted YAML and a half-typed line.
pub fn expression(data: &[u8]) {
    let source = source_of(data);
    let text = source.text();
    let value = Text::new("é-value", source.whole());
    let substituted = substitute(&source, &|name| match name.len() % 3 {
        0 => Variable::Undefined,
        1 => Variable::Is(&value),
        _ => Variable::Unknown,
    });
    for replacement in &substituted.replacements {
        assert!(text.get(replacement.input.clone()).is_some());
        assert!(substituted.text.get(replacement.output.clone()).is_some());
    }

    static ENGINE: std::sync::LazyLock<Engine> =
        std::sync::LazyLock::new(|| Engine::new().with_helpers(Vec::new()));
    let parameters = serde_json::json!({"a": "é-value", "b": [1, "x"], "c": {"d": true}});
    let _ = ENGINE.render(text, &parameters);
    Address::parse(text);

    let written = serde_json::json!({ text: [text] });
    if text.len() < LONGEST_KEY {
        assert_eq!(emit::from_text(&emit::to_text(&written)), Ok(written));
    }
    if let Some(cursor) = cursor::at(text, text.find('|').unwrap_or(text.len())) {
        assert!(text.get(cursor.word).is_some());
    }
}

/// A quantity prints as one that reads back the same.
pub fn quantity(data: &[u8]) {
    if let Some(quantity) = Quantity::parse(&String::from_utf8_lossy(data)) {
        assert_eq!(Quantity::parse(&quantity.show("memory")), Some(quantity));
    }
}

/// Any inventory is read or refused, as a file that is named and as one in a folder.
pub fn inventory(data: &[u8]) {
    lint(&mut Sources::new(files(data, MANIFESTS.as_bytes())));
    let in_folder = [("nodes/one.yaml", data), ("app.yaml", MANIFESTS.as_bytes())];
    lint(&mut Sources::new(FileSystem::in_memory(in_folder)));
}

/// Any manifest is judged, and its fixes come to an end and break no document.
pub fn manifest(data: &[u8]) {
    let saved = files(NODES.as_bytes(), data);
    let mut edited = Edited::default();
    let mut broken_before = None;
    for _ in 0..=data.len() {
        let mut sources = Sources::new(edited.over(&saved));
        let Some(outcome) = lint(&mut sources) else {
            return;
        };
        let unparsed = outcome
            .findings
            .iter()
            .filter(|finding| finding.rule == &invalid_yaml::RULE);
        let broken = unparsed.count() + outcome.skipped.len();
        assert!(
            broken <= *broken_before.get_or_insert(broken),
            "a fix broke a document:\n{}",
            edited.diff()
        );
        if !edited.take(&outcome.findings, &sources, true) {
            return;
        }
    }
    panic!("the fixes do not end:\n{}", edited.diff());
}

fn files(nodes: &[u8], manifests: &[u8]) -> FileSystem {
    FileSystem::in_memory([("nodes", nodes), ("app.yaml", manifests)])
}

/// Runs the pipeline and every format.
fn lint(sources: &mut Sources) -> Option<Outcome> {
    let options = Options {
        nodes: vec!["nodes".into()],
        paths: vec!["app.yaml".into()],
        tabulate: true,
        ..Options::default()
    };
    let outcome = pipeline::run(&options, sources)
        .inspect_err(|fault| drop(human::fatal(fault, sources, false)))
        .ok()?;
    for &format in Format::value_variants() {
        Report {
            width: 80,
            outcome: &outcome,
            sources,
            color: false,
            failing: Severity::Error,
        }
        .write(format, &mut Vec::new())
        .expect("a write to memory");
    }
    Some(outcome)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const INVENTORIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/inventories");
    const SLIPS: [&str; 9] = ["\"", "[", "{{ x }}", "${X}", "\t", "*", ": ", "\n", "-9"];

    fn with_a_slip(text: &str, dice: &mut fastrand::Rng) -> String {
        let at = text.floor_char_boundary(dice.usize(..text.len()));
        let end = text.floor_char_boundary(at + dice.usize(..4));
        [&text[..at], SLIPS[dice.usize(..SLIPS.len())], &text[end..]].concat()
    }

    #[test]
    fn each_sample_inventory_is_read_and_survives_slips() {
        for entry in fs::read_dir(INVENTORIES).unwrap() {
            let path = entry.unwrap().path();
            let text = fs::read_to_string(&path).unwrap();
            let outcome = lint(&mut Sources::new(files(
                text.as_bytes(),
                MANIFESTS.as_bytes(),
            )));
            assert!(outcome.is_some(), "{}", path.display());
            let mut dice = fastrand::Rng::with_seed(1);
            for _ in 0..4 {
                inventory(with_a_slip(&text, &mut dice).as_bytes());
            }
        }
    }

    #[test]
    fn no_slip_in_a_talos_config_shows_a_key() {
        let config = fs::read_to_string(format!("{INVENTORIES}/talos.yaml")).unwrap();
        let options = Options {
            nodes: vec!["nodes".into()],
            ..Options::default()
        };
        let mut dice = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let text = with_a_slip(&config, &mut dice);
            let mut sources = Sources::new(files(text.as_bytes(), b""));
            let first = sources.upcoming_id(0);
            let shown = match pipeline::inventory(&options, &mut sources) {
                // A finding may quote any line that is left.
                Ok(inventory) => inventory.to_pool_file() + sources[first].text(),
                Err(fault) => human::fatal(&fault, &sources, false),
            };
            assert!(!shown.contains("made-up"), "{text}\n{shown}");
        }
    }

    #[test]
    fn the_examples_and_past_crashes_pass() {
        let crashes = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/crashes")).unwrap();
        let crashes = crashes.map(|entry| fs::read(entry.unwrap().path()).unwrap());
        for data in crashes.chain([NODES.into(), MANIFESTS.into()]) {
            [tree, expression, quantity, inventory, manifest]
                .iter()
                .for_each(|target| target(&data));
        }
    }
}
