//! A release whose `chart` is a kustomization or a folder of manifests, of which helmfile makes a chart.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Map;

use crate::gitops::Repo;
use crate::gitops::argo::{ArgoSource, Directory};
use crate::gitops::charts::ChartSource;
use crate::gitops::kustomize::NAMES;
use crate::gitops::kustomize::changes::Changes;
use crate::gitops::location::{Revision, SourceRef};
use crate::gitops::release::Release;
use crate::gitops::sync::{Sync, Tool};
use crate::yaml::Text;

/// The folder, and an Application that would apply it alike. Nothing, if the release has a real chart.
pub(crate) fn as_sync(release: &Arc<Release>, repo: &Repo) -> Option<(PathBuf, Sync)> {
    let ChartSource::Folder(folder) = &release.chart else {
        return None;
    };
    let has = |name: &&str| repo.fs.is_file(&folder.join(name));
    if !repo.fs.is_folder(folder) || has(&"Chart.yaml") {
        return None;
    }
    // The release's namespace replaces those of a kustomization, and is only a default for manifests.
    let namespace = if NAMES.iter().any(has) {
        release.namespace.clone()
    } else {
        None
    };
    let mut edits = Map::new();
    edits.extend(
        namespace
            .iter()
            .map(|own| ("namespace".to_owned(), own.as_str().into())),
    );
    let sync = Sync {
        meta: release.meta.clone(),
        document: release.meta.extent,
        source: SourceRef::Url(Revision::guessed("", "")),
        path: Text::new(repo.fs.display(folder), release.meta.name.span),
        destination: None,
        changes: Changes {
            namespace,
            ..Changes::default()
        },
        edits,
        ignores_missing_components: false,
        default_namespace: release.namespace.clone(),
        tool: Tool::ArgoCd(ArgoSource {
            position: release.position,
            renderer: None,
            plugin: None,
            directory: Directory::all_yaml(),
            release: release.clone(),
        }),
    };
    Some((folder.clone(), sync))
}
