//! The files that one run of helm or kustomize gets.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::gitops::template::data;
use crate::source::read::Decoded;

/// In an argument, the folder that the files are written to.
pub(super) const STAGE: &str = "\0";
/// In that folder, the one for the checkout's files.
pub(super) const CHECKOUT: &str = "checkout";

#[derive(Clone, Default)]
pub(super) struct Stage(BTreeMap<PathBuf, Blob>);

#[derive(Clone)]
struct Blob {
    bytes: Arc<[u8]>,
    digest: [u8; 32],
}

impl Stage {
    /// `path` is relative, and has no `..`.
    pub(super) fn put(&mut self, path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) {
        let bytes = bytes.into();
        self.0.insert(
            path.into(),
            Blob {
                digest: Sha256::digest(&bytes).into(),
                bytes: bytes.into(),
            },
        );
    }

    pub(super) fn put_all(&mut self, folder: &Path, other: &Self) {
        self.0.extend(
            other
                .0
                .iter()
                .map(|(path, blob)| (folder.join(path), blob.clone())),
        );
    }

    pub(super) fn remove_named(&mut self, name: &str) {
        self.0.retain(|path, _| !path.ends_with(name));
    }

    pub(super) fn files(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        self.0
            .iter()
            .map(|(path, blob)| (path.as_path(), &*blob.bytes))
    }

    pub(super) fn text(&self, path: &str) -> Option<String> {
        self.0
            .get(Path::new(path))
            .map(|blob| Decoded::from(blob.bytes.to_vec()).text)
    }

    /// Of the files, and of all else that decides the result.
    pub(super) fn hash<'a>(&self, settings: impl Iterator<Item = &'a str>) -> String {
        let mut all = Vec::new();
        let mut add = |part: &[u8]| {
            all.extend(part.len().to_le_bytes());
            all.extend(part);
        };
        add(env!("CARGO_PKG_VERSION").as_bytes());
        settings.for_each(|setting| add(setting.as_bytes()));
        for (path, blob) in &self.0 {
            add(path.as_os_str().as_encoded_bytes());
            add(&blob.digest);
        }
        data::sha256(&all)
    }
}

/// A tool's message, with paths as the user knows them.
pub(super) fn without_folder(message: &str, folder: &str) -> String {
    let checkout = format!("{folder}/{CHECKOUT}");
    message
        .replace(&format!("{checkout}/"), "")
        .replace(&checkout, ".")
        .replace(&format!("{folder}/"), "")
}
