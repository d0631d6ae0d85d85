//! What one object states of a node group, read by its row of the table.

use wildmatch::WildMatch;

use super::layouts::Fact;
use crate::fatal::{Fatal, Result};
use crate::inventory::dump::{bad_quantity, bad_taint};
use crate::inventory::kubelet;
use crate::inventory::pool::Pool;
use crate::manifest::quantity::Quantity;
use crate::manifest::taint::{EFFECTS, Taint};
use crate::source::Span;
use crate::yaml::{Node, Text};

#[derive(Clone, Debug, Default)]
pub(super) struct Stated {
    /// Holds the name, labels and taints.
    pub pool: Pool,
    pub replicas: Option<u64>,
    pub min: Option<u64>,
    pub max: Option<u64>,
    pub has_any_count: bool,
    pub types: Vec<Text>,
    pub capacity: Vec<(&'static str, Quantity, Span)>,
    pub max_pods: Option<(i128, Span)>,
    pub templates: Vec<Reference>,
    pub control_plane_elsewhere: Option<&'static str>,
    pub usual_name: Option<&'static str>,
    pub may_taint_gpus: bool,
    pub may_be_windows: bool,
    pub has_no_nodes: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Reference {
    pub kind: String,
    pub name: String,
    pub may_label_or_taint: bool,
}

/// What is set at a path of the table.
pub(super) fn select<'a>(root: Node<'a>, path: &str) -> Vec<Node<'a>> {
    let mut found = match (path.split_once(':'), path.split_once("[]")) {
        (Some((path, key)), _) => vec![root.at(path).get(key)],
        (None, Some((list, _))) if root.at(list).is_placeholder() => vec![root.at(list)],
        (None, Some((list, rest))) => root
            .at(list)
            .items()
            .flat_map(|item| select(item, rest))
            .collect(),
        (None, None) => vec![root.at(path)],
    };
    found.retain(|node| node.exists() && !node.is(""));
    found
}

impl Stated {
    pub(super) fn read(&mut self, root: Node<'_>, facts: &[Fact]) -> Result<()> {
        facts.iter().try_for_each(|fact| self.read_fact(root, fact))
    }

    fn read_fact(&mut self, root: Node<'_>, fact: &Fact) -> Result<()> {
        let one = |path| select(root, path).first().copied().unwrap_or(root.absent());
        let texts = |path| Vec::from_iter(select(root, path).into_iter().map(Node::text_or_empty));
        let own_span = self.pool.span;
        match *fact {
            Fact::Replicas(path) => self.replicas = self.count(one(path))?.or(self.replicas),
            Fact::Min(path) => self.min = self.count(one(path))?.or(self.min),
            Fact::Max(path) => self.max = self.count(one(path))?.or(self.max),
            Fact::AnyCount => self.has_any_count = true,
            Fact::Types(path) => self.read_types(&texts(path)),
            Fact::Zones(path) => self.pool.set_zones(&texts(path)),
            Fact::Subnets(path) => {
                if texts(path).iter().all(|name| is_aws_zone(name)) {
                    self.pool.set_zones(&texts(path));
                }
            }
            Fact::Capacity(resource, path, unit) => {
                self.read_capacity(resource, one(path), unit)?
            }
            Fact::MaxPods(path) => {
                if let Some(pods) = one(path).str().and_then(|text| text.parse::<i32>().ok()) {
                    self.max_pods = Some((pods.into(), one(path).place()));
                }
            }
            Fact::Labels(path) if one(path).str().is_some() => self.pool.read_label_list(one(path)),
            Fact::Labels(path) => self.pool.read_labels(one(path)),
            Fact::LabelsLike(path, patterns) => self.read_labels_like(one(path), patterns),
            Fact::LabelAt(key, path) => self.pool.set_label(key, one(path).text().as_ref()),
            Fact::Label(key, value) => self.pool.choose_label(key, [value], own_span),
            Fact::UnknownLabels(patterns) => self.pool.doubt_labels(patterns.iter().copied()),
            Fact::Taints(path) => self.read_taints(one(path))?,
            Fact::Taint(text) => self.pool.read_taint_text(text, own_span)?,
            Fact::MayTaintGpus => self.may_taint_gpus = true,
            Fact::KubeletFlags(path) => {
                self.pool.read_kubelet_flags(one(path))?;
                let pods = kubelet::flag(one(path), "max-pods");
                if let Some(count) = pods.str().and_then(|text| text.parse().ok()) {
                    self.max_pods = Some((count, pods.place()));
                }
            }
            Fact::Script(path) => {
                if kubelet::may_label_or_taint(root.source().slice(one(path).span())) {
                    self.pool.doubt_labels_and_taints();
                }
            }
            Fact::Opaque => self.pool.doubt_labels_and_taints(),
            Fact::Machine(path) => self.refer_to(one(path), false),
            Fact::Setup(path) => self.refer_to(one(path), true),
            Fact::ControlPlaneElsewhere(role) => self.control_plane_elsewhere = Some(role),
            Fact::UsualName(word) => self.usual_name = Some(word),
            Fact::NoNodes => self.has_no_nodes = true,
            Fact::If(path, values, facts) => {
                let is_listed = values.iter().any(|value| one(path).is(value));
                if is_listed || (values.is_empty() && one(path).exists()) {
                    self.read(root, facts)?;
                } else if one(path).is_placeholder() {
                    self.pool.doubt_labels_and_taints();
                }
            }
            Fact::Unless(path, facts) => {
                if !one(path).exists() {
                    self.read(root, facts)?;
                }
            }
            Fact::All(facts) => self.read(root, facts)?,
        }
        Ok(())
    }

    fn count(&mut self, field: Node<'_>) -> Result<Option<u64>> {
        if field.placeholder().is_some() {
            self.has_any_count = true;
            return Ok(None);
        }
        match field.str().map(str::parse) {
            Some(Ok(count)) => Ok(Some(count)),
            _ if !field.exists() => Ok(None),
            _ => Err(Fatal::at(
                field.place(),
                format!(
                    "`{}` of {} is no count of nodes",
                    field.name(),
                    self.pool.name
                ),
            )),
        }
    }

    /// kOps takes several, joined by commas.
    fn read_types(&mut self, written: &[Text]) {
        if written.is_empty() {
            return;
        }
        self.types.clear();
        for list in written {
            self.types.extend(
                list.split(',')
                    .map(|name| Text::new(name.trim(), list.span)),
            );
        }
    }

    fn read_capacity(&mut self, resource: &'static str, field: Node<'_>, unit: &str) -> Result<()> {
        let Some(text) = field.str() else {
            return Ok(());
        };
        if !field.is_placeholder() {
            let quantity = Quantity::parse(&format!("{text}{unit}"))
                .ok_or_else(|| bad_quantity(text, field.place()))?;
            self.capacity.push((resource, quantity, field.place()));
        }
        Ok(())
    }

    fn read_labels_like(&mut self, labels: Node<'_>, patterns: &[&str]) {
        for entry in labels.entries() {
            if patterns
                .iter()
                .any(|pattern| WildMatch::new(pattern).matches(entry.name()))
            {
                self.pool.choose_label(
                    entry.name(),
                    [entry.str().unwrap_or_default()],
                    entry.place(),
                );
            }
        }
    }

    fn read_taints(&mut self, taints: Node<'_>) -> Result<()> {
        self.pool.read_taint_list(taints)?;
        for item in taints.items() {
            // Cluster API sets such a taint once, for something else to take off.
            if item.placeholder().is_some() || item.get("propagation").is("OnInitialization") {
                self.pool.taints_open = true;
            } else if let Some(text) = item.str() {
                self.pool.read_taint_text(text, item.place())?;
            } else {
                self.pool
                    .add_taint(taint(item).ok_or_else(|| bad_taint(item.place()))?);
            }
        }
        Ok(())
    }

    fn refer_to(&mut self, reference: Node<'_>, may_label_or_taint: bool) {
        if reference.exists() {
            self.templates.push(Reference {
                kind: reference.get("kind").text_or_empty().to_string(),
                name: reference.get("name").text_or_empty().to_string(),
                may_label_or_taint,
            });
        }
    }

    /// What the group states itself comes first.
    pub(super) fn add(&mut self, part: &Self) {
        for (key, label) in &part.pool.labels {
            self.pool
                .labels
                .entry(key.clone())
                .or_insert_with(|| label.clone());
        }
        for taint in &part.pool.taints {
            self.pool.add_taint(taint.clone());
        }
        self.pool
            .doubt_labels(part.pool.unknown_labels.iter().map(String::as_str));
        self.pool.taints_open |= part.pool.taints_open;
        self.min = self.min.or(part.min);
        self.max = self.max.or(part.max);
        self.has_any_count |= part.has_any_count;
        if self.types.is_empty() {
            self.types.clone_from(&part.types);
        }
        self.capacity.extend(&part.capacity);
        self.max_pods = self.max_pods.or(part.max_pods);
        self.may_taint_gpus |= part.may_taint_gpus;
        self.may_be_windows |= part.may_be_windows;
    }
}

/// The provider for AWS spells an effect `no-schedule`.
fn taint(item: Node<'_>) -> Option<Taint> {
    let written = item.get("effect").str()?;
    let effect = match written {
        "no-schedule" => EFFECTS[0],
        "prefer-no-schedule" => EFFECTS[1],
        "no-execute" => EFFECTS[2],
        _ => written,
    };
    let key = item.get("key");
    Taint::new(
        key.str()?,
        item.get("value").str().unwrap_or_default(),
        effect,
        key.place(),
    )
}

/// Such as `eu-west-1a`.
fn is_aws_zone(name: &str) -> bool {
    let parts: Vec<_> = name.split('-').collect();
    matches!(parts[..], [area, _, last] if area.len() == 2 && matches!(last.as_bytes(), [b'1'..=b'9', b'a'..=b'z']))
}
