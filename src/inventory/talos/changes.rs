//! Reads a Talos config or a patch for one as a list of changes to a machine.
//!
//! The paths are from Talos's pkg/machinery/config/types: `v1alpha1`, `k8s` and `network`.

use crate::fatal::{Fatal, Result};
use crate::inventory::kubelet;
use crate::manifest::names;
use crate::manifest::taint::Taint;
use crate::source::Span;
use crate::yaml::{Node, Text, is_placeholder};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Setting {
    Type,
    Hostname,
    UsesFullName,
    Labels,
    Taints,
    /// The kubelet's own, which are set once.
    LabelFlag,
    TaintFlag,
    TaintList,
    MaxPods,
    SchedulesOnControlPlane,
    /// The API server's list of plugins.
    Admission,
    /// One plugin, in a document of its own.
    AdmissionPlugin,
}

/// `init` and `join` are older words, and an empty one means a worker.
const TYPES: [&str; 5] = ["controlplane", "worker", "init", "join", ""];

/// The `kind` of the document, which the main one lacks, and the path in it.
const SETTINGS: [(&str, &str, Setting); 21] = [
    ("", "machine.type", Setting::Type),
    ("", "machine.network.hostname", Setting::Hostname),
    (
        "",
        "machine.kubelet.registerWithFQDN",
        Setting::UsesFullName,
    ),
    ("", "machine.nodeLabels", Setting::Labels),
    ("", "machine.nodeTaints", Setting::Taints),
    (
        "",
        "machine.kubelet.extraArgs.node-labels",
        Setting::LabelFlag,
    ),
    (
        "",
        "machine.kubelet.extraArgs.register-with-taints",
        Setting::TaintFlag,
    ),
    (
        "",
        "machine.kubelet.extraConfig.registerWithTaints",
        Setting::TaintList,
    ),
    ("", "machine.kubelet.extraConfig.maxPods", Setting::MaxPods),
    (
        "",
        "cluster.allowSchedulingOnControlPlanes",
        Setting::SchedulesOnControlPlane,
    ),
    (
        "",
        "cluster.allowSchedulingOnMasters",
        Setting::SchedulesOnControlPlane,
    ),
    ("", "cluster.apiServer.admissionControl", Setting::Admission),
    ("HostnameConfig", "hostname", Setting::Hostname),
    ("KubeNodeConfig", "registerWithFQDN", Setting::UsesFullName),
    ("KubeNodeConfig", "labels", Setting::Labels),
    ("KubeNodeConfig", "taints", Setting::Taints),
    ("KubeletConfig", "extraArgs.node-labels", Setting::LabelFlag),
    (
        "KubeletConfig",
        "extraArgs.register-with-taints",
        Setting::TaintFlag,
    ),
    (
        "KubeletConfig",
        "config.registerWithTaints",
        Setting::TaintList,
    ),
    ("KubeletConfig", "config.maxPods", Setting::MaxPods),
    ("KubeAdmissionControlConfig", "", Setting::AdmissionPlugin),
];

#[derive(Clone, Debug)]
pub(super) enum Change {
    /// A setting that is one value.
    Set(Setting, Text),
    /// A key, and its value unless that is not known.
    Label(String, Option<String>, Span),
    Taint(Taint),
    /// One key of the labels or taints, or else the whole setting.
    Remove(Setting, Option<String>),
    /// The setting has been changed in a way that podlint cannot follow.
    Unknown(Setting),
    /// The machine has a KubeNodeConfig, which states the control plane's taint where Talos used to add it.
    NodeDocument,
    Enforce(Text),
    EnforceVersion(Text),
    ExemptNamespace(Text),
    ExemptRuntimeClass(Text),
}

#[derive(Default)]
pub(super) struct Changes {
    pub list: Vec<Change>,
    /// The only parts of the text that may be shown.
    pub shown: Vec<Span>,
}

/// A stray quote makes one value of several lines.
fn is_one_word(node: Node<'_>) -> bool {
    node.str()
        .is_some_and(|text| !text.contains(char::is_whitespace))
}

/// talhelper needs `$$patch`, since it fills in variables first.
fn is_deletion(node: Node<'_>) -> bool {
    node.get("$patch").is("delete") || node.get("$$patch").is("delete")
}

impl Changes {
    /// A whole config, a strategic merge patch, or a list of JSON patches.
    pub(super) fn read(&mut self, root: Node<'_>) -> Result<()> {
        for operation in root.items() {
            self.read_operation(operation)?;
        }
        let kind = root.get("kind").str().unwrap_or_default();
        if kind == "KubeNodeConfig" {
            self.list.push(Change::NodeDocument);
        }
        for &(_, path, setting) in SETTINGS.iter().filter(|row| row.0 == kind) {
            if setting == Setting::AdmissionPlugin {
                self.read_plugin(root);
                continue;
            }
            let mut node = root;
            let mut is_deleted = is_deletion(root);
            for key in path.split('.') {
                node = node.get(key);
                is_deleted |= is_deletion(node);
            }
            if is_deleted {
                self.list.push(Change::Remove(setting, None));
            } else {
                self.read_setting(setting, node)?;
            }
        }
        Ok(())
    }

    fn read_operation(&mut self, operation: Node<'_>) -> Result<()> {
        let pointer = operation.get("path").str().unwrap_or_default();
        let steps: Vec<_> = pointer.split('/').skip(1).collect();
        let value = operation.get("value");
        let action = operation.get("op").str().unwrap_or_default();
        for &(_, path, setting) in SETTINGS.iter().filter(|row| row.0.is_empty()) {
            let keys: Vec<_> = path.split('.').collect();
            if action == "test"
                || steps.is_empty()
                || !(keys.starts_with(&steps) || steps.starts_with(&keys))
            {
                continue;
            }
            let is_map = matches!(setting, Setting::Labels | Setting::Taints);
            match steps.get(keys.len()) {
                _ if !matches!(action, "add" | "replace" | "remove") => {
                    self.list.push(Change::Unknown(setting))
                }
                None => {
                    self.list.push(Change::Remove(setting, None));
                    self.read_setting(setting, value.at(&keys[steps.len()..].join(".")))?;
                }
                Some(key) if is_map => {
                    let key = key.replace("~1", "/").replace("~0", "~");
                    if action == "remove" {
                        self.list.push(Change::Remove(setting, Some(key)));
                    } else {
                        self.read_entry(setting, &key, value)?;
                    }
                }
                Some(_) => self.list.push(Change::Unknown(setting)),
            }
        }
        Ok(())
    }

    pub(super) fn read_setting(&mut self, setting: Setting, node: Node<'_>) -> Result<()> {
        if !node.exists() {
            return Ok(());
        }
        let is_scalar = node.str().is_some();
        match setting {
            Setting::Labels | Setting::Taints if !is_scalar => {
                for entry in node.entries() {
                    self.read_entry(setting, entry.name(), entry)?;
                }
            }
            Setting::Admission if !is_scalar => {
                node.items().for_each(|plugin| self.read_plugin(plugin))
            }
            Setting::TaintList if node.placeholder().is_none() => {
                for item in node.items() {
                    self.show(item.get("key"));
                    self.add_taint(Taint::read(item), item)?;
                }
            }
            Setting::TaintList => self.list.push(Change::Unknown(Setting::Taints)),
            Setting::LabelFlag if is_scalar => {
                for item in kubelet::items(node) {
                    let (key, value) = item.split_once('=').unwrap_or((item, ""));
                    let span = self.show(node);
                    self.list
                        .push(Change::Label(key.to_owned(), Some(value.to_owned()), span));
                }
            }
            Setting::TaintFlag if is_scalar && !node.is_placeholder() => {
                for item in kubelet::items(node) {
                    let span = self.show(node);
                    self.add_taint(Taint::parse(item, span), node)?;
                }
            }
            Setting::LabelFlag | Setting::Labels => {
                self.list.push(Change::Unknown(Setting::Labels))
            }
            Setting::TaintFlag | Setting::Taints => {
                self.list.push(Change::Unknown(Setting::Taints))
            }
            Setting::Type
                if is_one_word(node)
                    && !node.is_placeholder()
                    && !TYPES.iter().any(|own| node.is(own)) =>
            {
                let source = node.source();
                let line = source.line_number(node.place().start);
                return Err(Fatal::new(format!(
                    "{} has no type of machine at line {line}",
                    source.name
                ))
                .help("A Talos machine's type is controlplane or worker."));
            }
            _ if !is_one_word(node) || node.is_placeholder() => {
                self.list.push(Change::Unknown(setting))
            }
            _ => {
                let mut text = self.text(node);
                if let Some(switch) = node.boolean() {
                    text = Text::new(switch.to_string(), text.span);
                }
                self.list.push(Change::Set(setting, text));
            }
        }
        Ok(())
    }

    /// One label, or one taint as `key: value:Effect` or `key: Effect`.
    fn read_entry(&mut self, setting: Setting, key: &str, entry: Node<'_>) -> Result<()> {
        if is_deletion(entry) {
            self.list
                .push(Change::Remove(setting, Some(key.to_owned())));
            return Ok(());
        }
        // An unquoted `{{ x }}` reads as a mapping.
        if is_placeholder(key) || entry.is_placeholder() || entry.children().next().is_some() {
            self.list.push(match setting {
                Setting::Labels => Change::Label(key.to_owned(), None, entry.key().span()),
                _ => Change::Unknown(setting),
            });
            return Ok(());
        }
        let text = entry.str().unwrap_or_default();
        // A lost line puts a config's keys among its labels.
        if super::is_secret(key) || (setting == Setting::Labels && !names::is_label_value(text)) {
            self.list.push(Change::Unknown(setting));
            return Ok(());
        }
        let span = self.show(entry);
        if setting == Setting::Labels {
            self.list
                .push(Change::Label(key.to_owned(), Some(text.to_owned()), span));
            return Ok(());
        }
        let (value, effect) = text.split_once(':').unwrap_or(("", text));
        self.add_taint(Taint::new(key, value, effect, span), entry)
    }

    fn add_taint(&mut self, taint: Option<Taint>, written: Node<'_>) -> Result<()> {
        let Some(taint) = taint else {
            let source = written.source();
            let line = source.line_number(written.place().start);
            return Err(Fatal::new(format!("{} has no taint at line {line}", source.name))
                .help("Talos takes a taint as `dedicated: web:NoSchedule`, or as `dedicated: NoSchedule`."));
        };
        self.list.push(Change::Taint(taint));
        Ok(())
    }

    fn read_plugin(&mut self, plugin: Node<'_>) {
        if !plugin.get("name").is("PodSecurity") {
            return;
        }
        let configuration = plugin.get("configuration");
        if is_deletion(plugin)
            || is_deletion(configuration)
            || configuration.placeholder().is_some()
        {
            return self.list.push(Change::Unknown(Setting::Admission));
        }
        type Field = (&'static str, fn(Text) -> Change);
        let settings: [Field; 4] = [
            ("defaults.enforce", Change::Enforce),
            ("defaults.enforce-version", Change::EnforceVersion),
            ("exemptions.namespaces", Change::ExemptNamespace),
            ("exemptions.runtimeClasses", Change::ExemptRuntimeClass),
        ];
        for (path, change) in settings {
            let field = configuration.at(path);
            for value in field
                .items()
                .chain([field])
                .filter(|value| is_one_word(*value))
            {
                let text = self.text(value);
                self.list.push(change(text));
            }
        }
    }

    pub(super) fn text(&mut self, node: Node<'_>) -> Text {
        Text::new(node.str().unwrap_or_default(), self.show(node))
    }

    /// Lets the key and its value be shown, unless their span holds more, as that of a patch in quotes does.
    pub(super) fn show(&mut self, node: Node<'_>) -> Span {
        let span = node.place();
        let rest = node.source().slice(span).replacen(node.name(), "", 1);
        let rest = rest.replacen(node.str().unwrap_or_default(), "", 1);
        let is_one_line = !node.source().slice(span).contains('\n');
        if is_one_line && !rest.contains(char::is_alphanumeric) {
            self.shown.push(span);
        }
        span
    }

    /// For a text that cannot be parsed or followed: whatever it speaks of is unknown.
    pub(super) fn doubt_what_is_mentioned(&mut self, text: &str) {
        let text = text.to_lowercase();
        for (word, setting) in DOUBTS {
            if text.contains(word) {
                self.list.push(Change::Unknown(setting));
            }
        }
    }

    pub(super) fn doubt_everything(&mut self) {
        self.list
            .extend(DOUBTS.map(|(_, setting)| Change::Unknown(setting)));
    }
}

const DOUBTS: [(&str, Setting); 5] = [
    ("label", Setting::Labels),
    ("taint", Setting::Taints),
    ("allowscheduling", Setting::SchedulesOnControlPlane),
    ("admission", Setting::Admission),
    ("maxpods", Setting::MaxPods),
];

impl Change {
    pub(super) fn span(&self) -> Option<Span> {
        match self {
            Self::Label(_, _, span) => Some(*span),
            Self::Taint(taint) => Some(taint.span),
            Self::Set(_, text)
            | Self::Enforce(text)
            | Self::EnforceVersion(text)
            | Self::ExemptNamespace(text)
            | Self::ExemptRuntimeClass(text) => Some(text.span),
            Self::Remove(..) | Self::Unknown(_) | Self::NodeDocument => None,
        }
    }

    /// What is left of it if it may or may not apply to a machine.
    pub(super) fn weakened(&self) -> Option<Self> {
        Some(match self {
            Self::Label(key, _, span) => Self::Label(key.clone(), None, *span),
            Self::Remove(Setting::Labels, Some(key)) => {
                Self::Label(key.clone(), None, Span::default())
            }
            Self::Taint(_) => Self::Unknown(Setting::Taints),
            Self::Remove(Setting::Taints, _) => Self::Unknown(Setting::SchedulesOnControlPlane),
            // These are the same for the whole cluster, wherever they stand.
            Self::Set(Setting::SchedulesOnControlPlane, _) | Self::NodeDocument => self.clone(),
            Self::Set(Setting::Type | Setting::Hostname, _) => return None,
            Self::Set(setting, _) | Self::Remove(setting, _) | Self::Unknown(setting) => {
                Self::Unknown(*setting)
            }
            Self::Enforce(_)
            | Self::EnforceVersion(_)
            | Self::ExemptNamespace(_)
            | Self::ExemptRuntimeClass(_) => Self::Unknown(Setting::Admission),
        })
    }
}
