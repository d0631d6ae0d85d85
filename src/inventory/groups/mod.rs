//! Node groups that are Kubernetes objects: those of Cluster API, kOps and OpenShift.
//!
//! [`layouts`] says where each kind states what. The groups are finished last, since a template may stand in any file.

mod layouts;
mod stated;

use layouts::{LAYOUTS, Layout, Role};
use stated::{Stated, select};
use wildmatch::WildMatch;

use super::kubelet::{AGENT_LABELS, CONTROL_PLANE};
use super::pool::{Count, Pool, Size};
use super::{Inventory, dump};
use crate::fatal::{Fatal, Result};
use crate::manifest::Head;
use crate::manifest::names::OS;
use crate::manifest::quantity::Quantity;
use crate::manifest::taint::{NO_SCHEDULE, Taint};
use crate::yaml::{Node, Text};

/// The share of a machine's memory that pods get, in thousandths. Karpenter assumes the same overhead.
const USABLE_MEMORY: i128 = 925;

#[derive(Debug, Default)]
pub(super) struct Groups {
    objects: Vec<Object>,
}

#[derive(Debug)]
struct Object {
    group: &'static str,
    kind: String,
    namespace: Option<String>,
    role: Role,
    /// The group that it adds to.
    target: Option<String>,
    stated: Stated,
}

/// Each API group and kind that has a row of its own.
pub(super) fn kinds() -> impl Iterator<Item = (&'static str, &'static str)> {
    let all = LAYOUTS
        .iter()
        .flat_map(|layout| layout.kinds.iter().map(|&kind| (layout.group, kind)));
    all.filter(|(_, kind)| !kind.contains('*'))
}

fn layout_of(head: Head<'_>) -> Option<&'static Layout> {
    // kOps still takes the name that its API had at first.
    let group = if head.group == "kops" {
        "kops.k8s.io"
    } else {
        head.group
    };
    let mut of_group = LAYOUTS.iter().filter(|layout| layout.group == group);
    of_group.find(|layout| {
        layout
            .kinds
            .iter()
            .any(|kind| WildMatch::new(kind).matches(head.kind))
    })
}

impl Groups {
    /// Returns whether the table has the object's kind.
    pub(super) fn read(&mut self, head: Head<'_>) -> Result<bool> {
        let Some(layout) = layout_of(head) else {
            return Ok(false);
        };
        let root = head.root;
        let name = root.at("metadata.name");
        match layout.role {
            Role::Groups(paths) => {
                for item in paths.iter().flat_map(|path| select(root, path)) {
                    self.add(layout, head, item, item.get("name"))?;
                }
            }
            // A template wraps in `template.spec` what the plain kind has in `spec`.
            Role::Template => {
                self.add(
                    layout,
                    head,
                    root.at("spec.template.spec").or(root.get("spec")),
                    name,
                )?;
            }
            // The autoscaler's annotations alone may describe a group.
            Role::Group
                if !root.get("spec").exists() && !root.at("metadata.annotations").exists() =>
            {
                return Err(Fatal::at(
                    head.meta().kind.span,
                    format!("this {} has no spec", head.kind),
                )
                .help("If it is a patch, give the folder of its kustomization, with --render."));
            }
            _ => {
                self.add(layout, head, root, name)?;
            }
        }
        Ok(true)
    }

    fn add(
        &mut self,
        layout: &Layout,
        head: Head<'_>,
        root: Node<'_>,
        name: Node<'_>,
    ) -> Result<()> {
        let meta = head.meta();
        let name = name
            .text()
            .unwrap_or_else(|| Text::new(head.kind.to_lowercase(), meta.kind.span));
        let mut stated = Stated {
            pool: Pool::named(&name),
            may_be_windows: root
                .source()
                .slice(root.span())
                .to_lowercase()
                .contains("windows"),
            ..Stated::default()
        };
        stated.read(root, layout.facts)?;
        let target = match layout.role {
            Role::AddsTo(path) => root.at(path).str().map(str::to_owned),
            _ => None,
        };
        self.objects.push(Object {
            group: layout.group,
            kind: head.kind.to_owned(),
            namespace: meta.namespace.map(|namespace| namespace.to_string()),
            role: layout.role,
            target,
            stated,
        });
        Ok(())
    }

    /// Each group, with all that other objects add to it.
    fn finish(&self) -> Vec<Stated> {
        let is_group = |object: &&Object| {
            matches!(object.role, Role::Group | Role::Groups(_)) && !object.stated.has_no_nodes
        };
        self.objects
            .iter()
            .filter(is_group)
            .map(|group| self.completed(group))
            .collect()
    }

    fn completed(&self, group: &Object) -> Stated {
        let mut stated = group.stated.clone();
        let is_near = |other: &&Object| {
            other.namespace.is_none()
                || group.namespace.is_none()
                || other.namespace == group.namespace
        };
        for reference in &group.stated.templates {
            let mut near = self.objects.iter().filter(is_near);
            match near.find(|other| {
                other.kind == reference.kind && other.stated.pool.name == reference.name
            }) {
                Some(template) => stated.add(&template.stated),
                None if reference.may_label_or_taint => stated.pool.doubt_labels_and_taints(),
                None => {}
            }
        }
        for other in self.objects.iter().filter(is_near) {
            let is_for_all = other.role == Role::AddsToAll && other.group == group.group;
            if is_for_all || other.target.as_ref() == Some(&stated.pool.name) {
                stated.add(&other.stated);
            }
        }
        stated
    }
}

fn pool(stated: Stated) -> Pool {
    let mut pool = stated.pool;
    pool.count = if stated.has_any_count {
        Count::between(None, None)
    } else if stated.min.is_some() || stated.max.is_some() {
        Count::between(stated.min, stated.max)
    } else {
        Count::between(stated.replicas, stated.replicas)
    };
    if !stated.may_be_windows && !pool.labels.contains_key(OS) {
        pool.choose_label(OS, ["linux"], pool.span);
    }
    pool.set_types(&stated.types, None);
    pool.set_max_pods(stated.max_pods);
    for (resource, capacity, span) in stated.capacity {
        let usable = if resource == "memory" {
            USABLE_MEMORY
        } else {
            1000
        };
        let size = Size {
            likely: Quantity::from_units(capacity.millis() / 1000 * usable / 1000),
            most: Some(capacity),
            span,
        };
        for machine in &mut pool.machines {
            machine
                .allocatable
                .entry(resource.to_owned())
                .or_insert(size);
        }
    }
    pool.doubt_labels(AGENT_LABELS);
    pool.doubt_resources(["hugepages-*", "devices.kubevirt.io/*"]);
    let has_gpu_taint = pool
        .taints
        .iter()
        .any(|taint| taint.key == "nvidia.com/gpu");
    pool.taints_open |=
        stated.may_taint_gpus && pool.has_resource("nvidia.com/gpu") && !has_gpu_taint;
    pool
}

/// The nodes of a control plane that no object describes.
fn control_plane(role: &str, beside: &Pool) -> Pool {
    let mut pool = Pool::of_any_hardware(&Text::new("control-plane", beside.span));
    pool.count = Count::between(None, None);
    pool.doubt_labels([CONTROL_PLANE, "node-role.kubernetes.io/master"]);
    pool.taints
        .extend(Taint::new(role, "", NO_SCHEDULE, beside.span));
    pool
}

impl Inventory {
    pub(super) fn add_groups(&mut self) {
        let groups = std::mem::take(&mut self.groups).finish();
        let role = groups
            .iter()
            .find_map(|group| group.control_plane_elsewhere);
        let usual = groups.iter().find_map(|group| group.usual_name);
        let lacks_usual =
            usual.is_some_and(|word| !groups.iter().any(|group| group.pool.name.contains(word)));
        let first = self.pools.len();
        self.pools.extend(groups.into_iter().map(pool));
        if self.pools.len() == first || self.pools.iter().any(|pool| pool.is_node) {
            return;
        }
        // No cluster runs without nodes for ordinary pods, so these are only some of its groups.
        self.open |= lacks_usual || self.pools.iter().all(Pool::is_reserved);
        let mut keys = self.pools.iter().flat_map(|pool| pool.labels.keys());
        let has_control_plane = keys.any(|key| key == CONTROL_PLANE || dump::shows_cloud(key));
        if let Some(role) = role
            && !has_control_plane
        {
            self.pools.push(control_plane(role, &self.pools[first]));
        }
    }
}
