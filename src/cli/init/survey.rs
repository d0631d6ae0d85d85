//! What a repository has that podlint can use.

use std::path::{Path, PathBuf};

use crate::gitops::{self, kustomize};
use crate::inventory::pool::Pool;
use crate::inventory::{self, Inventory};
use crate::manifest::names::HOSTNAME;
use crate::source::{Sources, paths};

const TERRAFORM_POOLS: [&str; 4] = [
    "aws_eks_node_group",
    "eks_managed_node_groups",
    "google_container_",
    "azurerm_kubernetes_cluster",
];

/// Paths are from the working directory, in order.
#[derive(Default)]
pub(super) struct Survey {
    pub inventories: Vec<PathBuf>,
    /// Every inventory that was found is Karpenter's, which needs other nodes to run on.
    pub is_only_karpenter: bool,
    /// Terraform code that declares node pools.
    pub terraform: Vec<PathBuf>,
    pub charts: usize,
    pub kustomizations: usize,
}

pub(super) fn survey(sources: &mut Sources) -> Survey {
    let mut survey = Survey {
        is_only_karpenter: true,
        ..Survey::default()
    };
    let fs = sources.fs.clone();
    let is_shown = |path: &Path| !paths::file_name(path).starts_with('.');
    let checkout = fs.confined_to(&[fs
        .git_top(fs.working_folder())
        .unwrap_or(fs.working_folder())
        .to_owned()]);
    let mut files =
        crate::source::walk::walk_for(&fs, &checkout, fs.working_folder(), None, is_shown).files;
    files.sort();
    for absolute in files {
        let path = fs.relative(&absolute);
        let text = || {
            fs.read(&path)
                .map(|decoded| decoded.text)
                .unwrap_or_default()
        };
        match (
            paths::file_name(&path),
            path.extension().and_then(|extension| extension.to_str()),
        ) {
            ("Chart.yaml", _) => survey.charts += 1,
            (name, _) if kustomize::NAMES.contains(&name) => survey.kustomizations += 1,
            (_, Some("tf" | "tofu")) => {
                let text = text();
                survey.terraform.extend(
                    TERRAFORM_POOLS
                        .iter()
                        .any(|kind| text.contains(kind))
                        .then_some(path),
                );
            }
            (_, Some("yaml" | "yml" | "json" | "txt"))
                if !gitops::is_chart_template(&fs, &absolute)
                    && inventory::may_declare_nodes(&text()) =>
            {
                // A Node manifest that only sets some labels is no dump.
                let is_whole = |pool: &Pool| !pool.is_node || pool.labels.contains_key(HOSTNAME);
                if let Ok(found) = Inventory::load(std::slice::from_ref(&path), sources)
                    && found.pools.iter().all(is_whole)
                {
                    survey.is_only_karpenter &=
                        !found.open && found.pools.iter().all(|pool| pool.offering.is_some());
                    survey.inventories.push(path);
                }
            }
            _ => {}
        }
    }
    survey
}
