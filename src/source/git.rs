//! Asks git how the working tree differs from a commit. Nothing of the checkout is written.

use std::collections::BTreeMap;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{FileSystem, paths};

const LINK_MODE: &str = "120000";

/// What a path was in the commit, where the working tree has something else.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Former {
    Absent,
    File(Vec<u8>),
    Link(PathBuf),
    /// A partial clone lacks it.
    NotFetched,
}

/// By absolute path.
pub(crate) type Differences = BTreeMap<PathBuf, Former>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum GitFault {
    #[error("cannot run git: {0}")]
    NoGit(#[from] io::Error),
    #[error("there is no git repository here: {0}")]
    NoRepository(String),
    #[error("git does not know the revision `{0}`")]
    UnknownRevision(String),
    #[error("`{0}` and the working tree have no commit in common")]
    NoMergeBase(String),
    #[error("git cannot read the old files: {0}")]
    Failed(String),
}

pub(crate) struct Git {
    top: PathBuf,
}

impl Git {
    pub(crate) fn around(folder: &Path) -> Result<Self, GitFault> {
        let top = Self {
            top: folder.to_owned(),
        }
        .text(&["rev-parse", "--show-toplevel"])?
        .map_err(GitFault::NoRepository)?;
        Ok(Self {
            top: dunce::canonicalize(top.trim_end_matches('\n'))?,
        })
    }

    pub(crate) fn top(&self) -> &Path {
        &self.top
    }

    pub(crate) fn is_shallow(&self) -> bool {
        matches!(self.text(&["rev-parse", "--is-shallow-repository"]), Ok(Ok(answer)) if answer.trim() == "true")
    }

    /// The commit from which the working tree and a revision went their own ways.
    pub(crate) fn merge_base(&self, revision: &str) -> Result<String, GitFault> {
        let commit = self.text(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])?;
        let commit = commit.map_err(|_| GitFault::UnknownRevision(revision.to_owned()))?;
        // While a merge is under way, the working tree has both histories.
        let is_merging = self
            .text(&["rev-parse", "--verify", "--quiet", "MERGE_HEAD"])?
            .is_ok();
        let heads = if is_merging {
            &["HEAD", "MERGE_HEAD"][..]
        } else {
            &["HEAD"]
        };
        let base = self.text(&[&["merge-base", commit.trim()], heads].concat())?;
        Ok(base
            .map_err(|_| GitFault::NoMergeBase(revision.to_owned()))?
            .trim()
            .to_owned())
    }

    /// The paths of a commit that the working tree no longer has.
    pub(crate) fn deleted_since(&self, commit: &str) -> Result<Vec<PathBuf>, GitFault> {
        let names = self
            .text(&["diff-index", "--name-only", "-z", "--diff-filter=D", commit])?
            .map_err(GitFault::Failed)?;
        Ok(names
            .split_terminator('\0')
            .map(|name| self.top.join(name))
            .collect())
    }

    pub(crate) fn untracked(&self) -> Result<Vec<PathBuf>, GitFault> {
        let names = self
            .text(&["ls-files", "--others", "--exclude-standard", "-z"])?
            .map_err(GitFault::Failed)?;
        Ok(names
            .split_terminator('\0')
            .map(|name| self.top.join(name))
            .collect())
    }

    /// Staged, unstaged and untracked changes alike. What git ignores counts as unchanged.
    pub(crate) fn differences(
        &self,
        commit: &str,
        fs: &FileSystem,
    ) -> Result<Differences, GitFault> {
        let mut differences: Differences = self
            .untracked()?
            .into_iter()
            .map(|path| (path, Former::Absent))
            .collect();
        let listed = self
            .text(&["diff-index", "--raw", "-z", "--ignore-submodules", commit])?
            .map_err(GitFault::Failed)?;
        let fields: Vec<_> = listed.split_terminator('\0').collect();
        let mut blobs = Vec::new();
        // Each entry is `:old-mode new-mode old-id new-id status`, and then the path.
        for [entry, name] in fields.as_chunks().0 {
            let words: Vec<_> = entry.trim_start_matches(':').split(' ').collect();
            match words[..] {
                [mode, _, id, ..] if mode.starts_with('1') && !mode.starts_with("16") => {
                    blobs.push((self.top.join(name), mode, id))
                }
                _ => drop(differences.insert(self.top.join(name), Former::Absent)),
            }
        }
        let contents = self.blobs(blobs.iter().map(|(.., id)| *id))?;
        for ((path, mode, _), bytes) in blobs.into_iter().zip(contents) {
            let Some(bytes) = bytes else {
                // Such a clone mostly lacks large files, which no manifest is.
                if super::walk::is_wanted(&path) {
                    let name = paths::display(&paths::relative(&self.top, &path));
                    return Err(GitFault::Failed(format!("the clone lacks {name}")));
                }
                differences.insert(path, Former::NotFetched);
                continue;
            };
            // Git also lists a file whose time alone has changed.
            if mode != LINK_MODE
                && fs.is_file(&path)
                && fs.read_bytes(&path).is_ok_and(|now| now == bytes)
            {
                differences.remove(&path);
            } else if mode == LINK_MODE {
                let target = paths::join(paths::folder(&path), &*String::from_utf8_lossy(&bytes));
                differences.insert(path, Former::Link(target));
            } else {
                differences.insert(path, Former::File(bytes));
            }
        }
        Ok(differences)
    }

    fn blobs<'a>(
        &self,
        ids: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<Option<Vec<u8>>>, GitFault> {
        // From a file, so that neither side waits for the other to read.
        let mut input = tempfile::tempfile()?;
        input.write_all(ids.flat_map(|id| [id, "\n"]).collect::<String>().as_bytes())?;
        input.rewind()?;
        let output = self
            .run(&["cat-file", "--batch"], input.into())?
            .map_err(GitFault::Failed)?;
        let mut blobs = Vec::new();
        let mut rest = &output[..];
        // Each is `id blob size`, the bytes, and a line end.
        while let Some(end) = memchr::memchr(b'\n', rest) {
            let head = String::from_utf8_lossy(&rest[..end]);
            if head.ends_with(" missing") {
                blobs.push(None);
                rest = &rest[end + 1..];
                continue;
            }
            let size = head
                .rsplit(' ')
                .next()
                .and_then(|size| size.parse::<usize>().ok());
            let bytes = size
                .and_then(|size| rest.get(end + 1..end + 1 + size))
                .ok_or(GitFault::Failed(head.to_string()))?;
            blobs.push(Some(bytes.to_vec()));
            rest = rest.get(end + bytes.len() + 2..).unwrap_or_default();
        }
        Ok(blobs)
    }

    fn text(&self, arguments: &[&str]) -> io::Result<Result<String, String>> {
        Ok(self
            .run(arguments, Stdio::null())?
            .map(|output| String::from_utf8_lossy(&output).into_owned()))
    }

    /// What git printed, or the first line of its complaint.
    fn run(&self, arguments: &[&str], input: Stdio) -> io::Result<Result<Vec<u8>, String>> {
        let mut command = Command::new("git");
        // A partial clone would download what it lacks.
        command
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_ALLOW_PROTOCOL", "none")
            .env("GIT_OPTIONAL_LOCKS", "0");
        let output = command
            .current_dir(&self.top)
            .args(["-c", "core.fsmonitor=false"])
            .args(arguments)
            .stdin(input)
            .output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        Ok(if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(complaint.lines().next().unwrap_or_default().to_owned())
        })
    }
}
