//! What helmfile adds to Go's templates.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};

use crate::gitops::template::{Called, Engine, argument, data};
use crate::gitops::{gap, template};
use crate::source::{FileSystem, paths};
use crate::yaml::emit;

/// Stands for what only a command, a secret store or the process's environment could tell.
pub(super) const UNKNOWN: &str = "<unknown>";
const FROM_OUTSIDE: [&str; 8] = [
    "env",
    "requiredEnv",
    "expandenv",
    "exec",
    "envExec",
    "fetchSecretValue",
    "expandSecretRefs",
    "readDir",
];

/// A template's text, and what it needed.
pub(super) struct Output {
    pub text: String,
    /// How often it asked for something from outside.
    pub unknowns: usize,
    pub files: Vec<PathBuf>,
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
    let needs = Arc::new(Mutex::new(Needs::default()));
    let mut engine = if is_strict {
        Engine::new().strict()
    } else {
        Engine::new()
    };
    engine = engine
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
