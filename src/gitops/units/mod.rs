//! Units: what one file, one kustomization, one Flux or Argo CD path or one release deploys.

mod walk;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use walk::{Contents, contents};

use super::doubt::Doubt;
use super::gap::Gap;
use super::install::Install;
use super::kustomize::{Included, Kustomization};
use super::sync::Sync;
use crate::gitops::kustomize::changes::Patched;
use crate::manifest::Meta;
use crate::source::{FileId, Span};
use crate::yaml::Text;

index_vec::define_index_type! {
    pub(crate) struct UnitId = u32;
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Unit {
    /// The file that deploys it.
    pub root: FileId,
    /// What it deploys. Outermost first, which is the order in which their values win.
    pub members: Vec<Member>,
    /// If it has been built, the members that it had as it is written.
    pub rendered_from: Vec<Member>,
    /// Further files that go into it, such as a chart's values.
    pub data: Vec<FileId>,
    /// Nothing for a lone file, a release, and what has been built.
    pub build: Option<Arc<Build>>,
    /// A release that was not rendered, of which only the values can be judged.
    pub unrendered: Option<Box<Install>>,
    pub gaps: Vec<Gap>,
    pub failures: Vec<RenderFailure>,
    /// Why its objects may not be what is deployed.
    pub doubt: Option<Doubt>,
    /// Its objects that a later source of the same Application replaces.
    pub overridden: Vec<Span>,
    /// For a release, the unit that declares it.
    pub declared_by: Option<UnitId>,
    /// It is a release, and a file that was asked about is its chart, its source or its values.
    pub is_affected: bool,
    /// No file that was asked about affects it, so it was not built, and is only the others' context.
    pub is_put_off: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct RenderFailure {
    pub program: &'static str,
    pub what: String,
    pub span: Span,
    pub output: String,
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

/// A folder, and how it is applied.
#[derive(Debug)]
pub(crate) struct Build {
    pub span: Span,
    pub folder: PathBuf,
    pub input: Input,
    /// Nothing for a kustomization that stands alone.
    pub sync: Option<Arc<Sync>>,
    /// Those that the sync adds.
    pub components: Vec<Included>,
    /// One that may change the sync itself, and was not applied.
    pub patch: Option<Span>,
}

#[derive(Debug)]
pub(crate) enum Input {
    /// The folder's own.
    Kustomization,
    /// The resources of the kustomization that Flux generates.
    Generated(Vec<PathBuf>),
    /// Argo CD applies these as they are.
    Files(Vec<PathBuf>),
}

impl Build {
    pub(crate) fn of_root(root: &Kustomization) -> Self {
        Self {
            span: root.span,
            folder: root.folder.clone(),
            input: Input::Kustomization,
            sync: None,
            components: Vec::new(),
            patch: None,
        }
    }

    pub(super) fn resources(&self) -> &[PathBuf] {
        match &self.input {
            Input::Kustomization => std::slice::from_ref(&self.folder),
            Input::Generated(paths) | Input::Files(paths) => paths,
        }
    }

    pub(super) fn default_namespace(&self) -> Option<Text> {
        self.sync.as_ref()?.default_namespace.clone()
    }
}

impl Scope {
    pub(crate) fn with_default(namespace: Option<Text>) -> Self {
        Self {
            default_namespace: namespace,
            ..Self::default()
        }
    }

    pub(super) fn kustomized(self, is_kustomized: bool) -> Self {
        Self {
            is_kustomized,
            ..self
        }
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
    pub(super) fn new(file: FileId, role: Role, scope: Arc<Scope>) -> Self {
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
        let members = self
            .members
            .iter()
            .chain(&self.rendered_from)
            .map(|member| member.file);
        std::iter::once(self.root)
            .chain(members)
            .chain(self.data.iter().copied())
    }

    /// Its members as they are in the repository.
    pub(crate) fn as_written(&self) -> &[Member] {
        if self.rendered_from.is_empty() {
            &self.members
        } else {
            &self.rendered_from
        }
    }

    pub(crate) fn with_role(&self, role: Role) -> impl Iterator<Item = &Member> {
        self.members
            .iter()
            .filter(move |member| member.role == role)
    }
}
