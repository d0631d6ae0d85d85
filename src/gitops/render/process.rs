//! Finds a program, and runs it without a shell, within a time limit.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::{Failure, Rendered, Renderer};
use crate::source::FileSystem;

/// With a version manager, these say which version the one file on `PATH` starts.
const VERSION_FILES: [&str; 4] = [".tool-versions", "mise.toml", ".mise.toml", "aqua.yaml"];

#[derive(Clone)]
pub(super) struct Tool {
    pub path: PathBuf,
    /// It changes with the tool's version, and is known without starting the tool.
    pub identity: String,
}

impl Tool {
    pub(super) fn find(program: &str) -> Option<Self> {
        let path = which::which(program).ok()?;
        let metadata = path.metadata().ok()?;
        let disk = FileSystem::disk();
        let mut identity = format!(
            "{:?} {} {:?}",
            disk.resolve(&path).ok()?,
            metadata.len(),
            metadata.modified().ok()
        );
        for file in disk
            .working_folder()
            .ancestors()
            .flat_map(|folder| VERSION_FILES.map(|name| folder.join(name)))
        {
            if disk.is_file(&file) {
                identity += &disk.read(&file).ok()?.text;
            }
        }
        Some(Self { path, identity })
    }
}

impl Renderer {
    /// Output goes to files, so that a child of the program cannot keep a pipe open past the limit.
    pub(super) fn execute(&self, program: &'static str, command: &mut Command) -> Rendered {
        let output = NamedTempFile::new_in(self.scratch.path())?;
        let errors = NamedTempFile::new_in(self.scratch.path())?;
        command
            .env("TMPDIR", self.scratch.path())
            .stdin(Stdio::null())
            .stdout(output.reopen()?)
            .stderr(errors.reopen()?);
        let mut child = command.spawn()?;
        let start = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if start.elapsed() > self.time_limit {
                child.kill()?;
                child.wait()?;
                let output = format!(
                    "it was stopped at the time limit of {} s (`renderTimeout` in the config)",
                    self.time_limit.as_secs()
                );
                return Err(Failure::Failed { program, output });
            }
            std::thread::sleep(Duration::from_millis(1));
        };
        if status.success() {
            return Ok(FileSystem::disk().read(output.path())?.text);
        }
        let said = FileSystem::disk().read(errors.path())?.text;
        let is_chatter = |line: &&str| {
            [
                "# Warning",
                "Use --debug",
                "WARNING:",
                "level=WARN",
                "level=INFO",
            ]
            .iter()
            .any(|start| line.starts_with(start))
        };
        Err(Failure::Failed {
            program,
            output: said
                .lines()
                .filter(|line| !is_chatter(line))
                .collect::<Vec<_>>()
                .join("\n"),
        })
    }
}
