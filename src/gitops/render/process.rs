//! Runs a program without a shell, within a time limit.

use std::io::ErrorKind;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::{Failure, Rendered};
use crate::source::FileSystem;

/// Output goes to files, so that a child of the program cannot keep a pipe open past the limit.
pub(super) fn run(program: &'static str, command: &mut Command, limit: Duration) -> Rendered {
    let output = NamedTempFile::new()?;
    let errors = NamedTempFile::new()?;
    // Kustomize fetches a remote base with git. This holds even for an address that podlint did not recognise.
    command
        .env("GIT_ALLOW_PROTOCOL", "none")
        .stdin(Stdio::null())
        .stdout(output.reopen()?)
        .stderr(errors.reopen()?);
    let mut child = command.spawn().map_err(|error| {
        if error.kind() == ErrorKind::NotFound {
            Failure::MissingProgram(program)
        } else {
            error.into()
        }
    })?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if start.elapsed() > limit {
            child.kill()?;
            child.wait()?;
            return Err(Failure::Failed {
                program,
                output: format!(
                    "it was stopped at the time limit of {} s (`renderTimeout` in the config)",
                    limit.as_secs()
                ),
            });
        }
        std::thread::sleep(Duration::from_millis(5));
    };
    if status.success() {
        return Ok(FileSystem::disk().read(output.path())?);
    }
    let said = FileSystem::disk().read(errors.path())?.text;
    let is_chatter = |line: &&str| line.starts_with("# Warning") || line.starts_with("Use --debug");
    Err(Failure::Failed {
        program,
        output: said
            .lines()
            .filter(|line| !is_chatter(line))
            .collect::<Vec<_>>()
            .join("\n"),
    })
}
