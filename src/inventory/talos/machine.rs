//! One Talos machine after all its patches, and the node that it becomes.
//!
//! The facts are from Talos's v1alpha1_k8s_bridge.go, and its controllers for a node's name and labels.

use std::collections::BTreeMap;

use super::changes::{Change, Setting};
use crate::inventory::kubelet::{AGENT_LABELS, CONTROL_PLANE};
use crate::inventory::pool::{Count, Pool};
use crate::manifest::admission::platform::SecurityDefault;
use crate::manifest::taint::{NO_SCHEDULE, Taint};
use crate::source::Span;
use crate::yaml::Text;

#[derive(Debug, Default)]
pub(super) struct Machine {
    values: Vec<(Setting, Text)>,
    unknown: Vec<Setting>,
    labels: BTreeMap<String, (Option<String>, Span)>,
    taints: Vec<Taint>,
    /// Talos does not add the control plane's taint, or a patch has taken it off.
    lacks_own_taint: bool,
    /// talhelper writes that taint into a KubeNodeConfig, too.
    is_generated: bool,
    enforce: Option<Text>,
    enforce_version: Option<Text>,
    exempt_namespaces: Vec<Text>,
    exempt_runtime_classes: Vec<Text>,
}

impl Machine {
    /// As `talosctl gen config` makes it.
    pub(super) fn generated(span: Span) -> Self {
        Self {
            is_generated: true,
            enforce: Some(Text::new("baseline", span)),
            exempt_namespaces: vec![Text::new("kube-system", span)],
            ..Self::default()
        }
    }

    pub(super) fn apply(&mut self, changes: impl IntoIterator<Item = Change>) {
        for change in changes {
            match change {
                Change::Set(setting, text) => {
                    self.unknown.retain(|own| *own != setting);
                    self.values.push((setting, text));
                }
                Change::Label(key, value, span) => drop(self.labels.insert(key, (value, span))),
                Change::Taint(taint) => {
                    self.taints.retain(|own| own.key != taint.key);
                    self.taints.push(taint);
                }
                Change::Remove(setting, key) => self.remove(setting, key.as_deref()),
                Change::Unknown(setting) => {
                    self.values.retain(|(own, _)| *own != setting);
                    self.unknown.push(setting);
                }
                Change::NodeDocument => self.lacks_own_taint |= !self.is_generated,
                Change::Enforce(level) => self.enforce = Some(level),
                Change::EnforceVersion(version) => self.enforce_version = Some(version),
                Change::ExemptNamespace(name) => self.exempt_namespaces.push(name),
                Change::ExemptRuntimeClass(name) => self.exempt_runtime_classes.push(name),
            }
        }
    }

    /// Leaves alone the labels that it has already.
    pub(super) fn doubt_what_is_new(&mut self, changes: impl Iterator<Item = Change>) {
        for change in changes {
            if !matches!(&change, Change::Label(key, ..) if self.labels.contains_key(key)) {
                self.apply([change]);
            }
        }
    }

    fn remove(&mut self, setting: Setting, key: Option<&str>) {
        let is_meant = |own: &str| key.is_none_or(|key| key == own);
        self.values.retain(|(own, _)| *own != setting);
        match setting {
            Setting::Labels => self.labels.retain(|own, _| !is_meant(own)),
            Setting::Taints => {
                self.taints.retain(|own| !is_meant(&own.key));
                self.lacks_own_taint |= is_meant(CONTROL_PLANE);
            }
            Setting::Admission => {
                self.enforce = None;
                self.exempt_namespaces.clear();
            }
            _ => {}
        }
    }

    pub(super) fn value(&self, setting: Setting) -> Option<&Text> {
        self.values
            .iter()
            .rfind(|(own, _)| *own == setting)
            .map(|(_, text)| text)
    }

    fn is_on(&self, setting: Setting) -> bool {
        self.value(setting).is_some_and(|text| *text == "true")
    }

    /// `init` is the older word for the first of them.
    pub(super) fn control_plane(&self) -> Option<&Text> {
        self.value(Setting::Type)
            .filter(|role| **role == "controlplane" || **role == "init")
    }

    /// What the API server enforces in a namespace with no label of its own.
    pub(super) fn security_default(&self) -> Option<SecurityDefault> {
        if self.unknown.contains(&Setting::Admission) {
            return None;
        }
        Some(SecurityDefault {
            enforce: self.enforce.clone()?,
            version: self.enforce_version.as_ref().map(Text::to_string),
            exempt_namespaces: self.exempt_namespaces.iter().map(Text::to_string).collect(),
            exempt_runtime_classes: self
                .exempt_runtime_classes
                .iter()
                .map(Text::to_string)
                .collect(),
        })
    }

    fn node_name(&self) -> Option<Text> {
        let hostname = self.value(Setting::Hostname)?;
        let mut name = hostname.as_str();
        if hostname.contains('.') && self.unknown.contains(&Setting::UsesFullName) {
            return None;
        }
        if !self.is_on(Setting::UsesFullName) {
            name = name.split('.').next().unwrap_or(name);
        }
        Some(Text::new(
            name.to_lowercase().replace('_', "-"),
            hostname.span,
        ))
    }

    /// Without a hostname it is a pool called `name`, with `count` nodes.
    pub(super) fn pool(&self, name: &Text, count: Count) -> Pool {
        let node_name = self.node_name();
        let mut pool = Pool::of_any_hardware(node_name.as_ref().unwrap_or(name));
        pool.is_labelled_by_hand = true;
        pool.doubt_labels(AGENT_LABELS);
        // A kubelet may not give itself a role, so people add those with kubectl.
        pool.doubt_labels([
            "extensions.talos.dev/*",
            "node.cloudprovider.kubernetes.io/*",
            "node-role.kubernetes.io/*",
        ]);
        if self.unknown.contains(&Setting::Labels) {
            pool.doubt_labels(["*"]);
        }
        for (key, (value, span)) in &self.labels {
            let span = if *span == Span::default() {
                pool.span
            } else {
                *span
            };
            pool.choose_label(key, value.as_deref(), span);
        }
        for taint in &self.taints {
            pool.add_taint(taint.clone());
        }
        pool.taints_open = self.unknown.contains(&Setting::Taints);
        match self.control_plane() {
            Some(role) => self.join_control_plane(&mut pool, role.span),
            None if self.value(Setting::Type).is_some() => {
                pool.doubt_labels([format!("!{CONTROL_PLANE}").as_str()])
            }
            None => pool.taints_open = true,
        }
        if let Some(pods) = self.value(Setting::MaxPods) {
            pool.set_max_pods(pods.parse().ok().map(|count| (count, pods.span)));
        }
        if node_name.is_some() {
            return pool.into_node();
        }
        Pool { count, ..pool }
    }

    fn join_control_plane(&self, pool: &mut Pool, span: Span) {
        pool.choose_label(CONTROL_PLANE, [""], span);
        pool.doubt_labels(["node.kubernetes.io/exclude-from-external-load-balancers"]);
        if self.lacks_own_taint || self.is_on(Setting::SchedulesOnControlPlane) {
            return;
        }
        if self.unknown.contains(&Setting::SchedulesOnControlPlane) {
            pool.taints_open = true;
        } else if let Some(taint) = Taint::new(CONTROL_PLANE, "", NO_SCHEDULE, span) {
            pool.add_taint(taint);
        }
    }
}
