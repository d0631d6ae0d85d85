//! The plugins of Argo CD: which only run `kustomize build`, and which take a folder unasked.

use std::collections::BTreeSet;
use std::path::Path;

use rustc_hash::FxHashMap;

use crate::source::{FileSystem, Source, split, walk};
use crate::yaml::{Node, Tree};

const KIND: &str = "ConfigManagementPlugin";
/// A ConfigMap in a string of Helm values holds its plugin two strings deep.
const MOST_EMBEDDED: usize = 2;

#[derive(Default)]
pub(crate) struct Plugins {
    /// By name, whether each of its definitions only runs kustomize.
    runs_kustomize: FxHashMap<String, bool>,
    /// Each pattern of a `discover`, with its plugin's name.
    patterns: BTreeSet<(String, String)>,
}

impl Plugins {
    pub(crate) fn is_kustomize(&self, name: &str) -> bool {
        self.runs_kustomize.get(name) == Some(&true)
    }

    /// Those that would take the folder of an Application that states no type of source.
    pub(crate) fn discovering(&self, fs: &FileSystem, folder: &Path) -> Vec<String> {
        let matches = |pattern: &str| !walk::matching(fs, folder, pattern).is_empty();
        let found = self.patterns.iter().filter(|(pattern, _)| matches(pattern));
        found.map(|(_, name)| name.clone()).collect()
    }

    /// A plugin is defined in a ConfigMap, or in the values of Argo CD's chart wherever they stand.
    pub(crate) fn add_file(&mut self, source: &Source) {
        let text = source.text();
        if !text.contains("generate:") || !(text.contains("cmp:") || text.contains(KIND)) {
            return;
        }
        for document in split::documents(source) {
            if let Ok(tree) = Tree::parse(source, document.span) {
                self.search(tree.root(), 0);
            }
        }
    }

    fn search(&mut self, node: Node<'_>, depth: usize) {
        if node.get("kind").is(KIND) {
            self.add(
                node.at("metadata.name").str().unwrap_or_default(),
                node.get("spec"),
            );
        } else if node.name() == "cmp" {
            for plugin in node.get("plugins").entries() {
                self.add(plugin.name(), plugin);
            }
        } else if node.str().is_some_and(|text| text.contains("generate:")) {
            if depth < MOST_EMBEDDED
                && let Some(tree) = node.embedded()
            {
                self.search(tree.root(), depth + 1);
            }
        } else {
            node.children().for_each(|child| self.search(child, depth));
        }
    }

    fn add(&mut self, name: &str, spec: Node<'_>) {
        let name = match spec.get("version").text() {
            Some(version) => format!("{name}-{version}"),
            None => name.to_owned(),
        };
        let pattern = spec.at("discover.fileName").text();
        if let Some(pattern) = pattern.or(spec.at("discover.find.glob").text()) {
            self.patterns.insert((pattern.to_string(), name.clone()));
        }
        *self.runs_kustomize.entry(name).or_insert(true) &= only_runs_kustomize(spec);
    }
}

fn only_runs_kustomize(spec: Node<'_>) -> bool {
    let parts = spec
        .at("generate.command")
        .items()
        .chain(spec.at("generate.args").items());
    let words: Vec<_> = parts
        .filter_map(Node::str)
        .flat_map(str::split_whitespace)
        .collect();
    let command = match &words[..] {
        ["sh" | "bash" | "/bin/sh" | "/bin/bash", "-c", script @ ..] => script,
        command => command,
    };
    let ["kustomize", "build", options @ ..] = command else {
        return false;
    };
    !spec.get("init").exists()
        && options
            .iter()
            .all(|option| matches!(*option, "." | "--enable-helm"))
}
