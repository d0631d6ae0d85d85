//! Holds the objects that podlint would judge against those that Flux and Helmfile print.

mod flux;
mod helmfile;

use std::collections::BTreeMap;
use std::process::Command;

use fastrand::Rng;
use serde_json::Value;
use tempfile::TempDir;

use crate::gitops::units::{Role, Scope};
use crate::pipeline::plan::Extent;
use crate::pipeline::{Options, load, plan, project};
use crate::source::{FileSystem, Source, Sources, split};
use crate::yaml::Tree;

/// By kind, namespace and name.
type Objects = BTreeMap<String, Value>;

#[derive(Default)]
struct Case(Vec<(String, String)>);

impl Case {
    fn add(&mut self, name: &str, text: impl Into<String>) {
        self.0.push((name.to_owned(), text.into()));
    }

    fn write(&self) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in self
            .0
            .iter()
            .map(|(name, text)| (name.as_str(), text.as_str()))
            .chain([(".git/HEAD", "")])
        {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        folder
    }

    /// `command` prints what the real tool deploys from the file `root`.
    fn compare(&self, root: &str, command: &mut Command) {
        let folder = self.write();
        let output = command.current_dir(folder.path()).output().unwrap();
        let files: String = self
            .0
            .iter()
            .map(|(name, text)| format!("# {name}\n{text}\n"))
            .collect();
        assert!(
            output.status.success(),
            "{files}\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let expected = objects(&Source::of(&String::from_utf8_lossy(&output.stdout)), None);
        let found = deployed(&folder, root);
        assert!(
            found == expected,
            "{files}\npodlint: {}\nreal tool: {}",
            serde_json::json!(found),
            serde_json::json!(expected)
        );
    }
}

/// `PODLINT_CASES` asks for a longer run.
fn seeds() -> impl Iterator<Item = Rng> {
    let count = std::env::var("PODLINT_CASES").map_or(25, |count| count.parse().unwrap());
    (0..count).map(Rng::with_seed)
}

/// Each line with the chance of one in two.
fn some_of(rng: &mut Rng, lines: &[&str]) -> String {
    lines
        .iter()
        .filter(|_| rng.bool())
        .map(|line| format!("{line}\n"))
        .collect()
}

fn one_of<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// The Deployments, without the labels by which Flux knows its own.
fn objects(source: &Source, scope: Option<&Scope>) -> Objects {
    let mut objects = Objects::new();
    for document in split::documents(source) {
        let mut object = Tree::parse(source, document.span).unwrap().root().to_json();
        if object["kind"] != "Deployment" {
            continue;
        }
        let metadata = object["metadata"].as_object_mut().unwrap();
        if let Some(namespace) = scope.and_then(|scope| scope.namespace.as_deref()) {
            metadata.insert("namespace".to_owned(), namespace.into());
        } else if let Some(namespace) = scope.and_then(|scope| scope.default_namespace.as_deref()) {
            metadata.entry("namespace").or_insert(namespace.into());
        }
        if let Some(Value::Object(labels)) = metadata.get_mut("labels") {
            labels.retain(|key, _| !key.starts_with("kustomize.toolkit.fluxcd.io/name"));
        }
        metadata.retain(|_, field| field.as_object().is_none_or(|entries| !entries.is_empty()));
        objects.insert(
            format!(
                "{}/{}",
                object["metadata"]["namespace"], object["metadata"]["name"]
            ),
            object,
        );
    }
    objects
}

fn deployed(folder: &TempDir, root: &str) -> Objects {
    let options = Options {
        paths: vec![folder.path().to_owned()],
        namespace: "default".to_owned(),
        render: Some(true),
        ..Options::default()
    };
    let mut sources = Sources::new(FileSystem::disk());
    let paths = project::projects(&options, &sources.fs).unwrap().remove(0);
    let project = paths.open(&options, &mut sources).unwrap();
    let plan = plan::plan(
        &project,
        load::load(&project, &mut sources).unwrap(),
        Extent::Everything,
    )
    .unwrap();
    let sources = &*plan.workspace.sources;
    let mut found = Objects::new();
    for unit in plan
        .groups
        .iter()
        .flat_map(|(_, deployment)| &deployment.units)
        .filter(|unit| sources[unit.root].name.ends_with(root))
    {
        assert!(
            unit.gaps.is_empty() && unit.doubt.is_none(),
            "{:?} {:?} {:?}",
            unit.gaps,
            unit.failures,
            unit.doubt
        );
        for member in unit.with_role(Role::Resource) {
            let scope = &member.scope;
            found.extend(objects(&sources[member.file], Some(scope)));
        }
    }
    found
}
