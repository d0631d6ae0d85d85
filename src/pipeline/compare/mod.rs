//! Runs the pipeline more than once, and reports the difference: since a revision, or without some nodes.

pub(crate) mod deletions;
mod findings;
pub(crate) mod losses;
mod moves;
pub(crate) mod since;
mod workloads;

use std::path::Path;

pub(crate) use workloads::Change;

use super::Options;
use crate::fatal::{Fatal, Result};
use crate::source::{FileKind, Sources};

/// A pipe can be read only once, so each that is named is read now, and then stands as a file.
fn with_pipes_read(options: &Options, sources: &mut Sources, flag: &str) -> Result<Options> {
    let mut options = options.clone();
    let mut texts = Vec::new();
    let named = options.paths.iter_mut().chain(&mut options.nodes);
    for (place, path) in named.enumerate() {
        let is_stdin = path == Path::new("-");
        if is_stdin || matches!(sources.fs.kind(path), Ok(FileKind::Special)) {
            let name = if is_stdin {
                "standard input".to_owned()
            } else {
                path.display().to_string()
            };
            let read = if is_stdin {
                crate::source::read::stdin()
            } else {
                sources.fs.read(path)
            };
            *path = if is_stdin {
                "<stdin>".into()
            } else {
                format!("<pipe {place}>").into()
            };
            texts.push((
                sources.fs.working_folder().join(&path),
                super::target::piped(read, &name)?.text,
            ));
        }
    }
    if flag == "--since"
        && options
            .paths
            .iter()
            .any(|path| texts.iter().any(|(held, _)| held.ends_with(path)))
    {
        return Err(Fatal::new(
            "--since compares files with a git revision, and cannot take manifests from a pipe",
        )
        .help("Name the folder, and add --render for its charts."));
    }
    if !texts.is_empty() {
        sources.fs = sources.fs.with_buffers(texts);
    }
    Ok(options)
}
