//! What a repository has that podlint can use.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::cli::nodes;
use crate::gitops::{self, kustomize};
use crate::inventory::Inventory;
use crate::inventory::formats::{self, Format, POOL_KINDS};
use crate::source::{FileSystem, Sources, paths, walk};

const TERRAFORM_POOLS: [&str; 4] = [
    "aws_eks_node_group",
    "eks_managed_node_groups",
    "google_container_",
    "azurerm_kubernetes_cluster",
];

/// Paths are from the working directory, in order.
#[derive(Default)]
pub(super) struct Survey {
    pub found: Vec<Found>,
    /// Files that look like inventories, each with the reason why it cannot be used.
    pub unusable: Vec<(PathBuf, String)>,
    /// Terraform code that declares node pools.
    pub terraform: Vec<PathBuf>,
    /// Those with YAML or JSON in or below them.
    pub folders: BTreeSet<PathBuf>,
    /// Those that directly hold a file which is neither an inventory nor a kustomization.
    pub mixed_folders: BTreeSet<PathBuf>,
    pub charts: usize,
    pub kustomizations: usize,
    /// Files with releases of Flux, Argo CD or Helmfile.
    pub releases: usize,
}

/// A file, an overlay or a chart that declares nodes.
#[derive(Clone)]
pub(super) struct Found {
    pub path: PathBuf,
    pub format: Format,
    /// The name that it gives for its cluster.
    pub cluster: Option<String>,
    pub is_folder: bool,
}

pub(super) fn survey(sources: &mut Sources) -> Survey {
    let mut survey = Survey::default();
    let fs = sources.fs.clone();
    let here = fs.working_folder();
    let is_shown = |path: &Path| !paths::file_name(path).starts_with('.');
    let checkout = fs.confined_to(&[fs.git_top(here).unwrap_or(here).to_owned()]);
    let mut files = walk::walk_for(&fs, &checkout, here, None, is_shown).files;
    files.sort();
    // The folders in which a kustomization may patch node pools.
    let mut near_pools = BTreeSet::new();
    for absolute in files {
        let path = fs.relative(&absolute);
        let extension = path.extension().and_then(|extension| extension.to_str());
        let is_terraform = matches!(extension, Some("tf" | "tofu"));
        if !is_terraform && !walk::is_wanted(&path) && extension != Some("txt") {
            continue;
        }
        let text = fs
            .read(&path)
            .map(|decoded| decoded.text)
            .unwrap_or_default();
        if is_terraform {
            if TERRAFORM_POOLS.iter().any(|kind| text.contains(kind)) {
                survey.terraform.push(path);
            }
            continue;
        }
        survey
            .folders
            .extend(path.ancestors().skip(1).map(Path::to_owned));
        if POOL_KINDS
            .iter()
            .any(|kind| text.contains(&format!("kind: {kind}")))
        {
            near_pools.extend(path.ancestors().skip(1).take(2).map(Path::to_owned));
        }
        survey.take(&fs, path, text);
    }
    for folder in near_pools {
        survey.take_overlay(&folder, sources);
    }
    survey.drop_unusable(sources);
    survey.found.sort_by(|a, b| a.path.cmp(&b.path));
    survey
}

impl Survey {
    fn take(&mut self, fs: &FileSystem, path: PathBuf, text: String) {
        let name = paths::file_name(&path);
        if name == "Chart.yaml" {
            self.charts += 1;
        } else if kustomize::NAMES.contains(&name) {
            self.kustomizations += 1;
        } else if let Some(chart) = gitops::chart_of(fs, &path) {
            if let Some(format) = Format::of_lines(&text)
                && format.is_manifest()
                && POOL_KINDS.iter().any(|kind| text.contains(kind))
            {
                self.add_folder(chart, format, None);
            }
        } else {
            let is_release = text.contains("kind: HelmRelease") || name.starts_with("helmfile");
            self.releases += usize::from(
                is_release || (text.contains("argoproj.io/") && text.contains("chart:")),
            );
            if formats::may_declare_nodes(&text)
                && let Some(mut recognised) = formats::recognise(text)
                && recognised.format != Format::Objects
            {
                self.found.push(Found {
                    path,
                    format: recognised.format,
                    cluster: recognised.clusters.pop_first(),
                    is_folder: false,
                });
            } else {
                self.mixed_folders.insert(paths::folder(&path).to_owned());
            }
        }
    }

    fn add_folder(&mut self, folder: &Path, format: Format, cluster: Option<String>) {
        if !self.found.iter().any(|found| found.path == folder) {
            self.found.push(Found {
                path: folder.to_owned(),
                format,
                cluster,
                is_folder: true,
            });
        }
    }

    /// An overlay that patches node pools takes the place of their files.
    fn take_overlay(&mut self, folder: &Path, sources: &mut Sources) {
        let fs = sources.fs.clone();
        let Some(kustomization) = kustomize::NAMES
            .iter()
            .map(|name| folder.join(name))
            .find(|file| fs.is_file(file))
        else {
            return;
        };
        let Ok(inventory) = nodes::load(&[kustomization], false, sources) else {
            return;
        };
        if !inventory.is_patched {
            return;
        }
        let is_part = |found: &Found| {
            let is_own =
                !found.is_folder && found.format.is_manifest() && found.path.starts_with(folder);
            is_own || inventory.files.contains(&fs.absolute(&found.path))
        };
        let parts: Vec<_> = self.found.extract_if(.., |found| is_part(found)).collect();
        let is_groups = inventory.files.iter().any(|file| {
            fs.read(file)
                .is_ok_and(|decoded| Format::of_lines(&decoded.text) == Some(Format::Groups))
        });
        let format = if is_groups {
            Format::Groups
        } else {
            Format::OnDemand
        };
        let cluster = parts
            .into_iter()
            .filter(|part| part.path.starts_with(folder))
            .find_map(|part| part.cluster);
        self.add_folder(folder, format, cluster);
    }

    fn drop_unusable(&mut self, sources: &mut Sources) {
        self.found.retain(|found| {
            if found.is_folder {
                return true;
            }
            let Err(fault) = Inventory::default().read_path(&found.path, sources) else {
                return true;
            };
            // Any values file may have `pools`, and other products have NodePools too.
            if found.format != Format::PoolFile && !fault.message.contains("holds no nodes") {
                self.unusable.push((found.path.clone(), fault.message));
            }
            false
        });
    }
}
