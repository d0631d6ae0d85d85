//! Has kustomize build each folder that needs it.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::queue::Pending;
use super::{Context, Declared, Expansion, Rendering, syncs};
use crate::gitops::doubt::Doubt;
use crate::gitops::flux::PostBuild;
use crate::gitops::gap::Gap;
use crate::gitops::render::Renderer;
use crate::gitops::sync::Sync;
use crate::gitops::trace::{Built, Made, Origin};
use crate::gitops::units::{Build, Contents, Input, Member, Role, Scope};
use crate::gitops::{Kustomization, gap, render, units};
use crate::source::{FileId, paths};
use crate::yaml::Text;

impl Expansion<'_> {
    pub(super) fn queue_build(
        &mut self,
        build: Arc<Build>,
        contents: Contents,
        context: Context,
        sync: Option<Declared<Sync>>,
    ) {
        let mut pending = Pending {
            unit: context.unit(),
            build,
            remote: Vec::new(),
            context,
            sync,
        };
        pending.fill(contents);
        if self.renderer(&pending.context).is_none() || !self.needs_building(&pending) {
            self.settle_as_written(pending);
        } else if self.is_build_wanted(&mut pending) {
            self.queue.builds.push(pending);
        } else {
            self.put_off(pending);
        }
    }

    /// Whether that would change something that podlint does not change itself.
    fn needs_building(&self, pending: &Pending) -> bool {
        let Pending { build, unit, .. } = pending;
        let repo = self.files.repo();
        // Kustomize refuses a kustomization whose resources are all commented out.
        let is_empty = |root: &Kustomization| {
            root.included.is_empty() && root.generated.is_empty() && root.releases.is_empty()
        };
        if build.components.is_empty()
            && repo.kustomization(&build.folder).is_some_and(is_empty)
            && !repo.is_fetched(&build.folder)
        {
            return false;
        }
        let Some(sync) = &build.sync else {
            return repo
                .kustomization(&build.folder)
                .is_some_and(|root| !root.is_component);
        };
        if unit.members.is_empty() && pending.remote.is_empty() {
            return false;
        }
        // Findings in fetched files are moved to the declaration, by way of the rendered text.
        if repo.is_fetched(&build.folder) {
            return true;
        }
        let has_variables =
            |member: &Member| self.files.sources()[member.file].text().contains('$');
        !matches!(build.input, Input::Files(_))
            && (unit
                .members
                .iter()
                .any(|member| member.role != Role::Resource)
                || !build.components.is_empty()
                || sync.edits.keys().any(|field| field != "namespace")
                || (sync.post_build().is_some_and(PostBuild::is_used)
                    && unit.members.iter().any(has_variables)))
    }

    pub(super) fn build_all(&mut self, mut builds: Vec<Pending>) {
        let Some(renderer) = self.request.renderer else {
            return;
        };
        self.laziness
            .rendered
            .extend(builds.iter().map(Pending::key));
        self.fetch_bases(renderer, &mut builds);
        let repo = self.files.repo();
        let sources = self.files.sources();
        let known = &self.known;
        let build = |pending: &Pending| match &pending.build.input {
            // The reason has been noted.
            _ if !pending.remote.is_empty()
                || pending
                    .unit
                    .gaps
                    .iter()
                    .any(|gap| gap.reason != gap::MISSING && gap.reason != gap::JSONNET) =>
            {
                None
            }
            Input::Files(_) => Some(Ok(pending
                .unit
                .members
                .iter()
                .map(|member| format!("---\n{}\n", sources[member.file].text()))
                .collect())),
            _ => {
                // A root that stands alone in a Flux repository is most likely written for Flux.
                let is_for_flux = pending
                    .build
                    .sync
                    .as_ref()
                    .map_or(known.has_flux, |sync| sync.is_flux());
                Some(renderer.kustomize(
                    repo,
                    &pending.build,
                    is_for_flux || known.lifts_load_restrictions,
                ))
            }
        };
        let results = render::each(&builds, build);
        let mut built = Vec::new();
        let mut texts = Vec::new();
        for (mut pending, result) in builds.into_iter().zip(results) {
            let name = self.name_of(&pending.build);
            match result {
                Some(Ok(text)) => {
                    let has_variables = pending.post_build().is_some() && text.contains('$');
                    let origin = self.origin_of_build(&pending);
                    texts.push(Rendering {
                        name: format!("<kustomize {name}>"),
                        text,
                        origin,
                        is_deployed: !has_variables,
                    });
                    built.push((pending, has_variables));
                    continue;
                }
                Some(Err(failure)) => {
                    let gaps = std::mem::take(&mut pending.unit.gaps);
                    self.note_failure(
                        &mut pending.unit,
                        Gap::new(pending.build.span, name, gap::FAILED),
                        failure,
                    );
                    // What is missing says more than that the build failed.
                    if !gaps.is_empty() {
                        pending.unit.gaps = gaps;
                    }
                }
                None => {}
            }
            pending.remote.clear();
            self.settle_as_written(pending);
        }
        for ((mut pending, has_variables), file) in built.into_iter().zip(self.files.add(texts)) {
            let scope = Arc::new(Scope::with_default(pending.build.default_namespace()));
            pending.unit.rendered_from = std::mem::replace(
                &mut pending.unit.members,
                vec![Member::new(file, Role::Resource, scope)],
            );
            if pending.build.patch.is_some() {
                pending.unit.doubt = pending.unit.doubt.or(Some(Doubt::PATCH_NOT_APPLIED));
            }
            if has_variables {
                self.queue.substitutions.push(pending);
            } else {
                self.settle_build(pending);
            }
        }
    }

    /// A remote base may name further ones, so this goes on until none is new.
    fn fetch_bases(&mut self, renderer: &Renderer, builds: &mut [Pending]) {
        let mut failures = FxHashMap::default();
        loop {
            let wanted = builds
                .iter()
                .flat_map(|pending| &pending.remote)
                .map(Text::to_string);
            let wanted = Vec::from_iter(
                wanted
                    .filter(|address| !failures.contains_key(address))
                    .collect::<BTreeSet<_>>(),
            );
            if wanted.is_empty() {
                break;
            }
            for (address, fetched) in wanted.iter().zip(render::each(&wanted, |address| {
                renderer.fetch_base(address)
            })) {
                match fetched {
                    Ok((top, base)) => {
                        self.files.repo_mut().allow(&top);
                        self.files.read(vec![base.clone()]);
                        self.files.repo_mut().bases.insert(address.clone(), base);
                    }
                    Err(failure) => drop(failures.insert(address.clone(), failure)),
                }
            }
            for pending in builds
                .iter_mut()
                .filter(|pending| !pending.remote.is_empty())
            {
                pending.fill(units::contents(
                    self.files.repo(),
                    self.files.sources(),
                    &pending.build,
                ));
            }
        }
        for pending in builds {
            for address in &pending.remote {
                let span = if self.is_editable(address.span.file) {
                    address.span
                } else {
                    pending.build.span
                };
                self.note_failure(
                    &mut pending.unit,
                    Gap::new(span, address.as_str(), gap::FAILED),
                    failures[address.as_str()].clone(),
                );
            }
        }
    }

    pub(super) fn is_editable(&self, file: FileId) -> bool {
        self.files.sources()[file]
            .path
            .as_ref()
            .is_some_and(|path| !self.files.repo().is_fetched(path))
    }

    fn name_of(&self, build: &Build) -> String {
        match &build.sync {
            Some(sync) if self.files.repo().is_fetched(&build.folder) => sync.path.to_string(),
            _ => self.files.repo().fs.display(&build.folder),
        }
    }

    fn origin_of_build(&mut self, pending: &Pending) -> Origin {
        let repo = self.files.repo();
        let kustomizations = pending
            .unit
            .members
            .iter()
            .filter_map(|member| repo.kustomization_in(member.file));
        let releases: Vec<_> = kustomizations
            .flat_map(|kustomization| kustomization.releases.clone())
            .collect();
        let mut layers = Vec::new();
        for item in releases {
            let release = Declared {
                item,
                context: pending.context.clone(),
                unit: self.units.next_idx(),
                namespace: None,
                patch: None,
                is_patch: false,
            };
            let chart = self.locate_chart(&release).ok();
            self.mark_installed(
                chart.as_ref().map(|chart| chart.folder.clone()),
                &pending.context,
            );
            layers.extend(self.install_of(&release, chart.as_ref()).layers());
        }
        let built = Built {
            members: pending.unit.members.clone(),
            data: pending.unit.data.clone(),
            declaration: pending.build.sync.as_ref().map(|sync| sync.document),
            layers,
        };
        Origin::new(pending.context.root, pending.build.span, Made::Built(built))
    }

    /// Its files stand for what it would build.
    pub(super) fn settle_as_written(&mut self, mut pending: Pending) {
        let Pending {
            unit,
            build,
            remote,
            ..
        } = &mut pending;
        unit.gaps.extend(
            remote
                .iter()
                .map(|address| Gap::of_path(address, gap::REMOTE_BASE)),
        );
        if unit.members.is_empty() && unit.gaps.is_empty() {
            unit.gaps
                .push(Gap::new(build.span, self.name_of(build), gap::EMPTY));
        }
        unit.members.retain(|member| self.is_editable(member.file));
        for span in unit.gaps.iter_mut().map(|gap| &mut gap.span) {
            if self.files.sources()[span.file].path.is_some() && !self.is_editable(span.file) {
                *span = build.span;
            }
        }
        unit.build = Some(build.clone());
        self.settle_build(pending);
    }

    pub(super) fn settle_build(&mut self, pending: Pending) {
        let sync = pending.build.sync.as_ref();
        let source_of =
            sync.and_then(|sync| Some((sync.meta.name.span, Some(sync.argo()?.position))));
        self.settle(pending.unit, &pending.context, source_of);
    }
}

impl Pending {
    fn fill(&mut self, contents: Contents) {
        self.unit.members = contents.members;
        self.unit.data = contents.data;
        self.unit.gaps = contents.gaps;
        self.remote = contents.remote;
        let programs = self
            .build
            .resources()
            .iter()
            .filter(|path| syncs::is_jsonnet(path));
        self.unit.gaps.extend(
            programs.map(|path| Gap::new(self.build.span, paths::file_name(path), gap::JSONNET)),
        );
    }

    pub(super) fn post_build(&self) -> Option<&PostBuild> {
        self.build
            .sync
            .as_ref()?
            .post_build()
            .filter(|post_build| post_build.is_used())
    }
}
