//! Keeps fetched sources and rendered text between runs.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;
use std::{fs, io};

use tempfile::NamedTempFile;

use super::{Failure, Rendered, scratch};
use crate::gitops::template::data;
use crate::source::FileSystem;

/// Past this, the renders that were used longest ago are removed.
const MOST_BYTES: u64 = 256 << 20;
/// A failure that says one of these is the machine's, and may pass.
const PASSING: [&str; 7] = [
    "no space",
    "cannot allocate",
    "too many open",
    "temporarily",
    "signal:",
    "permission denied",
    "time limit",
];

pub(super) struct Cache {
    pub sources: PathBuf,
    renders: PathBuf,
    has_grown: AtomicBool,
}

/// Where the user's environment says that the cache is.
pub(crate) fn cache_folder() -> Option<PathBuf> {
    let variable = |name| {
        std::env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let shared = variable("XDG_CACHE_HOME")
        .or(variable("LOCALAPPDATA"))
        .or_else(|| Some(std::env::home_dir()?.join(".cache")));
    variable("PODLINT_CACHE_DIR").or(shared.map(|folder| folder.join("podlint")))
}

impl Cache {
    /// Where `folder` cannot be made, `temporary` serves for this run.
    pub(super) fn open(folder: Option<&Path>, temporary: &Path) -> Self {
        let made = |folder: &Path| {
            scratch::create_private_folder(folder)
                .and_then(|()| dunce::canonicalize(folder))
                .ok()
        };
        let folder = folder.and_then(made).unwrap_or(temporary.to_owned());
        Self {
            sources: folder.join("sources"),
            renders: folder.join("renders"),
            has_grown: AtomicBool::new(false),
        }
    }

    /// An entry is a checksum, a line that says whether the tool failed, and what it printed.
    pub(super) fn read(&self, key: &str, program: &'static str) -> Option<Rendered> {
        let path = self.renders.join(key);
        let entry = FileSystem::disk()
            .is_file(&path)
            .then(|| fs::read_to_string(&path))?
            .ok()?;
        let (sum, content) = entry.split_once('\n')?;
        if sum != checksum(key, content) {
            return None;
        }
        let _ = fs::File::options()
            .write(true)
            .open(&path)
            .and_then(|file| file.set_modified(SystemTime::now()));
        match content.split_once('\n')? {
            ("rendered", text) => Some(Ok(text.to_owned())),
            (_, output) => Some(Err(Failure::Failed {
                program,
                output: output.to_owned(),
            })),
        }
    }

    /// A cache that cannot be written costs only time.
    pub(super) fn write(&self, key: &str, rendered: &Rendered) {
        let content = match rendered {
            Ok(text) => format!("rendered\n{text}"),
            Err(Failure::Failed { output, .. }) if will_recur(output) => {
                format!("failed\n{output}")
            }
            Err(_) => return,
        };
        let write = || -> io::Result<()> {
            scratch::create_private_folder(&self.renders)?;
            // Another run sees all of the entry, or none.
            let file = NamedTempFile::new_in(&self.renders)?;
            fs::write(
                file.path(),
                format!("{}\n{content}", checksum(key, &content)),
            )?;
            file.persist(self.renders.join(key))?;
            Ok(())
        };
        self.has_grown.fetch_or(write().is_ok(), Ordering::Relaxed);
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if *self.has_grown.get_mut() {
            trim(&self.renders, MOST_BYTES);
        }
    }
}

fn checksum(key: &str, content: &str) -> String {
    data::sha256(format!("{key}{content}").as_bytes())
}

fn will_recur(output: &str) -> bool {
    let output = output.to_lowercase();
    output.lines().any(|line| line.starts_with("error:"))
        && !PASSING.iter().any(|words| output.contains(words))
}

fn trim(folder: &Path, most_bytes: u64) {
    let described = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((
            Reverse(metadata.modified().ok()?),
            metadata.len(),
            entry.path(),
        ))
    };
    let mut entries: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(described)
        .collect();
    entries.sort();
    let mut total = 0;
    for (_, size, path) in entries {
        total += size;
        if total > most_bytes {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_entries_go_first() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        for (name, age) in [("new", 1), ("oldest", 3), ("old", 2)] {
            let file = fs::File::create(folder.path().join(name))?;
            file.set_len(10)?;
            file.set_modified(SystemTime::now() - std::time::Duration::from_hours(age))?;
        }
        trim(folder.path(), 25);
        assert_eq!(
            ["new", "old", "oldest"].map(|name| folder.path().join(name).exists()),
            [true, true, false]
        );
        Ok(())
    }
}
