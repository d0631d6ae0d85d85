//! Karpenter's NodePools. They are finished last, since a node class may stand in any file.

mod offering;
mod provider;

pub(super) use offering::{Offering, requirements};
pub(super) use provider::Provider;

use super::dump::bad_quantity;
use super::pool::{Count, Pool};
use crate::fatal::{Fatal, Result};
use crate::manifest::labels::Requirement;
use crate::manifest::names::OS;
use crate::manifest::{Head, resources};
use crate::source::Span;
use crate::yaml::{Node, Text};

pub(super) const POOL_LABEL: &str = "karpenter.sh/nodepool";

#[derive(Debug, Default)]
pub(super) struct Karpenter {
    /// Something shows that the cluster runs it.
    pub is_installed: bool,
    drafts: Vec<Draft>,
    classes: Vec<NodeClass>,
}

#[derive(Debug)]
struct Draft {
    pool: Pool,
    requirements: Vec<Requirement>,
    provider: Option<Provider>,
    class: String,
    max_pods: Option<(i128, Span)>,
}

#[derive(Debug)]
struct NodeClass {
    name: String,
    provider: Option<Provider>,
    /// The family of its image, unless that is a custom one.
    image: Option<Text>,
    max_pods: Option<(i128, Span)>,
}

fn number(field: Node<'_>) -> Option<(i128, Span)> {
    Some((field.str()?.parse().ok()?, field.place()))
}

impl Karpenter {
    pub(super) fn read_class(&mut self, head: Head<'_>) {
        let spec = head.root.get("spec");
        let alias = spec
            .get("amiSelectorTerms")
            .items()
            .find_map(|term| term.get("alias").text());
        self.classes.push(NodeClass {
            name: head.meta().name.to_string(),
            provider: Provider::shown_by(head.group),
            image: spec
                .get("amiFamily")
                .text()
                .or(alias)
                .filter(|image| *image != "Custom"),
            max_pods: number(spec.at("kubelet.maxPods").or(spec.get("maxPods"))),
        });
    }

    pub(super) fn read_pool(&mut self, root: Node<'_>) -> Result<()> {
        let name = root
            .at("metadata.name")
            .text()
            .ok_or_else(|| Fatal::at(root.place(), "this NodePool has no name"))?;
        let mut pool = Pool::named(&name);
        let spec = root.at("spec.template.spec");
        if !spec.exists() {
            return Err(Fatal::at(
                name.span,
                format!("NodePool {name} has no spec.template.spec"),
            )
            .help("If it is a patch, give the output of `kustomize build`."));
        }
        pool.read_labels(root.at("spec.template.metadata.labels"));
        pool.set_label(POOL_LABEL, Some(&name));
        // `startupTaints` are gone by the time that a pod is placed.
        pool.read_taints(spec.get("taints"))?;
        pool.doubt_labels(spec.get("requirements").is_placeholder().then_some("*"));
        for limit in root
            .at("spec.limits")
            .entries()
            .filter(|limit| limit.exists() && limit.placeholder().is_none())
        {
            let quantity = resources::quantity(limit)
                .ok_or_else(|| bad_quantity(limit.str().unwrap_or_default(), limit.place()))?;
            if limit.name() == "nodes" {
                pool.count.max = u64::try_from(quantity.millis() / 1000).ok();
            } else {
                pool.limits
                    .insert(limit.name().to_owned(), (quantity, limit.place()));
            }
        }
        if let Some(replicas) = root
            .at("spec.replicas")
            .integer()
            .and_then(|count| count.try_into().ok())
        {
            pool.count = Count::exactly(replicas);
        }
        let class = spec.get("nodeClassRef");
        let requirements = requirements(spec.get("requirements"))?;
        let mut hints = ["group", "apiVersion", "kind"]
            .into_iter()
            .filter_map(|field| class.get(field).str())
            .peekable();
        let provider = hints.peek().is_some().then(|| {
            hints
                .find_map(Provider::shown_by)
                .unwrap_or(Provider::Other)
        });
        self.drafts.push(Draft {
            pool,
            requirements,
            provider,
            class: class.get("name").str().unwrap_or_default().to_owned(),
            max_pods: number(spec.at("kubelet.maxPods")),
        });
        Ok(())
    }

    pub(super) fn finish(&mut self) -> Vec<Pool> {
        let finish = |draft: Draft| {
            let Draft {
                mut pool,
                requirements,
                ..
            } = draft;
            let class = self.classes.iter().find(|class| class.name == draft.class);
            let mut words = requirements
                .iter()
                .flat_map(|own| own.values.iter().chain(std::iter::once(&own.key)));
            let provider = draft
                .provider
                .or_else(|| class?.provider)
                .or_else(|| words.find_map(|word| Provider::shown_by(word)))
                .unwrap_or(Provider::Other);
            if let Some(image) = class
                .and_then(|class| class.image.as_ref())
                .filter(|_| !pool.labels.contains_key(OS))
            {
                // A version may be a placeholder where the family is not.
                pool.set_os(
                    image
                        .split('@')
                        .next()
                        .map(|family| Text::new(family, image.span))
                        .as_ref(),
                );
            }
            Offering {
                provider,
                requirements,
            }
            .apply_to(&mut pool);
            pool.set_max_pods(draft.max_pods.or_else(|| class?.max_pods));
            pool
        };
        std::mem::take(&mut self.drafts)
            .into_iter()
            .map(finish)
            .collect()
    }
}
