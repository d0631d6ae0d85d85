//! Tools that podlint does not run, and the folders whose manifests they may change.

use std::path::{Path, PathBuf};

use crate::gitops::doubt::Doubt;
use crate::source::{Source, paths};

#[derive(Debug, Default)]
pub(crate) struct OtherTools {
    pub folders: Vec<ToolFolder>,
}

/// A folder, with why what is below it may not be deployed as it is written.
#[derive(Clone, Debug)]
pub(crate) struct ToolFolder(PathBuf, Doubt);

impl ToolFolder {
    pub(crate) fn of_file(source: &Source) -> Option<Self> {
        let path = source.path.as_deref()?;
        let name = paths::file_name(path);
        let folder = paths::folder(path);
        let text = source.text();
        let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));

        let reach = match name {
            _ if name.starts_with(".argocd-source") && !sets_only_images(text) => {
                (folder, Doubt::ARGO_CD_OVERRIDES)
            }
            "fleet.yaml" | "fleet.yml" if mentions(&["targetCustomizations:", "helm:"]) => {
                (folder, Doubt::FLEET)
            }
            _ if text.starts_with('#') && mentions(&["@ytt:overlay"]) => (
                if paths::file_name(folder).starts_with("overlay") {
                    paths::folder(folder)
                } else {
                    folder
                },
                Doubt::YTT,
            ),
            _ => return None,
        };
        Some(Self(reach.0.to_owned(), reach.1))
    }
}

impl OtherTools {
    pub(super) fn doubt_about(&self, path: &Path) -> Option<Doubt> {
        let mut folders = self.folders.iter();
        let found = folders.find(|ToolFolder(folder, _)| path.starts_with(folder));
        found.map(|ToolFolder(_, doubt)| *doubt)
    }
}

/// As the files are that Argo CD's image updater writes.
fn sets_only_images(text: &str) -> bool {
    let mut names = text
        .split("name:")
        .skip(1)
        .filter_map(|rest| rest.split_whitespace().next());
    ![
        "patches",
        "replicas",
        "components",
        "namespace",
        "values",
        "valueFiles",
    ]
    .iter()
    .any(|word| text.contains(word))
        && names.all(|name| name.to_lowercase().contains("image"))
}
