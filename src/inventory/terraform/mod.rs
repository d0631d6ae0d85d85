//! `terraform show -json` of a plan or a state. It holds secrets, so no fault here points into the text.

mod attribute;
mod aws;
mod azure;
pub(super) mod cli;
mod google;

use attribute::Attribute;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::pool::Pool;
use super::{Inventory, karpenter};
use crate::fatal::{Fatal, Result};
use crate::source::{Source, Span, filled_lines};
use crate::yaml::{Node, Text, Tree};

const HOW: &str =
    "Save the output of `terraform show -json`, or of `terraform show -json PLANFILE`.";

struct Resource<'a> {
    kind: &'a str,
    address: Text,
    values: Attribute<'a>,
}

/// The resources that exist, or that will once the plan is applied.
struct Resources<'a> {
    all: Vec<Resource<'a>>,
    is_plan: bool,
    /// Each resource by its type, as it was before the plan.
    before: Vec<(&'a str, Node<'a>)>,
}

/// Also true of one that is broken, which must not be shown either.
pub(super) fn is_terraform(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Object {
        #[serde(rename = "apiVersion")]
        _api_version: IgnoredAny,
    }
    let has = |word: &str| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    [
        "\"terraform_version\"",
        "\"format_version\"",
        "\"root_module\"",
    ]
    .into_iter()
    .any(has)
        && !filled_lines(text).any(|line| line.starts_with("apiVersion:"))
        && serde_json::from_str::<Object>(text).is_err()
}

/// Returns the only parts of the text that may be shown.
pub(super) fn read(source: &Source, inventory: &mut Inventory) -> Result<Vec<Span>> {
    let fault = |what: &str| Fatal::new(format!("{} {what}", source.name)).help(HOW);
    serde_json::from_str::<IgnoredAny>(source.text()).map_err(|error| {
        fault(&format!(
            "looks like Terraform's output, but is not valid JSON: {error}"
        ))
    })?;
    let tree = Tree::parse(source, source.whole()).map_err(|error| {
        fault(&format!(
            "has JSON that podlint cannot read at line {}",
            source.line_number(error.span.start)
        ))
    })?;
    let root = tree.root();
    if root.get("resources").exists() {
        return Err(fault(
            "is a raw Terraform state, whose format is Terraform's own",
        ));
    }
    let resources = Resources::of(root);
    let Some(shown) = resources.add_to(source, inventory) else {
        return Err(Fatal::new(format!("{} is a Terraform plan or state with no node pool", source.name)).help(
            "podlint reads aws_eks_node_group, google_container_node_pool and azurerm_kubernetes_cluster_node_pool, \
             and the default pools of their clusters.",
        ));
    };
    Ok(shown)
}

fn spans(pool: &Pool) -> impl Iterator<Item = Span> {
    let labels = pool.labels.values().chain(
        pool.machines
            .iter()
            .flat_map(|machine| machine.labels.values()),
    );
    let sizes = pool
        .machines
        .iter()
        .flat_map(|machine| machine.allocatable.values())
        .map(|size| size.span);
    labels
        .map(|label| label.span)
        .chain(sizes)
        .chain(pool.taints.iter().map(|taint| taint.span))
        .chain([pool.span])
}

/// The expressions of each resource in a plan's configuration, by its address.
fn configured(root_module: Node<'_>) -> FxHashMap<String, Node<'_>> {
    let mut configured = FxHashMap::default();
    let mut modules = vec![(String::new(), root_module)];
    while let Some((prefix, module)) = modules.pop() {
        for resource in module.get("resources").items() {
            let address = resource.get("address").str().unwrap_or_default();
            configured.insert(format!("{prefix}{address}"), resource.get("expressions"));
        }
        for call in module.get("module_calls").entries() {
            modules.push((
                format!("{prefix}module.{}.", call.name()),
                call.get("module"),
            ));
        }
    }
    configured
}

/// `module.a["b"].c.d[0]` is configured as `module.a.c.d`.
fn without_indexes(address: &str) -> String {
    let parts = address.split('[');
    parts.filter_map(|part| part.rsplit(']').next()).collect()
}

impl<'a> Resources<'a> {
    fn of(root: Node<'a>) -> Self {
        let changes = root
            .get("resource_changes")
            .items()
            .filter(|change| !change.get("deposed").exists());
        let by_address: FxHashMap<_, _> = changes
            .clone()
            .map(|change| (change.get("address").str(), change.get("change")))
            .collect();
        let mut modules = vec![
            root.get("planned_values")
                .or(root.get("values"))
                .get("root_module"),
        ];
        let mut written = Vec::new();
        while let Some(module) = modules.pop() {
            written.extend(module.get("resources").items());
            modules.extend(module.get("child_modules").items());
        }
        let is_deleted = |change: &Node<'_>| !change.at("change.after").exists();
        if written.is_empty() {
            written.extend(changes.clone().filter(|change| !is_deleted(change)));
        }
        written.retain(|resource| {
            !resource.get("mode").is("data") && !resource.get("deposed_key").exists()
        });
        written.sort_by_key(|resource| resource.span());
        let configured = configured(root.at("configuration.root_module"));
        let resource = |node: Node<'a>| {
            let address = without_indexes(node.get("address").str().unwrap_or_default());
            let change = by_address
                .get(&node.get("address").str())
                .copied()
                .unwrap_or(node.absent());
            let sensitive = change
                .get("after_sensitive")
                .or(node.get("sensitive_values"));
            Some(Resource {
                kind: node.get("type").str()?,
                address: node
                    .get("address")
                    .or(node.get("name"))
                    .or(node.get("type"))
                    .text()?,
                values: Attribute::new(
                    node.get("values").or(change.get("after")),
                    change.get("after_unknown"),
                    sensitive,
                )
                .written_as(configured.get(&address).copied().unwrap_or(node.absent())),
            })
        };
        let before = |change: Node<'a>| {
            Some((
                change.get("type").str()?,
                change.at("change.before").present()?,
            ))
        };
        Self {
            all: written.into_iter().filter_map(resource).collect(),
            is_plan: !root.get("values").exists(),
            before: changes.filter_map(before).collect(),
        }
    }

    /// Returns the parts of the text that the pools are made of. Nothing, if they say nothing of nodes.
    fn add_to(&self, source: &Source, inventory: &mut Inventory) -> Option<Vec<Span>> {
        let mut pools = Vec::new();
        let is_open = [aws::read, azure::read, google::read]
            .map(|read| read(self, &mut pools))
            .contains(&true);
        let has_auto_mode = aws::read_auto_mode(self, inventory);
        let has_karpenter = self.all.iter().any(Resource::serves_karpenter);
        if pools.is_empty() && !is_open && !has_karpenter && !has_auto_mode {
            return None;
        }
        let built_in = inventory
            .karpenter
            .built_in_spans()
            .filter(|span| span.file == source.id);
        let shown = pools.iter().flat_map(spans).chain(built_in).collect();
        inventory.pools.append(&mut pools);
        inventory.open |= is_open;
        if has_karpenter {
            inventory.karpenter.presence = karpenter::Presence::Shown;
        }
        Some(shown)
    }

    fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Resource<'a>> + Clone {
        self.all
            .iter()
            .filter(move |resource| resource.kind == kind)
    }

    /// The resource that a value refers to by one of these attributes. An unknown value means the only one there is.
    fn referred(
        &self,
        kind: &'static str,
        by: &[&str],
        value: Attribute<'_>,
    ) -> Option<Attribute<'a>> {
        let mut all = self.of_kind(kind).map(|resource| resource.values);
        match value.text() {
            Some(wanted) => all.find(|values| by.iter().any(|name| values.get(name).is(&wanted))),
            None => match (all.next(), all.next()) {
                (only, None) => only,
                _ => None,
            },
        }
    }
}

impl Resource<'_> {
    /// Its chart, or what terraform-aws-modules/terraform-aws-eks makes for it: a role, a queue, an identity and tags.
    fn serves_karpenter(&self) -> bool {
        let names = ["chart", "name", "name_prefix", "service_account"];
        let mut names = names
            .into_iter()
            .filter_map(|name| self.values.get(name).text());
        karpenter::is_mentioned(&self.address)
            || names.any(|name| karpenter::is_mentioned(&name))
            || self.values.get("tags").has_key("karpenter.sh/discovery")
    }

    /// A pool whose name is not known yet goes by the resource's address.
    fn pool(&self, name: Option<&Text>) -> Pool {
        Pool::named(name.unwrap_or(&self.address))
    }
}
