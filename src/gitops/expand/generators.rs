//! Expands ApplicationSets and ResourceSets.

use std::path::Path;
use std::sync::Arc;

use super::affected::Affected;
use super::{Context, Declared, Expansion, Rendering};
use crate::fit::Fit;
use crate::gitops::argo::generators::Surroundings;
use crate::gitops::argo::settings;
use crate::gitops::doubt::Doubt;
use crate::gitops::location::Revision;
use crate::gitops::render::Failure;
use crate::gitops::template::generated::{Filled, Generated, Given};
use crate::gitops::trace::{Made, Origin};
use crate::gitops::units::{Member, Role, Scope, Unit};
use crate::gitops::values::Layer;
use crate::gitops::{Generator, GeneratorKind, argo, flux, gap};
use crate::yaml::Node;

impl Expansion<'_> {
    pub(super) fn generate(&mut self, declared: &Declared<Generator>) {
        let Generator { kind, meta, place } = &*declared.item;
        let sources = self.files.sources();
        let effect = format!(
            "{kind:?} {:?} {}",
            declared.namespace.as_deref(),
            sources[place.node.file].slice(place.node)
        );
        let mut context = declared
            .context
            .below(&meta.name, Path::new(meta.kind.as_str()));
        if declared
            .context
            .above
            .contains(&context.above[context.above.len() - 1])
            || !self.followed.insert((context.top, context.cluster, effect))
        {
            return;
        }
        if declared.patch.is_some() {
            context.doubt = context.doubt.or(Some(if self.request.renderer.is_some() {
                Doubt::PATCH_NOT_APPLIED
            } else {
                Doubt::PATCHED
            }));
        }
        let generated = match kind {
            GeneratorKind::Helmfile => return self.read_helmfile(declared, &context),
            GeneratorKind::FluxInstance => {
                return self.settle_unseen(meta, &context, Failure::unavailable(gap::FLUX_ITSELF));
            }
            GeneratorKind::WithoutPath => {
                // A patch may give it one.
                self.reach.has_open_paths |= declared.patch.is_some();
                return self.settle_unseen(meta, &context, Failure::unavailable(gap::NO_PATH));
            }
            GeneratorKind::ResourceSet => place.with_node(sources, |root| {
                flux::operator::resources(root, place.document)
            }),
            GeneratorKind::ApplicationSet => {
                if self.reads_unknown_annotations(declared) {
                    context.doubt = context.doubt.or(Some(Doubt::CLUSTER_ANNOTATIONS));
                }
                self.applications(declared)
            }
            GeneratorKind::Namespace => {
                let destination = place
                    .with_node(sources, |root| argo::destination(root.get("spec")))
                    .flatten();
                context.cluster = self.cluster_at(&destination, &context).unwrap_or(None);
                place.with_node(sources, |root| argo::namespace(root, place.document))
            }
        };
        self.settle_generated(declared, generated.unwrap_or_default(), &context);
    }

    /// The config gives a cluster's labels, and not its annotations.
    fn reads_unknown_annotations(&self, declared: &Declared<Generator>) -> bool {
        let span = declared.item.place.node;
        let text = self.files.sources()[span.file].slice(span);
        let mut actions = text
            .split("{{")
            .skip(1)
            .filter_map(|rest| rest.split("}}").next());
        actions.any(|action| action.contains("metadata") && action.contains("annotations"))
            && self
                .registered_clusters(&declared.context)
                .iter()
                .any(|cluster| cluster.place.is_none())
    }

    fn applications(&mut self, declared: &Declared<Generator>) -> Option<Generated> {
        let place = declared.item.place;
        let fetched = std::cell::RefCell::new(Vec::new());
        let repo = self.files.repo();
        let checkout_of = |revision: &Revision, has_matches: &dyn Fn(&Path) -> bool| {
            let is_here = self.this_repo.is(None, Some(revision), false);
            let tops = repo.tops(&self.files.sources()[declared.context.root]);
            if is_here != Fit::No
                && let Some(top) = tops.iter().find(|top| has_matches(top))
            {
                return Ok((repo.fs.clone(), top.to_path_buf()));
            }
            if is_here == Fit::Yes || revision.url.is_empty() {
                return tops
                    .first()
                    .map(|top| (repo.fs.clone(), top.to_path_buf()))
                    .ok_or(gap::GENERATES_NOTHING.to_owned());
            }
            let renderer = self
                .renderer(&declared.context)
                .ok_or(gap::OTHER_REPOSITORY)?;
            let top = renderer.fetch_repository(revision, gap::OTHER_REPOSITORY);
            fetched.borrow_mut().push(top.clone());
            top.map(|top| (repo.fs.with_root(&top), top))
                .map_err(|_| String::new())
        };
        let surroundings = Surroundings {
            fs: &repo.fs,
            clusters: &self.registered_clusters(&declared.context),
            checkout_of: &checkout_of,
        };
        let read = |root: Node<'_>| {
            (
                argo::set::applications(root, place.document, &surroundings),
                argo::set::path_patterns(root),
            )
        };
        let (mut generated, (starts, destination)) = place.with_node(self.files.sources(), read)?;
        if generated
            .gaps
            .iter()
            .any(|reason| reason != gap::GENERATES_NOTHING)
            && !starts.is_empty()
        {
            self.reach.has_open_paths = true;
            let is_elsewhere =
                destination.is_some_and(|destination| !settings::is_local(&destination));
            for start in starts {
                self.reach
                    .may_be_generated
                    .push((start.clone(), Doubt::DEFAULT_VALUES));
                self.reach.may_be_generated.extend(
                    (is_elsewhere && self.request.has_inventory)
                        .then_some((start, Doubt::MAY_GO_ELSEWHERE)),
                );
            }
        }
        // A repository that could not be fetched has a reason of its own.
        generated.gaps.retain(|reason| !reason.is_empty());
        for top in fetched.into_inner() {
            match top {
                Ok(top) => self.files.repo_mut().allow(&top),
                Err(failure) => self.settle_unseen(&declared.item.meta, &declared.context, failure),
            }
        }
        Some(generated)
    }

    fn settle_generated(
        &mut self,
        declared: &Declared<Generator>,
        generated: Generated,
        context: &Context,
    ) {
        let Generator { kind, meta, .. } = &*declared.item;
        if let Some(reason) = generated.gaps.first() {
            self.reach.has_open_paths |= *kind == GeneratorKind::ResourceSet
                && self.files.sources()[meta.extent.file]
                    .slice(meta.extent)
                    .contains("path:");
            self.settle_unseen(meta, context, Failure::unavailable(reason));
        }
        let mut texts = Vec::new();
        let mut contexts = Vec::new();
        for Filled {
            text,
            template,
            parameters,
        } in generated.texts
        {
            let parameters: Vec<_> = parameters
                .into_iter()
                .filter_map(|given| self.layer_given(given))
                .collect();
            let is_asked_about = |affected: &Affected| {
                parameters
                    .iter()
                    .any(|layer| affected.has_file(layer.node.file))
            };
            contexts.push(Context {
                is_affected: context.is_affected
                    || self.affected.as_ref().is_some_and(is_asked_about),
                ..context.clone()
            });
            let origin = Origin::new(
                context.root,
                meta.name.span,
                Made::Filled {
                    template,
                    parameters,
                },
            );
            texts.push(Rendering {
                name: format!("<{} {}>", meta.kind, meta.name),
                text,
                origin,
                is_deployed: true,
            });
        }
        let scope = Arc::new(Scope::with_default(declared.namespace.clone()));
        let source_of = (*kind == GeneratorKind::Namespace).then_some((meta.name.span, None));
        for (file, context) in self.files.add(texts).into_iter().zip(contexts) {
            let unit = Unit {
                members: vec![Member::new(file, Role::Resource, scope.clone())],
                ..context.unit()
            };
            self.settle(unit, &context, source_of);
        }
    }

    fn layer_given(&mut self, given: Given) -> Option<Layer> {
        match given {
            Given::Node(layer) => Some(layer),
            Given::File(path) => {
                self.files.read(vec![path.clone()]);
                Some(Layer::of_file(
                    &self.files.sources()[self.files.repo().file(&path)?],
                ))
            }
        }
    }
}
