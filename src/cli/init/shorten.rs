//! Names a folder in place of its many files, so that a pool which is added there later is read too.

use std::collections::BTreeSet;
use std::path::Path;

use super::clusters::{self, Cluster};
use super::survey::{Found, Survey};
use crate::inventory::formats::Format;
use crate::source::paths;

/// A list of so many files is short enough as it is.
pub(super) const FEW: usize = 3;

/// `all` is every inventory that was found, used or not.
pub(super) fn shorten(cluster: &mut Cluster, all: &[Found], survey: &Survey) {
    if cluster.nodes.len() <= FEW {
        return;
    }
    let folder_of = |found: &Found| match found.format {
        Format::TalosConfig | Format::TalosPatch => clusters::talos_folder(found).to_owned(),
        _ => paths::folder(&found.path).to_owned(),
    };
    for folder in cluster.nodes.iter().map(folder_of).collect::<BTreeSet<_>>() {
        let is_below = |path: &Path| path.starts_with(&folder);
        let own: Vec<_> = cluster
            .nodes
            .iter()
            .filter(|own| is_below(&own.path))
            .cloned()
            .collect();
        let has_others = all.iter().filter(|found| is_below(&found.path)).count() > own.len()
            || survey.unusable.iter().any(|(path, _)| is_below(path));
        // Talos's own folder also has its secrets and schematics, which are passed over.
        let is_mixed = !own.iter().all(|own| own.format.is_talos())
            && survey.mixed_folders.iter().any(|path| is_below(path));
        if own.len() < 2 || has_others || is_mixed || folder == Path::new("") {
            continue;
        }
        cluster.nodes.retain(|own| !is_below(&own.path));
        cluster.nodes.push(Found {
            path: folder,
            is_folder: true,
            ..own[0].clone()
        });
    }
    cluster.nodes.sort_by(|a, b| a.path.cmp(&b.path));
}
