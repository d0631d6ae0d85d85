//! Units: what one kustomize root, one Flux or Argo CD path, or one file deploys.

mod sort;
mod walk;

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};
pub(crate) use sort::units;
pub(crate) use walk::{of_root, of_sync};

use super::changes::Patched;
use crate::gitops::doubt::Doubt;
use crate::manifest::Meta;
use crate::source::{FileId, Span};
use crate::yaml::Text;

#[derive(Clone, Debug, Default)]
pub(crate) struct Unit {
    /// The file that declares it.
    pub root: FileId,
    /// Outermost first, which is the order in which their values win.
    pub members: Vec<Member>,
    /// Further files that go into it, such as a chart's values.
    pub data: Vec<FileId>,
    /// Its kustomize build, or for a Flux or Argo CD path what that would be.
    pub build: Option<Build>,
    /// The name of the Flux Kustomization or Application that declares it.
    pub sync: Option<Span>,
    /// Another unit patches that declaration, which may then apply something else.
    pub is_redirected: bool,
    /// What it needs from outside the repository.
    pub remote: Vec<Text>,
    /// What it includes that does not exist.
    pub missing: Vec<Text>,
    /// Why its objects may not be what is deployed.
    pub doubt: Option<Doubt>,
    /// The files that it was rendered from.
    pub rendered_from: Vec<FileId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub file: FileId,
    pub role: Role,
    pub scope: Arc<Scope>,
    /// Of a patch file.
    pub(super) target: Option<Box<Patched>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Resource,
    Patch,
    Kustomization,
}

/// What the layers above do to a file's objects.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub namespace: Option<Text>,
    pub default_namespace: Option<Text>,
    patched: Vec<Patched>,
    pub relabels: bool,
    pub renames: bool,
    pub is_kustomized: bool,
}

/// How to run kustomize for a unit.
#[derive(Clone, Debug)]
pub(crate) struct Build {
    pub span: Span,
    pub folder: PathBuf,
    /// The folder itself if it has a kustomization, or else the files and such folders in it.
    pub resources: Vec<PathBuf>,
    pub components: Vec<PathBuf>,
    pub overlay: Map<String, Value>,
    /// Flux lets a kustomization read files outside its folder.
    pub is_flux: bool,
    /// It would change nothing that podlint does not change itself.
    pub is_needless: bool,
}

impl Build {
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        (&self.resources, &self.components, &self.overlay)
            == (&other.resources, &other.components, &other.overlay)
    }
}

impl Scope {
    pub(crate) fn with_default(namespace: Option<Text>) -> Arc<Self> {
        Arc::new(Self {
            default_namespace: namespace,
            ..Self::default()
        })
    }

    pub(crate) fn namespace_of<'a>(&'a self, meta: &'a Meta) -> Option<&'a Text> {
        self.namespace
            .as_ref()
            .or(meta.namespace.as_ref())
            .or(self.default_namespace.as_ref())
    }

    /// Whether a patch is written for this very kind.
    pub(crate) fn patches_kind(&self, kind: &str) -> bool {
        self.patched.iter().any(|patched| patched.names_kind(kind))
    }

    /// The first patch that may change the object.
    pub(crate) fn patch_of(&self, meta: &Meta) -> Option<Span> {
        self.patched
            .iter()
            .find(|patched| patched.matches(meta, self.renames))
            .map(|patched| patched.span)
    }
}

impl Member {
    fn new(file: FileId, role: Role, scope: Arc<Scope>) -> Self {
        Self {
            file,
            role,
            scope,
            target: None,
        }
    }
}

impl Unit {
    pub(crate) fn of_file(file: FileId, scope: Arc<Scope>) -> Self {
        Self {
            root: file,
            members: vec![Member::new(file, Role::Resource, scope)],
            ..Self::default()
        }
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = FileId> {
        let members = self.members.iter().map(|member| member.file);
        std::iter::once(self.root)
            .chain(members)
            .chain(self.data.iter().chain(&self.rendered_from).copied())
    }

    pub(crate) fn with_role(&self, role: Role) -> impl Iterator<Item = &Member> {
        self.members
            .iter()
            .filter(move |member| member.role == role)
    }

    pub(crate) fn default_namespace(&self) -> Option<&Text> {
        self.members.first()?.scope.default_namespace.as_ref()
    }
}
