//! Finds the files that nothing includes, and starts from those likeliest to apply the others.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::reach::Top;
use super::{ClusterId, Context, Declared, Expansion};
use crate::gitops::charts::Chart;
use crate::gitops::kustomize::Included;
use crate::gitops::release::{File, Release, Values};
use crate::gitops::units::{Build, Contents, Scope, Unit};
use crate::gitops::{Declaration, units};
use crate::source::{FileId, paths};
use crate::yaml::Text;

/// A lone file, or a kustomization that no other includes.
struct Root {
    cluster: ClusterId,
    file: FileId,
    /// Nothing for a lone file.
    build: Option<(Arc<Build>, Box<Contents>)>,
    turn: Turn,
}

/// A root is passed over if one with an earlier turn reaches it.
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    AppliesItself,
    Generates,
    AppliesOthers,
    /// It applies others, and as things are written, another applies it.
    Nested,
    ChartOfApplications,
    Manifests,
    Chart,
}

impl Root {
    fn files(&self) -> Vec<FileId> {
        match &self.build {
            Some((_, contents)) => contents.members.iter().map(|member| member.file).collect(),
            None => vec![self.file],
        }
    }
}

impl Expansion<'_> {
    pub(super) fn start_roots(&mut self) {
        let clusters = self.request.clusters.indices();
        let mut roots: Vec<_> = clusters
            .flat_map(|cluster| self.roots_of(cluster))
            .collect();
        if self.known.is_needed {
            self.find_this_repo();
            self.give_turns(&mut roots);
        }
        let leading = [
            Turn::AppliesItself,
            Turn::Generates,
            Turn::AppliesOthers,
            Turn::Nested,
            Turn::ChartOfApplications,
        ];
        let last = self.last_cluster();
        // What a named cluster reaches is not for the last one.
        for turns in [&leading[..], &[Turn::Manifests], &[Turn::Chart]] {
            for is_last in [false, true] {
                for &turn in turns {
                    let has_its_turn =
                        |root: &mut Root| root.turn == turn && (root.cluster == last) == is_last;
                    let started: Vec<_> = roots.extract_if(.., has_its_turn).collect();
                    self.start_all(started);
                    if turn == Turn::Manifests {
                        self.install_configured(is_last);
                    }
                    self.finish_queue();
                }
            }
        }
    }

    fn roots_of(&self, cluster: ClusterId) -> Vec<Root> {
        let repo = self.files.repo();
        let files = &self.request.clusters[cluster].files;
        let mut kustomizations: Vec<_> = files
            .iter()
            .filter_map(|&file| repo.kustomization_in(file))
            .collect();
        let mut included = FxHashSet::default();
        let mut pending = kustomizations.clone();
        while let Some(kustomization) = pending.pop() {
            let paths = kustomization.included.iter().filter_map(Included::path);
            pending.extend(
                paths
                    .filter_map(|path| repo.kustomization(path))
                    .filter(|inner| included.insert(inner.span.file)),
            );
        }
        // What the others leave includes itself in a loop, and is entered anywhere.
        kustomizations.sort_by_key(|kustomization| included.contains(&kustomization.span.file));
        let mut covered = FxHashSet::default();
        let mut roots = Vec::new();
        for kustomization in kustomizations {
            let file = kustomization.span.file;
            if !covered.contains(&file) {
                let build = Build::of_root(kustomization);
                let contents = units::contents(repo, self.files.sources(), &build);
                covered.extend(contents.members.iter().map(|member| member.file));
                roots.push(Root {
                    cluster,
                    file,
                    build: Some((Arc::new(build), Box::new(contents))),
                    turn: Turn::Manifests,
                });
            }
        }
        let lone = files.iter().filter(|file| !covered.contains(file));
        roots.extend(lone.map(|&file| Root {
            cluster,
            file,
            build: None,
            turn: Turn::Manifests,
        }));
        roots
    }

    fn give_turns(&mut self, roots: &mut [Root]) {
        let mut nested = FxHashSet::default();
        let mut folders = FxHashSet::default();
        for root in roots.iter_mut() {
            let repo = self.files.repo();
            let of_file = |file| {
                repo.declared_in(file)
                    .iter()
                    .map(move |declaration| (file, declaration.clone()))
            };
            let declarations: Vec<_> = root.files().into_iter().flat_map(of_file).collect();
            let has = |test: fn(&Declaration) -> bool| {
                declarations
                    .iter()
                    .any(|(_, declaration)| test(declaration))
            };
            root.turn = match declarations.first() {
                Some((_, Declaration::Chart(chart))) if self.chart_applies_files(&chart.folder) => {
                    Turn::ChartOfApplications
                }
                Some((_, Declaration::Chart(_))) => Turn::Chart,
                _ if has(|declaration| matches!(declaration, Declaration::Generator(_))) => {
                    Turn::Generates
                }
                _ if has(|declaration| {
                    declaration.applies_files()
                        || declaration
                            .meta()
                            .is_some_and(|meta| meta.kind == "Application")
                }) =>
                {
                    Turn::AppliesOthers
                }
                _ => Turn::Manifests,
            };
            for (file, declaration) in &declarations {
                let Declaration::Sync(sync) = declaration else {
                    continue;
                };
                let Some(applied) = self.applied_as_written(sync, *file) else {
                    continue;
                };
                if applied.contains(&root.file) {
                    root.turn = Turn::AppliesItself;
                }
                if folders.insert(Arc::as_ptr(&applied)) {
                    nested.extend(applied.iter().copied());
                }
            }
        }
        for root in roots
            .iter_mut()
            .filter(|root| matches!(root.turn, Turn::Generates | Turn::AppliesOthers))
        {
            if nested.contains(&root.file) {
                root.turn = Turn::Nested;
            }
        }
    }

    fn start_all(&mut self, mut roots: Vec<Root>) {
        roots.retain(|root| !self.is_reached(root.file, root.cluster));
        let mut applied = FxHashSet::default();
        let plain = Arc::new(Scope::default());
        self.units.reserve(roots.len());
        self.reach.reserve(roots.len());
        for root in roots {
            if root.turn == Turn::AppliesItself {
                // Several files of one folder may each apply it.
                if applied.contains(&(root.file, root.cluster)) {
                    continue;
                }
                applied.extend(
                    self.applied_by(&root.files(), root.file)
                        .into_iter()
                        .map(|file| (file, root.cluster)),
                );
            }
            self.reach.mark_held(root.files().into_iter(), root.cluster);
            let is_declaration = !matches!(
                root.turn,
                Turn::Manifests | Turn::Chart | Turn::ChartOfApplications
            );
            let context = self.new_top(Top {
                root: root.file,
                cluster: root.cluster,
                is_declaration,
                is_chart_of_applications: root.turn == Turn::ChartOfApplications,
                applies_itself: false,
                is_configured: false,
            });
            match root.build {
                Some((build, contents)) => self.queue_build(build, *contents, context, None),
                None => self.start_file(root.file, &plain, &context),
            }
        }
    }

    fn new_top(&mut self, top: Top) -> Context {
        let root = top.root;
        let cluster = Some(top.cluster);
        let is_affected = self.affected.is_none() || self.is_asked_about(root);
        let doubt = self.files.sources()[root]
            .path
            .as_ref()
            .and_then(|path| self.files.repo().other_tools.doubt_about(path));
        Context {
            top: self.reach.tops.push(top),
            cluster,
            root,
            doubt,
            above: Arc::default(),
            is_affected,
        }
    }

    /// A chart that nothing installs is installed with its default values.
    fn start_file(&mut self, file: FileId, scope: &Arc<Scope>, context: &Context) {
        let unit = Unit {
            doubt: context.doubt,
            ..Unit::of_file(file, scope.clone())
        };
        self.settle(unit, context, None);
        if let [Declaration::Chart(chart)] = self.files.repo().declared_in(file)
            && self.stands_alone(chart, file)
        {
            self.install_chart(Release::of_chart(chart), context);
        }
    }

    fn stands_alone(&self, chart: &Chart, file: FileId) -> bool {
        let repo = self.files.repo();
        let parent = paths::folder(&chart.folder);
        let is_subchart = parent.ends_with("charts") && repo.chart(paths::folder(parent)).is_some();
        let is_configured = self
            .request
            .config
            .charts
            .iter()
            .any(|entry| entry.folder == chart.folder);
        let is_used =
            self.reach.is_applied(file) || self.known.dependencies.contains(&chart.folder);
        !(chart.is_library || is_subchart || is_configured || is_used)
    }

    fn install_configured(&mut self, is_last: bool) {
        let request = self.request;
        let last = self.last_cluster();
        for (cluster, files) in request
            .clusters
            .iter_enumerated()
            .filter(|(id, _)| (*id == last) == is_last)
        {
            for entry in &files.charts {
                self.files.read(vec![entry.folder.clone()]);
                let Some(chart) = self.files.repo().chart(&entry.folder) else {
                    continue;
                };
                let plain = Release::of_chart(chart);
                let root = chart.name.span.file;
                let file = |path: &PathBuf| {
                    Values::File(File::in_folder(
                        paths::folder(path),
                        Text::new(paths::file_name(path), plain.meta.name.span),
                    ))
                };
                let release = Release {
                    name: entry.release.clone().unwrap_or(plain.name.clone()),
                    namespace: entry.namespace.clone(),
                    values: entry.values.iter().map(file).collect(),
                    ..plain.clone()
                };
                let context = self.new_top(Top {
                    root,
                    cluster,
                    is_declaration: false,
                    is_chart_of_applications: false,
                    applies_itself: false,
                    is_configured: true,
                });
                self.install_chart(release, &context);
            }
        }
    }

    fn install_chart(&mut self, release: Release, context: &Context) {
        let item = Arc::new(release);
        let is_affected = context.is_affected
            || self
                .affected
                .as_ref()
                .is_some_and(|affected| affected.is_input_of(&*self.files, &item, context.root));
        let context = Context {
            is_affected,
            ..context.clone()
        };
        self.settle(context.unit(), &context, None);
        self.queue_release(Declared {
            item,
            context,
            unit: self.units.last_idx(),
            namespace: None,
            patch: None,
            is_patch: false,
        });
    }
}
