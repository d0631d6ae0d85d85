//! Karpenter's NodePools. They are finished last, since a node class or an overlay may stand in any file.

mod auto_mode;
mod coverage;
mod node_class;
mod offering;
mod overlay;
mod provider;
mod requirements;

pub(super) use auto_mode::BUILT_IN;
use node_class::NodeClass;
use offering::Tables;

use super::dump::bad_quantity;
use super::on_demand::{Offering, Overlay, Provider};
use super::pool::{Count, Pool};
use super::sizing::Sizing;
use crate::fatal::{Fatal, Result};
use crate::manifest::{Head, resources};
use crate::yaml::{Node, Text};

pub(crate) const POOL_LABEL: &str = "karpenter.sh/nodepool";

#[derive(Debug, Default)]
pub(super) struct Karpenter {
    pub presence: Presence,
    pub tables: Tables,
    /// Those of Auto Mode's own NodePools that are switched on, if that is known.
    built_in: Option<Vec<Text>>,
    /// Some NodePool was given before the change that is judged.
    has_deletions: bool,
    /// Nothing but a lack of NodePools makes the inventory open.
    leaves_open: bool,
    drafts: Vec<Draft>,
    classes: Vec<NodeClass>,
    /// Each with its weight and its name.
    overlays: Vec<(i128, String, Overlay)>,
}

/// Whether the cluster runs Karpenter.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Presence {
    #[default]
    NotShown,
    Shown,
    /// A pool file says that there are no other nodes.
    Disregarded,
}

#[derive(Debug)]
struct Draft {
    pool: Pool,
    offering: Offering,
    /// If the reference to its class shows it.
    provider: Option<Provider>,
    class: String,
}

/// Whether a name, a tag or a chart shows that the cluster runs Karpenter.
pub(crate) fn is_mentioned(text: &str) -> bool {
    text.to_lowercase().contains("karpenter")
}

impl Karpenter {
    pub(super) fn read_class(&mut self, head: Head<'_>) {
        self.classes.push(NodeClass::read(head));
    }

    pub(super) fn read_overlay(&mut self, head: Head<'_>) -> Result<()> {
        let spec = head.root.get("spec");
        let weight = spec.get("weight").integer().unwrap_or(0);
        self.overlays
            .push((weight, head.meta().name.to_string(), Overlay::read(spec)?));
        Ok(())
    }

    /// The cluster has EKS Auto Mode, with these of its own NodePools.
    pub(super) fn enable_auto_mode(&mut self, built_in: Vec<Text>) {
        self.presence = Presence::Shown;
        self.built_in = Some(built_in);
    }

    pub(super) fn built_in_spans(&self) -> impl Iterator<Item = crate::source::Span> {
        self.built_in.iter().flatten().map(|name| name.span)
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
        if spec.get("requirements").is_placeholder() {
            pool.doubt_labels(["*"]);
        }
        pool.sizing = Sizing::read(spec.get("kubelet"));
        read_limits(root.get("spec"), &mut pool)?;
        let class = spec.get("nodeClassRef");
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
            offering: Offering::read(Provider::Other, spec.get("requirements"))?,
            provider,
            class: class.get("name").str().unwrap_or_default().to_owned(),
        });
        Ok(())
    }

    pub(super) fn finish(&mut self) -> Vec<Pool> {
        let mut drafts = std::mem::take(&mut self.drafts);
        for name in self.built_in.iter().flatten() {
            if drafts.iter().all(|draft| draft.pool.name != name.as_str()) {
                drafts.push(auto_mode::built_in(name));
            }
        }
        self.overlays.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
        let pools = drafts.into_iter().map(|draft| self.finish_pool(draft));
        pools.collect()
    }

    fn finish_pool(&mut self, draft: Draft) -> Pool {
        let Draft {
            mut pool,
            mut offering,
            provider,
            class,
        } = draft;
        let is_its_class = |own: &&NodeClass| {
            own.name == class && (provider.is_none() || provider == own.provider)
        };
        let class = self.classes.iter().find(is_its_class);
        let shown = {
            let requirements = offering.requirements.iter();
            let mut words = requirements.flat_map(|own| own.values.iter().chain([&own.key]));
            provider
                .or_else(|| class?.provider)
                .or_else(|| words.find_map(|word| Provider::shown_by(word)))
        };
        offering.provider = shown.unwrap_or(Provider::Other);
        offering.overlays = self
            .overlays
            .iter()
            .map(|(.., overlay)| overlay.clone())
            .collect();
        if let Some(class) = class {
            class.prepare(&mut pool, &mut offering);
        }
        offering.apply_to(&mut pool, &mut self.tables);
        if let Some(class) = class {
            class.start(&mut pool);
        }
        pool
    }
}

fn read_limits(spec: Node<'_>, pool: &mut Pool) -> Result<()> {
    for limit in spec.get("limits").entries() {
        if !limit.exists() || limit.placeholder().is_some() {
            continue;
        }
        let quantity = resources::quantity(limit)
            .ok_or_else(|| bad_quantity(limit.str().unwrap_or_default(), limit.place()))?;
        if limit.name() == "nodes" {
            pool.count.max = u64::try_from(quantity.millis() / 1000).ok();
        } else {
            pool.limits
                .insert(limit.name().to_owned(), (quantity, limit.place()));
        }
    }
    if let Some(replicas) = spec
        .get("replicas")
        .integer()
        .and_then(|count| count.try_into().ok())
    {
        pool.count = Count::exactly(replicas);
    }
    Ok(())
}
