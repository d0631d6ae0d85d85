//! From the paths of `--nodes` or `nodes:` to an inventory. Each is a file, a folder, a glob, an overlay or a chart.

mod deployed;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::project::Project;
use crate::config::Cluster;
use crate::fatal::{Fatal, Result};
use crate::gitops::{self, kustomize};
use crate::inventory::Inventory;
use crate::inventory::formats::{self, Format, Recognised};
use crate::source::{FileSystem, Sources, paths, walk};
use crate::words;

const GIT_IGNORES: &str = "A file that .gitignore lists is read only if it is named.";

/// What a folder, a glob, an overlay or a chart holds. Paths are absolute.
#[derive(Default)]
struct Listing {
    inventories: Vec<(PathBuf, Recognised)>,
    /// The kustomizations, charts and releases that may make nodes.
    roots: Vec<PathBuf>,
    /// The path stands for its one root, and not for all that lies below it.
    is_one_root: bool,
    others: Vec<PathBuf>,
}

/// The files on which an inventory depends.
#[derive(Default)]
pub(super) struct Inputs {
    pub all: Vec<PathBuf>,
    /// Those of them that are not to be linted.
    pub not_manifests: Vec<PathBuf>,
}

pub(super) fn load(
    project: &Project<'_>,
    cluster: Option<&Cluster>,
    paths: &[PathBuf],
    sources: &mut Sources,
) -> Result<Inventory> {
    let mut inventory = Inventory::default();
    for path in paths {
        match list(project, path)? {
            Some(listing) => listing.read(project, cluster, path, &mut inventory, sources)?,
            None => inventory.read_path(path, sources)?,
        }
    }
    inventory.finish(paths)
}

/// What cannot be read is left for [`load`] to report.
pub(super) fn inputs(project: &Project<'_>, paths: &[&PathBuf], sources: &mut Sources) -> Inputs {
    let mut inputs = Inputs::default();
    for path in paths {
        let absolute = project.fs.absolute(path);
        inputs.all.push(absolute.clone());
        let Ok(Some(listing)) = list(project, path) else {
            if !has_workloads_too(&project.fs, path) {
                inputs.not_manifests.push(absolute);
            }
            continue;
        };
        inputs
            .all
            .extend(deployed::inputs(project, &listing, sources));
        for (file, recognised) in listing.inventories {
            if !recognised.format.is_manifest() {
                inputs.not_manifests.push(file.clone());
            }
            inputs.all.push(file);
        }
    }
    let patches: Vec<_> = inputs
        .all
        .iter()
        .flat_map(|file| patches_of(&project.fs, file))
        .collect();
    inputs.all.extend(patches);
    inputs
}

/// The files that a talconfig names as `@path`.
fn patches_of(fs: &FileSystem, file: &Path) -> Vec<PathBuf> {
    if !paths::file_name(file).contains("talconfig") {
        return Vec::new();
    }
    let text = text_of(fs, file);
    let words = text.split(|own: char| own.is_whitespace() || own == '"' || own == '\'');
    let named = words.filter_map(|word| word.strip_prefix('@'));
    named
        .map(|path| paths::join(paths::folder(file), path))
        .collect()
}

/// A pipe can be read only once, so it counts as empty.
fn text_of(fs: &FileSystem, path: &Path) -> String {
    if !fs.is_file(path) {
        return String::new();
    }
    fs.read(path)
        .map(|decoded| decoded.text)
        .unwrap_or_default()
}

fn is_dump(text: &str) -> bool {
    text.contains("kubeletVersion") || text.contains("allocatable")
}

fn has_workloads_too(fs: &FileSystem, path: &Path) -> bool {
    let text = text_of(fs, path);
    if is_dump(&text) || !text.contains("containers") {
        return false;
    }
    formats::recognise(text).is_some_and(|file| file.format.is_manifest() && file.has_workloads)
}

fn is_root(path: &Path) -> bool {
    kustomize::NAMES.contains(&paths::file_name(path)) || path.ends_with("Chart.yaml")
}

/// Whether it is read as it is written, whatever other files hold.
pub(super) fn is_plain_file(fs: &FileSystem, path: &Path) -> bool {
    fs.is_file(path) && !is_root(path) && !deployed::only_installs(&text_of(fs, path))
}

/// Nothing, if the path is to be read as one file.
fn list(project: &Project<'_>, path: &Path) -> Result<Option<Listing>> {
    let fs = &project.fs;
    let name = paths::display(path);
    let absolute = fs.absolute(path);
    if is_plain_file(fs, path) {
        return Ok(None);
    }
    if fs.is_file(path) {
        return Ok(Some(Listing {
            roots: vec![absolute],
            is_one_root: true,
            ..Listing::default()
        }));
    }
    let is_glob = !fs.exists(path) && walk::is_glob(&name);
    if !is_glob && !fs.is_folder(path) {
        return Ok(None);
    }
    let start = absolute
        .ancestors()
        .find(|above| fs.is_folder(above))
        .unwrap_or(&absolute);
    let allowed = project.files_for_nodes(start);
    if allowed.resolve(start).is_err() {
        return Err(Fatal::new(format!("{name} lies outside the checkout"))
            .help("Name its files one by one."));
    }
    let mut files = Vec::new();
    if is_glob {
        files = walk::matching(&allowed, fs.working_folder(), &name);
        let mut below = walk::matching(
            &allowed,
            fs.working_folder(),
            &format!("{}/**", name.trim_end_matches('/')),
        );
        below.retain(|file| may_be_inventory(file));
        files.append(&mut below);
    } else {
        let found = walk::walk_for(fs, &allowed, &absolute, None, may_be_inventory);
        if let Some((file, cause)) = found.unreadable.first() {
            return Err(Fatal::new(format!(
                "cannot read {}: {cause}",
                fs.display(file)
            )));
        }
        files.extend(found.files);
    }
    if files.is_empty() {
        let what = if is_glob {
            "matches no file"
        } else {
            "holds no YAML or JSON file"
        };
        return Err(Fatal::new(format!("{name} {what}")).help(GIT_IGNORES));
    }
    files.sort();
    files.dedup();
    Ok(Some(Listing::of(fs, &absolute, files)))
}

/// kubectl's tables and descriptions are saved as text.
fn may_be_inventory(path: &Path) -> bool {
    walk::is_wanted(path) || path.extension().is_some_and(|extension| extension == "txt")
}

impl Listing {
    fn of(fs: &FileSystem, folder: &Path, files: Vec<PathBuf>) -> Self {
        let mut listing = Self::default();
        let mut has_manifests = false;
        for file in files {
            if is_root(&file) {
                listing.roots.push(file);
            } else if gitops::chart_of(fs, &file).is_none() {
                let text = text_of(fs, &file);
                let is_manifest = text.contains("apiVersion");
                match formats::recognise(text) {
                    Some(recognised) => listing.inventories.push((file, recognised)),
                    None => {
                        has_manifests |= is_manifest;
                        listing.others.push(file);
                    }
                }
            }
        }
        if let Some(own) = listing
            .roots
            .iter()
            .find(|root| paths::folder(root) == folder)
        {
            listing.roots = vec![own.clone()];
            listing.is_one_root = true;
        }
        // Among manifests, a StorageClass is one of them, and no list of all that the cluster has.
        has_manifests |= !listing.roots.is_empty();
        let has_talconfig = listing
            .inventories
            .iter()
            .any(|(_, file)| file.format == Format::Talconfig);
        listing
            .inventories
            .retain(|(file, recognised)| match recognised.format {
                Format::Objects if has_manifests => {
                    listing.others.push(file.clone());
                    false
                }
                // The talconfig says which of them count.
                Format::TalosConfig | Format::TalosPatch => !has_talconfig,
                _ => true,
            });
        listing
    }

    fn read(
        self,
        project: &Project<'_>,
        cluster: Option<&Cluster>,
        path: &Path,
        inventory: &mut Inventory,
        sources: &mut Sources,
    ) -> Result<()> {
        let fs = &project.fs;
        let name = paths::display(path);
        let covered = deployed::read(project, cluster, &self, inventory, sources)?;
        if self.inventories.is_empty() && covered.is_empty() {
            return Err(
                Fatal::new(format!("{name} holds no inventory that podlint can read")).help(
                    format!("To see why a file is none, run `podlint nodes FILE`. {GIT_IGNORES}"),
                ),
            );
        }
        let mut clusters = BTreeSet::new();
        for (file, recognised) in self
            .inventories
            .iter()
            .filter(|(file, _)| !covered.contains(file))
        {
            let is_beside = |root: &PathBuf| root.parent() == file.parent();
            if recognised.format.is_manifest()
                && (self.is_one_root || self.roots.iter().any(is_beside))
            {
                inventory.remark(
                    &fs.display(file),
                    "it declares nodes, and the kustomization does not include it",
                );
            } else if recognised.is_template {
                inventory.miss(
                    &fs.display(file),
                    "it is a template for nodes (give its output as the inventory)",
                );
            } else {
                inventory.read_path(&fs.relative(file), sources)?;
                clusters.extend(&recognised.clusters);
            }
        }
        if clusters.len() > 1 {
            let names = words::list(clusters);
            inventory.remark(
                &name,
                format!("its clusters {names} are taken as one (name each under `clusters:`)"),
            );
        }
        if !self.is_one_root {
            for file in self.others.iter().filter(|file| !covered.contains(*file)) {
                inventory.remark(
                    &fs.display(file),
                    "it is among the inventories, and is none",
                );
            }
        }
        Ok(())
    }
}
