//! What helmfile adds to Go's templates.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};

pub(super) use crate::gitops::template::UNKNOWN;
use crate::gitops::template::{Called, Engine, argument, data};
use crate::gitops::{gap, template};
use crate::source::{FileSystem, paths, walk};
use crate::yaml::emit;

const FROM_OUTSIDE: [&str; 9] = [
    "env",
    "requiredEnv",
    "expandenv",
    "exec",
    "envExec",
    "fetchSecretValue",
    "expandSecretRefs",
    "readDir",
    "readDirEntries",
];

/// A template's text, and what it needed.
pub(super) struct Output {
    pub text: String,
    /// How often it asked for something from outside.
    pub unknowns: usize,
    pub files: Vec<PathBuf>,
}

impl Output {
    /// Whether something from outside decided the text without showing in it, as in a condition.
    pub(super) fn hides_an_unknown(&self) -> bool {
        self.unknowns > self.text.matches(UNKNOWN).count()
    }
}

#[derive(Default)]
struct Needs {
    unknowns: usize,
    files: Vec<PathBuf>,
}

/// Paths start at `folder`. The error is the reason why it goes unchecked.
pub(super) fn render(
    template: &str,
    data: &Value,
    fs: &FileSystem,
    folder: &Path,
    is_strict: bool,
) -> Result<Output, String> {
    if !template.contains("{{") {
        return Ok(Output {
            text: template.to_owned(),
            unknowns: 0,
            files: Vec::new(),
        });
    }
    let mut files = Vec::new();
    if template.contains("include ") || template.contains("template \"") {
        files = walk::matching(fs, folder, "_*.tpl");
    }
    let helpers = files
        .iter()
        .filter_map(|path| Some(fs.read(path).ok()?.text));
    let mut engine = Engine::new().with_helpers(helpers.collect());
    if is_strict {
        engine = engine.strict();
    }
    let needs = Arc::new(Mutex::new(Needs { unknowns: 0, files }));
    engine = engine
        .with_alias("sprigGet", "get")
        .with("get", get)
        .with("getOrNil", |all| Ok(get(all).unwrap_or_default()));
    engine = engine
        .with("toYaml", |all| Ok(emit::to_text(argument(all, 0)?).into()))
        .with("setValueAtPath", set_value_at_path);
    for name in FROM_OUTSIDE {
        let needs = needs.clone();
        engine = engine.with(name, move |_| {
            needs
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .unknowns += 1;
            Ok(UNKNOWN.into())
        });
    }
    type OnFile = fn(&FileSystem, &Path) -> Called;
    let on_files: [(&str, OnFile); 3] = [
        ("readFile", |fs, path| {
            fs.read(path)
                .map(|read| read.text.into())
                .map_err(|error| format!("{}: {error}", fs.display(path)))
        }),
        ("isFile", |fs, path| Ok(fs.is_file(path).into())),
        ("isDir", |fs, path| Ok(fs.is_folder(path).into())),
    ];
    for (name, function) in on_files {
        let needs = needs.clone();
        let fs = fs.clone();
        let folder = folder.to_owned();
        engine = engine.with(name, move |all| {
            let path = paths::join(&folder, template::string(all, 0)?);
            needs
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .files
                .push(path.clone());
            function(&fs, &path)
        });
    }
    let inner = engine.clone();
    engine = engine.with("tpl", move |all| {
        inner
            .render(&template::string(all, 0)?, argument(all, 1)?)
            .map(Value::from)
    });

    let rendered = engine.render(template, data);
    let Needs { unknowns, files } =
        std::mem::take(&mut *needs.lock().unwrap_or_else(PoisonError::into_inner));
    match rendered {
        Ok(text) => Ok(Output {
            text,
            unknowns,
            files,
        }),
        Err(_) if unknowns > 0 => Err(gap::NEEDS_THE_OUTSIDE.to_owned()),
        Err(fault) => Err(gap::template_fails(&fault)),
    }
}

/// `get "a.b" [default] values`.
fn get(all: &[Value]) -> Called {
    let (path, default, values) = match all {
        [path, values] => (path, None, values),
        [path, default, values] => (path, Some(default), values),
        _ => return Err("get takes two or three arguments".to_owned()),
    };
    let path = data::printed(path);
    at(values, &path)
        .or(default)
        .cloned()
        .ok_or_else(|| format!("no value is at `{path}`"))
}

/// By keys that are joined by dots.
pub(super) fn at<'v>(values: &'v Value, path: &str) -> Option<&'v Value> {
    path.split('.')
        .filter(|key| !key.is_empty())
        .try_fold(values, |value, key| value.get(key))
}

fn set_value_at_path(all: &[Value]) -> Called {
    let mut values = argument(all, 2)?.clone();
    let path = template::string(all, 0)?;
    let change = path
        .rsplit('.')
        .fold(argument(all, 1)?.clone(), |value, key| json!({key: value}));
    data::merge(&mut values, &change);
    Ok(values)
}
