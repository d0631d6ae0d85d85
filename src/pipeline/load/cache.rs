//! Keeps parsed files from one run to the next, for the language server.
//!
//! Spans hold a file's id, and ids are given out in the order of reading. A file is therefore used
//! again only if it gets the id that it had, which makes a run with the cache equal to one without.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use rustc_hash::FxHashMap;

use super::parsed::ParsedFile;
use crate::gitops::kustomize;
use crate::inventory::Inventory;
use crate::source::walk::Listing;
use crate::source::{FileId, Source, Sources, paths};

pub(crate) type File = (Arc<Source>, Arc<ParsedFile>);

#[derive(Default)]
pub(crate) struct ParseCache {
    state: RwLock<State>,
    hasher: std::hash::RandomState,
}

#[derive(Default)]
struct State {
    /// The config says which kinds hold pods, and which files are left out.
    config: String,
    files: FxHashMap<FileId, Entry>,
    listings: FxHashMap<(PathBuf, Option<usize>), Listing>,
    /// By their paths.
    inventories: FxHashMap<Vec<PathBuf>, (Inventory, InventoryInputs)>,
}

/// All that an inventory was made from.
pub(in crate::pipeline) struct InventoryInputs {
    /// Its spans point into these.
    pub texts: Vec<Arc<Source>>,
    /// It has been told that the manifests install Karpenter.
    pub has_karpenter: bool,
}

struct Entry {
    file: File,
    /// The text itself is dropped where nothing can point into it.
    hash: u64,
    /// It must be read again before it is used.
    may_have_changed: bool,
}

impl ParseCache {
    pub(crate) fn note_edit(&self, path: &Path) {
        let mut state = self.write();
        for entry in state.files.values_mut() {
            entry.may_have_changed |= is_at(&entry.file.0, path);
        }
        if path.ends_with(".gitignore") {
            state.listings.clear();
        }
    }

    /// Any file may have been written, added or deleted.
    pub(crate) fn note_change_on_disk(&self) {
        let mut state = self.write();
        state.listings.clear();
        state.inventories.clear();
        state.files.retain(|_, entry| {
            entry.may_have_changed = true;
            let path = entry.file.0.path.as_deref();
            !path.is_some_and(depends_on_other_files)
        });
    }

    pub(in crate::pipeline) fn use_config(&self, text: &str) {
        let mut state = self.write();
        if state.config != text {
            *state = State {
                config: text.to_owned(),
                ..State::default()
            };
        }
    }

    pub(in crate::pipeline) fn listing(
        &self,
        folder: &Path,
        depth: Option<usize>,
        walk: impl FnOnce() -> Listing,
    ) -> Listing {
        let key = (folder.to_owned(), depth);
        if let Some(listing) = self.read().listings.get(&key) {
            return listing.clone();
        }
        let mut listing = walk();
        // Later runs then have nothing to sort.
        listing
            .files
            .sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        self.write().listings.insert(key, listing.clone());
        listing
    }

    /// Hands over a kept inventory and adds its texts to `sources`, if they are unchanged and get the ids that they had.
    pub(in crate::pipeline) fn take_inventory(
        &self,
        paths: &[PathBuf],
        sources: &mut Sources,
    ) -> Option<(Inventory, InventoryInputs)> {
        let (inventory, inputs) = self.write().inventories.remove(paths)?;
        if inputs.texts.first()?.id != sources.upcoming_id(0) {
            return None;
        }
        // Another program often writes an inventory, and not every editor tells of that.
        let is_current = |text: &Arc<Source>| {
            let read = text.path.as_ref().map(|path| sources.fs.read(path));
            matches!(read, Some(Ok(now)) if now.text == text.text())
        };
        if !inputs.texts.iter().all(is_current) {
            return None;
        }
        for text in &inputs.texts {
            sources.push(text.clone());
        }
        Some((inventory, inputs))
    }

    pub(in crate::pipeline) fn keep_inventory(
        &self,
        paths: &[PathBuf],
        inventory: Inventory,
        inputs: InventoryInputs,
    ) {
        self.write()
            .inventories
            .insert(paths.to_vec(), (inventory, inputs));
    }

    /// For each path, its file if that need not even be read. The first has the id `ids(0)`.
    pub(super) fn unchanged(
        &self,
        paths: &[PathBuf],
        ids: impl Fn(usize) -> FileId,
    ) -> Vec<Option<File>> {
        let state = self.read();
        let file = |(ahead, path): (usize, &PathBuf)| {
            let entry = state.files.get(&ids(ahead))?;
            (!entry.may_have_changed && is_at(&entry.file.0, path)).then(|| entry.file.clone())
        };
        paths.iter().enumerate().map(file).collect()
    }

    /// Parses a text, unless it is the one that had its id before.
    pub(super) fn parsed(&self, source: Source, parse: impl FnOnce(Source) -> File) -> File {
        let id = source.id;
        let hash = self
            .hasher
            .hash_one((&source.name, &source.path, source.text()));
        if let Some(entry) = self.write().files.get_mut(&id)
            && entry.hash == hash
        {
            entry.may_have_changed = false;
            return entry.file.clone();
        }
        let file = parse(source);
        let entry = Entry {
            file: file.clone(),
            hash,
            may_have_changed: false,
        };
        self.write().files.insert(id, entry);
        file
    }

    fn read(&self) -> RwLockReadGuard<'_, State> {
        self.state.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, State> {
        self.state.write().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_at(source: &Source, path: &Path) -> bool {
    source.path.as_deref().map(Path::as_os_str) == Some(path.as_os_str())
}

/// A kustomization looks up what it names, and a template is one only beside a `Chart.yaml`.
fn depends_on_other_files(path: &Path) -> bool {
    kustomize::NAMES.contains(&paths::file_name(path))
        || path.ancestors().any(|above| above.ends_with("templates"))
}
