//! Security contexts, the host's namespaces, and what a pod's `os` rules out.

use super::formats::{RELATIVE_PATH, SUBDOMAIN, SYSCTL, TRIMMED, WINDOWS_USER};
use super::pod::{containers, names};
use super::{Validator, is_set, string};
use crate::manifest::features::{self, Condition};
use crate::yaml::Node;

const USER_IDS: std::ops::RangeInclusive<i128> = 0..=i32::MAX as i128;
const APP_ARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";
/// The fields of either kind of security context that a Windows pod may have.
const FOR_WINDOWS: [&str; 2] = ["windowsOptions", "runAsNonRoot"];

impl Validator {
    pub(super) fn pod_security(&mut self, spec: Node<'_>) {
        for field in spec
            .get("securityContext")
            .entries()
            .filter(|field| field.exists())
        {
            match field.name() {
                "fsGroup" => self.within(field, USER_IDS),
                "supplementalGroups" => {
                    field.items().for_each(|group| self.within(group, USER_IDS))
                }
                "fsGroupChangePolicy" => self.one_of(field, &["OnRootMismatch", "Always"]),
                "supplementalGroupsPolicy" => self.only_with(features::GROUPS_POLICY, |this| {
                    this.one_of(field, &["Merge", "Strict"])
                }),
                "seLinuxChangePolicy" if field.is("MountOption") => {
                    self.under(Condition::Unless(features::SELINUX_MOUNT), |this| {
                        this.one_of(field, &["Recursive"])
                    });
                }
                "seLinuxChangePolicy" => self.only_with(features::SELINUX_CHANGE_POLICY, |this| {
                    this.one_of(field, &["Recursive", "MountOption"])
                }),
                "sysctls" => self.sysctls(spec, field),
                _ => self.shared_field(field),
            }
        }
        self.host_namespaces(spec);
        self.host_process(spec);
        self.operating_system(spec);
    }

    pub(super) fn container_security(&mut self, spec: Node<'_>, context: Node<'_>) {
        let escalation = context.get("allowPrivilegeEscalation");
        for field in context.entries().filter(|field| field.exists()) {
            let needs_escalation = match field.name() {
                "privileged" => field.is_true(),
                "capabilities" => field
                    .get("add")
                    .items()
                    .any(|added| added.is("CAP_SYS_ADMIN")),
                "procMount" => {
                    self.only_with(features::PROC_MOUNT, |this| this.proc_mount(spec, field));
                    false
                }
                _ => {
                    self.shared_field(field);
                    false
                }
            };
            if needs_escalation && escalation.boolean() == Some(false) {
                self.refuse_here(
                    escalation,
                    "a privileged container cannot have `allowPrivilegeEscalation: false`",
                    "Remove one of the two.",
                );
                self.because_of(field, "needs privilege escalation");
            }
        }
    }

    /// A field that the contexts of pods and of containers both have.
    fn shared_field(&mut self, field: Node<'_>) {
        match field.name() {
            "runAsUser" | "runAsGroup" => self.within(field, USER_IDS),
            "seccompProfile" | "appArmorProfile" => self.profile(field),
            "windowsOptions" => {
                self.strict_format(field.get("gmsaCredentialSpecName"), SUBDOMAIN);
                self.strict_format(field.get("runAsUserName"), WINDOWS_USER);
            }
            _ => {}
        }
    }

    fn profile(&mut self, profile: Node<'_>) {
        let kind = self.required(profile, "type");
        let file = profile.get("localhostProfile");
        self.one_of(kind, &["", "RuntimeDefault", "Localhost", "Unconfined"]);
        match kind.str() {
            Some("Localhost") if profile.name() == "appArmorProfile" => {
                self.required_format(profile, "localhostProfile", TRIMMED);
            }
            Some("Localhost") if file.exists() => self.format(file, RELATIVE_PATH),
            Some("Localhost") => {
                self.required(profile, "localhostProfile");
            }
            Some("RuntimeDefault" | "Unconfined") => {
                self.forbidden(file, "unless the type is Localhost")
            }
            _ => {}
        }
    }

    fn proc_mount(&mut self, spec: Node<'_>, mode: Node<'_>) {
        self.one_of(mode, &["Default", "Unmasked"]);
        let host_users = spec.get("hostUsers");
        if mode.is("Unmasked") && (!host_users.exists() || host_users.is_true()) {
            self.refuse_here(
                mode,
                "`procMount: Unmasked` needs `hostUsers: false`",
                "Add that to the pod's spec, or remove `procMount`.",
            );
        }
    }

    fn sysctls(&mut self, spec: Node<'_>, sysctls: Node<'_>) {
        self.unique(names(sysctls), "two sysctls are named");
        for sysctl in sysctls.items() {
            let name = self.required_format(sysctl, "name", SYSCTL);
            let dotted = name.str().unwrap_or_default().replace('/', ".");
            let is_ipc = ["kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."]
                .iter()
                .any(|start| dotted.starts_with(start));
            for (field, is_shared) in [
                ("hostNetwork", dotted.starts_with("net.")),
                ("hostIPC", is_ipc),
            ] {
                if is_shared && spec.get(field).is_true() {
                    self.refuse_here(
                        name,
                        format!("with `{field}`, the sysctl {dotted} would be the node's"),
                        "Remove one of the two.",
                    );
                }
            }
        }
    }

    fn host_namespaces(&mut self, spec: Node<'_>) {
        if spec.get("hostPID").is_true() && spec.get("shareProcessNamespace").is_true() {
            self.forbidden(spec.get("shareProcessNamespace"), "beside `hostPID`");
        }
        if spec.get("hostUsers").boolean() != Some(false) {
            return;
        }
        for field in ["hostNetwork", "hostPID", "hostIPC"].map(|name| spec.get(name)) {
            let condition = match field.name() {
                "hostNetwork" => Condition::Unless(features::HOST_NETWORK_IN_USER_NAMESPACES),
                _ => Condition::OnlyWith(features::USER_NAMESPACES),
            };
            if field.is_true() {
                self.under(condition, |this| {
                    this.forbidden(field, "with `hostUsers: false`")
                });
            }
        }
    }

    fn host_process(&mut self, spec: Node<'_>) {
        const PATH: &str = "securityContext.windowsOptions.hostProcess";
        let shared = spec.at(PATH);
        let stated = containers(spec).map(|container| container.at(PATH).or(shared));
        let Some(first) = stated.clone().chain([shared]).find(|flag| flag.is_true()) else {
            return;
        };
        if shared.boolean() == Some(false) || stated.clone().any(|flag| !flag.is_true()) {
            self.refuse_here(
                first,
                "only a part of the pod is a host process",
                "Set `hostProcess` once, for the whole pod.",
            );
        } else if !spec.get("hostNetwork").is_true() {
            self.refuse_here(
                first,
                "a host process needs `hostNetwork: true`",
                "Add that to the pod's spec.",
            );
        }
    }

    fn operating_system(&mut self, spec: Node<'_>) {
        let Some(os) = string(spec.at("os.name")) else {
            return;
        };
        let contexts = containers(spec)
            .chain([spec])
            .map(|owner| owner.get("securityContext"));
        let when = format!("in a {os} pod");
        for field in contexts
            .flat_map(Node::entries)
            .filter(|&field| is_set(field))
        {
            match (os, field.name()) {
                ("linux", "windowsOptions") => self.forbidden(field, &when),
                ("windows", name) if !FOR_WINDOWS.contains(&name) => self.forbidden(field, &when),
                _ => {}
            }
        }
        if os != "windows" {
            return;
        }
        for field in ["hostPID", "hostIPC"].map(|name| spec.get(name)) {
            if field.is_true() {
                self.forbidden(field, &when);
            }
        }
        self.forbidden(spec.get("shareProcessNamespace"), &when);
        self.only_with(features::USER_NAMESPACES, |this| {
            this.forbidden(spec.get("hostUsers"), &when)
        });
        self.only_with(features::POD_LEVEL_RESOURCES, |this| {
            this.forbidden(spec.get("resources"), &when)
        });
    }

    /// The annotations that came before `seccompProfile` and `appArmorProfile`.
    pub(super) fn profile_annotations(&mut self, template: Node<'_>) {
        for annotation in template.at("metadata.annotations").entries() {
            let key = annotation.name();
            if key.ends_with("seccomp.security.alpha.kubernetes.io/pod")
                || key.starts_with("container.seccomp.security.alpha.kubernetes.io/")
            {
                self.profile_annotation(
                    annotation,
                    &["runtime/default", "docker/default", "unconfined"],
                );
            }
            let Some(container) = key.strip_prefix(APP_ARMOR_ANNOTATION) else {
                continue;
            };
            self.profile_annotation(annotation, &["", "runtime/default", "unconfined"]);
            let mut known = containers(template.get("spec")).map(|own| own.get("name"));
            if !annotation.key().is_placeholder()
                && !known.any(|name| name.is(container) || name.is_placeholder())
            {
                self.refuse_here(annotation.key(), format!("an AppArmor annotation is for `{container}`, and no container has that name"), "Correct the name, or remove the annotation.");
            }
        }
    }

    fn profile_annotation(&mut self, annotation: Node<'_>, allowed: &[&str]) {
        if !annotation
            .str()
            .is_some_and(|profile| profile.starts_with("localhost/"))
        {
            self.one_of(annotation, allowed);
        }
    }
}
