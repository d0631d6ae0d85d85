//! Follows declarations from the roots down, and gives a unit for each thing that is deployed.
//!
//! What is rendered may declare more, so the work goes in waves: see [`Expansion::finish_queue`].
//! Without a renderer the same steps run on the files as they are written.

mod affected;
mod builds;
mod destination;
mod generators;
mod helmfiles;
mod known;
mod locate;
mod queue;
mod reach;
mod releases;
mod roots;
mod syncs;
mod this_repo;
mod values;
mod variables;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use affected::Affected;
use index_vec::IndexVec;
use known::Known;
use queue::Queue;
use reach::Reach;
use rustc_hash::{FxHashMap, FxHashSet};
use this_repo::ThisRepo;

use super::doubt::Doubt;
use super::gap::Gap;
use super::render::{Failure, Renderer};
use super::trace::Origin;
use super::units::{RenderFailure, Role, Unit, UnitId};
use super::{Repo, gap};
use crate::config::{Cluster, Config, ConfiguredChart};
use crate::fatal::{Fatal, Result};
use crate::manifest;
use crate::manifest::version::Version;
use crate::manifest::{Meta, Object};
use crate::source::{FileId, Sources, Span};
use crate::yaml::Text;

index_vec::define_index_type! {
    pub(crate) struct ClusterId = u32;
}

index_vec::define_index_type! {
    /// A root that nothing declares, and from which all else hangs.
    struct TopId = u32;
}

/// The files of a run, to which an expansion adds.
pub(crate) trait Files {
    fn repo(&self) -> &Repo;
    fn repo_mut(&mut self) -> &mut Repo;
    fn sources(&self) -> &Sources;
    fn objects(&self, file: FileId) -> Vec<&Object>;
    /// Reads these files, or the kustomization or chart in these folders, and what those name.
    fn read(&mut self, paths: Vec<PathBuf>);
    fn add(&mut self, texts: Vec<Rendering>) -> Vec<FileId>;
}

/// Text that a program or a template gave.
pub(crate) struct Rendering {
    /// What reports call it.
    pub name: String,
    pub text: String,
    pub origin: Origin,
    /// Otherwise it is only a step on the way, and is not parsed.
    pub is_deployed: bool,
}

pub(crate) struct Request<'a> {
    pub config: &'a Config,
    /// The last one takes what no other claims or reaches.
    pub clusters: IndexVec<ClusterId, ClusterFiles<'a>>,
    /// The only cluster whose result is wanted.
    pub only: Option<ClusterId>,
    /// Those found in a folder that was asked about.
    pub walked: &'a FxHashSet<FileId>,
    /// Those that the user chose one by one, and so means to deploy.
    pub chosen: &'a [FileId],
    /// If only some files were asked about, those. What they cannot affect is not rendered.
    pub asked_about: Option<&'a [PathBuf]>,
    /// If those are what differs from another revision, what was rendered of that one.
    pub also_rendered: Option<&'a FxHashSet<String>>,
    /// For objects that name none.
    pub namespace: &'a str,
    pub has_inventory: bool,
    pub renderer: Option<&'a Renderer>,
}

pub(crate) struct ClusterFiles<'a> {
    pub cluster: Option<&'a Cluster>,
    /// The files that are applied to it, unless something else includes them.
    pub files: Vec<FileId>,
    pub charts: Vec<ConfiguredChart>,
    pub version: Option<Version>,
}

pub(crate) struct Expanded {
    /// Each with its cluster, unless the config does not know that.
    pub units: Vec<(UnitId, Option<ClusterId>, Unit)>,
    pub laziness: Laziness,
}

/// Which builds and releases were rendered and which were not, by names that hold for any revision.
#[derive(Default)]
pub(crate) struct Laziness {
    pub rendered: FxHashSet<String>,
    /// No file that was asked about affects these.
    pub put_off: FxHashSet<String>,
    /// The text of the objects on which those may depend.
    pub shared: FxHashSet<String>,
    /// Something waits for a run that may start helm and kustomize.
    pub needs_tools: bool,
}

impl Laziness {
    pub(crate) fn append(&mut self, other: Self) {
        self.rendered.extend(other.rendered);
        self.put_off.extend(other.put_off);
        self.shared.extend(other.shared);
        self.needs_tools |= other.needs_tools;
    }
}

/// What a unit hands down to all that it declares.
#[derive(Clone)]
struct Context {
    top: TopId,
    /// Nothing for one that the config does not know.
    cluster: Option<ClusterId>,
    root: FileId,
    doubt: Option<Doubt>,
    /// The names and folders of the declarations above, by which a loop is told.
    above: Arc<Vec<(String, PathBuf)>>,
    /// A file that was asked about may change all of it.
    is_affected: bool,
}

/// A declaration as one unit deploys it.
struct Declared<T> {
    item: Arc<T>,
    context: Context,
    unit: UnitId,
    namespace: Option<Text>,
    /// One that may change it, and was not applied.
    patch: Option<Span>,
    /// It is only a patch for another.
    is_patch: bool,
}

/// A unit that is finished.
struct Settled {
    unit: Unit,
    top: TopId,
    cluster: Option<ClusterId>,
    /// It stands for its top, and nothing declares it.
    is_root: bool,
    /// The name of its Application, and its place among that one's sources.
    source_of: Option<(Span, Option<usize>)>,
}

struct Expansion<'a> {
    request: &'a Request<'a>,
    files: &'a mut dyn Files,
    units: IndexVec<UnitId, Settled>,
    queue: Queue,
    known: Known,
    reach: Reach,
    this_repo: ThisRepo,
    /// Nothing, if all is wanted.
    affected: Option<Affected>,
    /// Each of the declarations that were followed, by all that decides its result.
    followed: FxHashSet<(TopId, Option<ClusterId>, String)>,
    /// The files below each plain folder.
    listings: FxHashMap<PathBuf, Arc<Vec<PathBuf>>>,
    laziness: Laziness,
    missing_program: Option<&'static str>,
}

pub(crate) fn expand(request: &Request<'_>, files: &mut dyn Files) -> Result<Expanded> {
    let mut expansion = Expansion {
        affected: request.asked_about.map(|paths| Affected::new(files, paths)),
        known: Known::new(request, files),
        request,
        files,
        units: IndexVec::new(),
        queue: Queue::default(),
        reach: Reach::default(),
        this_repo: ThisRepo::default(),
        followed: FxHashSet::default(),
        listings: FxHashMap::default(),
        laziness: Laziness::default(),
        missing_program: None,
    };
    expansion.start_roots();
    if let Some(program) = expansion.missing_program {
        let or_kubectl = if program == "kustomize" {
            " or kubectl"
        } else {
            ""
        };
        let flag = if program == "git" {
            "--fetch-charts"
        } else {
            "--render"
        };
        let help = format!("Install it{or_kubectl}, or leave {flag} out.");
        return Err(Fatal::new(format!("{flag} needs {program}, which is not on PATH")).help(help));
    }

    expansion.settle_waiting();
    expansion.mark_overridden();
    let laziness = std::mem::take(&mut expansion.laziness);
    Ok(Expanded {
        units: expansion.into_units(),
        laziness,
    })
}

impl<T> Declared<T> {
    fn with<U>(&self, item: Arc<U>) -> Declared<U> {
        Declared {
            item,
            context: self.context.clone(),
            unit: self.unit,
            namespace: self.namespace.clone(),
            patch: self.patch,
            is_patch: self.is_patch,
        }
    }
}

impl Context {
    fn below(&self, name: &str, folder: &Path) -> Self {
        let above = self
            .above
            .iter()
            .cloned()
            .chain([(name.to_owned(), folder.to_owned())]);
        Self {
            above: Arc::new(above.collect()),
            ..self.clone()
        }
    }

    /// An empty unit that it deploys.
    fn unit(&self) -> Unit {
        Unit {
            root: self.root,
            doubt: self.doubt,
            ..Unit::default()
        }
    }
}

impl<'a> Expansion<'a> {
    /// Nothing is rendered for a cluster that the config does not know.
    fn renderer(&self, context: &Context) -> Option<&'a Renderer> {
        context.cluster.and(self.request.renderer)
    }

    /// Notes in a unit why something of it could not be seen.
    fn note_failure(&mut self, unit: &mut Unit, mut gap: Gap, failure: Failure) {
        let (program, output) = match failure {
            Failure::Unavailable(reason) => return unit.gaps.push(Gap { reason, ..gap }),
            Failure::MissingProgram(program) => return self.missing_program = Some(program),
            Failure::Failed { program, output } => (program, output),
            Failure::NotDownloaded { program, output } => {
                gap::NOT_DOWNLOADED.clone_into(&mut gap.reason);
                gap.fails_the_run = true;
                (program, output)
            }
        };
        unit.failures.push(RenderFailure {
            program,
            what: gap.what.clone(),
            span: gap.span,
            output,
        });
        unit.gaps.push(gap);
    }

    /// Counts a declaration of which nothing can be seen.
    fn settle_unseen(&mut self, meta: &Meta, context: &Context, failure: Failure) {
        let mut unit = context.unit();
        self.note_failure(&mut unit, Gap::of(meta, gap::FAILED), failure);
        self.settle(unit, context, None);
    }

    /// Of an object that two sources of an Application hold, Argo CD applies the later.
    fn mark_overridden(&mut self) {
        let mut applications = FxHashMap::<_, Vec<_>>::default();
        for (id, settled) in self.units.iter_enumerated() {
            if let Some((name, position)) = settled.source_of {
                applications
                    .entry((settled.top, settled.cluster, name))
                    .or_default()
                    .push((Reverse(position), id));
            }
        }
        for mut sources in applications
            .into_values()
            .filter(|sources| sources.len() > 1)
        {
            sources.sort();
            let mut taken = FxHashMap::default();
            for (position, id) in sources {
                let unit = &mut self.units[id].unit;
                for member in unit
                    .members
                    .iter()
                    .filter(|member| member.role == Role::Resource)
                {
                    for meta in self
                        .files
                        .objects(member.file)
                        .into_iter()
                        .map(|object| &object.meta)
                    {
                        let namespace = member.scope.namespace_of(meta).map(Text::to_string);
                        let name = (
                            meta.kind.as_str(),
                            meta.name.as_str(),
                            if manifest::is_cluster_scoped(&meta.kind) {
                                None
                            } else {
                                namespace
                            },
                        );
                        if *taken.entry(name).or_insert(position) != position {
                            unit.overridden.push(meta.extent);
                        }
                    }
                }
            }
        }
    }
}
