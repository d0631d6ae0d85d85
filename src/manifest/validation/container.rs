//! Containers, and the volumes that they mount.

use rustc_hash::FxHashSet;

use super::formats::{DNS_LABEL, PATH_WITHOUT_BACKSTEPS, RELATIVE_PATH, TRIMMED};
use super::pod::{containers, names};
use super::{Validator, is_set, string};
use crate::manifest::features::{self, Condition};
use crate::yaml::Node;

/// A container in its pod.
struct Member<'a> {
    spec: Node<'a>,
    container: Node<'a>,
    is_init: bool,
}

/// The names that a container can mount: its pod's volumes, and a StatefulSet's claim templates.
struct Mountable<'a> {
    names: Vec<Node<'a>>,
    texts: FxHashSet<&'a str>,
}

impl Validator {
    pub(super) fn containers(&mut self, spec: Node<'_>, claim_templates: Node<'_>) {
        let claimed = claim_templates
            .items()
            .map(|claim| claim.at("metadata.name").or(claim));
        let names: Vec<_> = names(spec.get("volumes"))
            .chain(claimed)
            .chain(claim_templates.str().and(Some(claim_templates)))
            .collect();
        let mountable = Mountable {
            texts: names.iter().filter_map(|name| name.str()).collect(),
            names,
        };
        self.unique(
            containers(spec).map(|container| container.get("name")),
            "two containers are named",
        );
        for list in ["initContainers", "containers"] {
            for container in spec.get(list).items() {
                self.required_format(container, "name", DNS_LABEL);
                let member = Member {
                    spec,
                    container,
                    is_init: list == "initContainers",
                };
                for field in container.entries().filter(|field| field.exists()) {
                    self.container_field(&member, field, &mountable);
                }
            }
        }
    }

    fn container_field(&mut self, member: &Member<'_>, field: Node<'_>, mountable: &Mountable<'_>) {
        let runs_to_its_end = || {
            member.is_init
                && !member.container.get("restartPolicy").is("Always")
                && !member.container.get("restartPolicy").is_placeholder()
        };
        match field.name() {
            "image" => self.format(field, TRIMMED),
            "imagePullPolicy" => self.one_of(field, &["", "Always", "IfNotPresent", "Never"]),
            "terminationMessagePolicy" => {
                self.one_of(field, &["", "File", "FallbackToLogsOnError"])
            }
            "env" => field.items().for_each(|variable| self.variable(variable)),
            "envFrom" => field
                .items()
                .for_each(|source| self.variable_source(source)),
            "volumeMounts" => self.mounts(member, field, mountable),
            "volumeDevices" => self.block_devices(member, field, mountable),
            "securityContext" => self.container_security(member.spec, field),
            "restartPolicy" => self.container_restart_policy(member, field),
            "restartPolicyRules" => self.found.unjudged = Some("a container has restart rules"),
            "resizePolicy" => self.only_with(features::RESIZE_POLICY, |this| {
                this.resize_policy(member.spec, field)
            }),
            "resources" => self.only_with(features::DEVICE_CLAIMS, |this| {
                this.claims_used(member.spec, field.get("claims"))
            }),
            "lifecycle" | "livenessProbe" | "readinessProbe" | "startupProbe"
                if runs_to_its_end() =>
            {
                self.forbidden(
                    field,
                    "on an init container without `restartPolicy: Always`",
                );
            }
            "lifecycle" => self.lifecycle(member.spec, field),
            "livenessProbe" | "readinessProbe" | "startupProbe" => self.probe(field),
            _ => {}
        }
    }

    /// While the gate of restart rules is off, 1.34 drops what earlier releases refuse.
    fn container_restart_policy(&mut self, member: &Member<'_>, policy: Node<'_>) {
        let Some(value) = string(policy) else { return };
        if member.is_init && value == "Always" {
            return;
        }
        self.only_with(features::RESTART_RULES, |this| {
            this.one_of(policy, &["Always", "OnFailure", "Never"])
        });
        let cure = if member.is_init {
            "A sidecar has `restartPolicy: Always`. Any other belongs in the pod's spec."
        } else {
            "Set `restartPolicy` in the pod's spec instead."
        };
        self.under(Condition::Unless(features::RESTART_RULES), |this| {
            this.refuse(
                policy,
                format!("this container cannot have `restartPolicy: {value}`"),
                cure,
            );
        });
    }

    /// `name` must be that of a volume.
    fn names_a_volume(&mut self, mount: Node<'_>, mountable: &Mountable<'_>) {
        let name = self.required(mount, "name");
        if name
            .str()
            .is_some_and(|name| !name.is_empty() && !mountable.texts.contains(name))
            && self.found.refusals.len() < super::MOST
        {
            self.refers_to(name, "volume", mountable.names.iter().copied());
        }
    }

    fn mounts(&mut self, member: &Member<'_>, mounts: Node<'_>, mountable: &Mountable<'_>) {
        self.unique(
            mounts.items().map(|mount| mount.get("mountPath")),
            "two volumes are mounted at",
        );
        for mount in mounts.items() {
            self.names_a_volume(mount, mountable);
            self.required(mount, "mountPath");
            for field in mount.entries() {
                match field.name() {
                    "subPath" => self.format(field, RELATIVE_PATH),
                    "subPathExpr" if is_set(field) && is_set(mount.get("subPath")) => {
                        self.forbidden(field, "beside `subPath`")
                    }
                    "subPathExpr" => self.format(field, RELATIVE_PATH),
                    "mountPropagation" => self.propagation(member.container, field),
                    "recursiveReadOnly" => self.only_with(features::RECURSIVE_READ_ONLY, |this| {
                        this.recursive_read_only(mount, field)
                    }),
                    _ => {}
                }
            }
        }
    }

    fn propagation(&mut self, container: Node<'_>, mode: Node<'_>) {
        self.one_of(mode, &["None", "HostToContainer", "Bidirectional"]);
        let context = container.get("securityContext");
        if mode.is("Bidirectional")
            && !context.get("privileged").is_true()
            && context.placeholder().is_none()
        {
            self.refuse_here(
                mode,
                "only a privileged container can have Bidirectional mounts",
                "Use HostToContainer, or set `privileged: true`.",
            );
        }
    }

    fn recursive_read_only(&mut self, mount: Node<'_>, mode: Node<'_>) {
        self.one_of(mode, &["Disabled", "IfPossible", "Enabled"]);
        if !matches!(mode.str(), Some("IfPossible" | "Enabled")) {
            return;
        }
        if !mount.get("readOnly").is_true() {
            self.forbidden(mode, "without `readOnly: true`");
        } else if string(mount.get("mountPropagation")).is_some_and(|other| other != "None") {
            self.forbidden(mode, "beside `mountPropagation`");
        }
    }

    fn block_devices(&mut self, member: &Member<'_>, devices: Node<'_>, mountable: &Mountable<'_>) {
        let mounts = member.container.get("volumeMounts");
        self.unique(names(devices), "two block devices are named");
        self.unique(
            devices.items().map(|device| device.get("devicePath")),
            "two block devices are at",
        );
        for device in devices.items().take(super::MOST) {
            self.names_a_volume(device, mountable);
            let path = self.required_format(device, "devicePath", PATH_WITHOUT_BACKSTEPS);
            let Some(name) = string(device.get("name")) else {
                continue;
            };
            if mounts.items().any(|mount| {
                mount.get("name").is(name)
                    || (is_set(path) && mount.get("mountPath").str() == path.str())
            }) {
                self.refuse(
                    device,
                    "a block device has the name or path of a mount",
                    "Use the volume in one way only.",
                );
            }
            let is_claim = |volume: Node<'_>| {
                volume
                    .get("persistentVolumeClaim")
                    .or(volume.get("ephemeral"))
                    .exists()
            };
            if member
                .spec
                .get("volumes")
                .items()
                .any(|volume| volume.get("name").is(name) && !is_claim(volume))
            {
                self.refuse_here(
                    device,
                    format!("volume {name} is no claim, so it cannot be a block device"),
                    "List it under `volumeMounts`.",
                );
            }
        }
        if is_set(devices) && member.spec.get("hostUsers").boolean() == Some(false) {
            self.only_with(features::NO_BLOCK_DEVICES_IN_USER_NAMESPACES, |this| {
                this.forbidden(devices, "with `hostUsers: false`")
            });
        }
    }

    fn resize_policy(&mut self, spec: Node<'_>, policies: Node<'_>) {
        self.unique(
            policies.items().map(|policy| policy.get("resourceName")),
            "two resize policies are for",
        );
        for policy in policies.items() {
            let resource = self.required(policy, "resourceName");
            self.one_of(resource, &["", "cpu", "memory"]);
            let restart = self.required(policy, "restartPolicy");
            self.one_of(restart, &["", "NotRequired", "RestartContainer"]);
            if restart.is("RestartContainer") && spec.get("restartPolicy").is("Never") {
                self.refuse_here(
                    restart,
                    "a pod that is never restarted cannot restart a container to resize it",
                    "Use NotRequired.",
                );
            }
        }
    }

    fn claims_used(&mut self, spec: Node<'_>, claims: Node<'_>) {
        let whole = claims.items().filter(|claim| !is_set(claim.get("request")));
        self.unique(
            whole.map(|claim| claim.get("name")),
            "a container has two claims named",
        );
        for claim in claims.items().take(super::MOST) {
            let name = self.required(claim, "name");
            if is_set(name) {
                self.refers_to(name, "resource claim", names(spec.get("resourceClaims")));
            }
            self.format(claim.get("request"), DNS_LABEL);
        }
    }
}
