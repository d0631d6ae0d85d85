//! What in a pod breaks the baseline and restricted Pod Security Standards.

use std::ops::Range;

use super::features::{self, Feature};
use crate::source::Span;
use crate::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Profile {
    Baseline,
    Restricted,
}

#[derive(Debug)]
pub(crate) struct Violation {
    /// The most lenient profile that forbids it.
    pub profile: Profile,
    /// The minor versions of the standards that forbid it.
    pub versions: Range<u32>,
    /// Without this feature, the field is dropped before the pod is judged.
    pub field_of: Option<&'static Feature>,
    pub span: Span,
    pub what: &'static str,
    pub cure: &'static str,
}

pub(crate) const PRIVILEGED: &str = "a privileged container";
const CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
/// Each safe sysctl, with the minor version that first allowed it.
const SYSCTLS: [(&str, u32); 12] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
];
/// From this minor version on, a pod in a user namespace may run as root.
const USER_NAMESPACES_EXEMPT: u32 = 35;
/// From this one on, a Windows pod need not set what only Linux has.
const WINDOWS_EXEMPT: u32 = 25;
const NEVER: u32 = u32::MAX;
const SELINUX_TYPES: [&str; 4] = [
    "container_t",
    "container_init_t",
    "container_kvm_t",
    "container_engine_t",
];
const VOLUME_FIELDS: [&str; 11] = [
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
    "hostPath",
];
const CONFINED: [&str; 2] = ["RuntimeDefault", "Localhost"];

struct Audit {
    found: Vec<Violation>,
    /// The first version that lets this pod run as root.
    root_allowed_from: u32,
}

/// Set, known, and none of the allowed values.
fn is_outside(node: Node<'_>, allowed: &[&str]) -> bool {
    node.str()
        .is_some_and(|value| !value.is_empty() && !allowed.contains(&value))
        && !node.is_placeholder()
}

pub(super) fn violations<'a>(
    metadata: Node<'a>,
    field: &impl Fn(&str) -> Node<'a>,
    volumes: impl Iterator<Item = Node<'a>>,
) -> Vec<Violation> {
    let has_user_namespace = field("hostUsers").boolean() == Some(false);
    let mut audit = Audit {
        found: Vec::new(),
        root_allowed_from: if has_user_namespace {
            USER_NAMESPACES_EXEMPT
        } else {
            NEVER
        },
    };
    let shared = field("securityContext");
    audit.pod(metadata, field, volumes);
    audit.context(shared);
    for container in field("initContainers")
        .items()
        .chain(field("containers").items())
    {
        audit.container(container);
        audit.context(container.get("securityContext"));
        if shared
            .placeholder()
            .or(container.get("securityContext").placeholder())
            .is_none()
        {
            audit.hardening(container, shared, field("os").get("name").is("windows"));
        }
    }
    audit.found.shrink_to_fit();
    audit.found
}

impl Audit {
    fn baseline(&mut self, broken: bool, node: Node<'_>, versions: Range<u32>, what: &'static str) {
        if broken && !versions.is_empty() {
            self.found.push(Violation {
                profile: Profile::Baseline,
                versions,
                field_of: None,
                span: node.place(),
                what,
                cure: "",
            });
        }
    }

    fn restricted(
        &mut self,
        broken: bool,
        node: Node<'_>,
        versions: Range<u32>,
        what: &'static str,
        cure: &'static str,
    ) {
        if broken {
            self.found.push(Violation {
                profile: Profile::Restricted,
                versions,
                field_of: None,
                span: node.place(),
                what,
                cure,
            });
        }
    }

    fn unmasked_proc(&mut self, mode: Node<'_>) {
        if !is_outside(mode, &["Default"]) {
            return;
        }
        let exempt_from = self.root_allowed_from;
        for (profile, versions) in [
            (Profile::Baseline, 0..exempt_from),
            (Profile::Restricted, exempt_from..NEVER),
        ] {
            self.found.push(Violation {
                profile,
                versions,
                field_of: Some(features::PROC_MOUNT),
                span: mode.place(),
                what: "an unmasked /proc",
                cure: "",
            });
        }
    }

    fn pod<'a>(
        &mut self,
        metadata: Node<'a>,
        field: &impl Fn(&str) -> Node<'a>,
        volumes: impl Iterator<Item = Node<'a>>,
    ) {
        for name in ["hostNetwork", "hostPID", "hostIPC"] {
            self.baseline(field(name).is_true(), field(name), 0..NEVER, name);
        }
        for source in volumes
            .flat_map(Node::entries)
            .filter(|source| source.exists())
        {
            self.baseline(
                source.name() == "hostPath",
                source,
                0..NEVER,
                "a hostPath volume",
            );
            self.restricted(
                is_outside(source.key(), &VOLUME_FIELDS),
                source,
                0..NEVER,
                "this type of volume",
                "",
            );
        }
        for name in field("securityContext")
            .get("sysctls")
            .items()
            .map(|sysctl| sysctl.get("name"))
        {
            let safe = SYSCTLS.iter().find(|(safe, _)| name.is(safe));
            self.baseline(
                is_outside(name, &[]),
                name,
                0..safe.map_or(NEVER, |&(_, since)| since),
                "an unsafe sysctl",
            );
        }
        for note in metadata.get("annotations").entries() {
            let is_profile = note
                .name()
                .starts_with("container.apparmor.security.beta.kubernetes.io/");
            let is_local = note
                .str()
                .is_some_and(|profile| profile.starts_with("localhost/"));
            self.baseline(
                is_profile && !is_local && is_outside(note, &["runtime/default"]),
                note,
                0..NEVER,
                "an unconfined AppArmor profile",
            );
        }
    }

    /// The fields that a pod's and a container's securityContext share.
    fn context(&mut self, context: Node<'_>) {
        let at = |path| context.at(path);
        let host_process = at("windowsOptions.hostProcess");
        self.baseline(
            host_process.is_true(),
            host_process,
            0..NEVER,
            "a Windows host process",
        );
        for (path, allowed, versions, what) in [
            (
                "appArmorProfile.type",
                &CONFINED[..],
                0..NEVER,
                "an unconfined AppArmor profile",
            ),
            (
                "seccompProfile.type",
                &CONFINED,
                19..NEVER,
                "an unconfined seccomp profile",
            ),
            (
                "seLinuxOptions.type",
                &SELINUX_TYPES,
                0..NEVER,
                "this SELinux type",
            ),
            ("seLinuxOptions.user", &[], 0..NEVER, "an SELinux user"),
            ("seLinuxOptions.role", &[], 0..NEVER, "an SELinux role"),
        ] {
            self.baseline(is_outside(at(path), allowed), at(path), versions, what);
        }
        let selinux_type = at("seLinuxOptions.type");
        self.baseline(
            selinux_type.is("container_engine_t"),
            selinux_type,
            0..31,
            "this SELinux type",
        );
        self.restricted(
            at("runAsUser").integer() == Some(0),
            at("runAsUser"),
            23..self.root_allowed_from,
            "running as user 0",
            "runAsUser: 65532",
        );
        let as_root = at("runAsNonRoot").boolean() == Some(false);
        self.restricted(
            as_root,
            at("runAsNonRoot"),
            0..self.root_allowed_from,
            "running as root",
            "runAsNonRoot: true",
        );
    }

    fn container(&mut self, container: Node<'_>) {
        let context = container.get("securityContext");
        self.baseline(
            context.get("privileged").is_true(),
            context.get("privileged"),
            0..NEVER,
            PRIVILEGED,
        );
        self.unmasked_proc(context.get("procMount"));
        for added in context.at("capabilities.add").items() {
            self.baseline(
                is_outside(added, &CAPABILITIES),
                added,
                0..NEVER,
                "an added capability",
            );
            let only_restricted =
                !is_outside(added, &CAPABILITIES) && is_outside(added, &["NET_BIND_SERVICE"]);
            self.restricted(only_restricted, added, 22..NEVER, "an added capability", "");
        }
        for port in container
            .get("ports")
            .items()
            .map(|port| port.get("hostPort"))
        {
            self.baseline(
                port.integer().is_some_and(|number| number != 0),
                port,
                0..NEVER,
                "a host port",
            );
        }
        for handler in [
            "livenessProbe",
            "readinessProbe",
            "startupProbe",
            "lifecycle.postStart",
            "lifecycle.preStop",
        ] {
            for host in
                ["httpGet.host", "tcpSocket.host"].map(|path| container.at(handler).at(path))
            {
                self.baseline(
                    is_outside(host, &[]),
                    host,
                    34..NEVER,
                    "a probe or hook that names a host",
                );
            }
        }
    }

    /// What the restricted profile demands, and not only forbids.
    fn hardening(&mut self, container: Node<'_>, shared: Node<'_>, is_windows: bool) {
        let context = container.get("securityContext");
        let place = context.or(container.get("name")).or(container);
        let is_unset = |path| !context.at(path).or(shared.at(path)).exists();
        self.restricted(
            is_unset("runAsNonRoot"),
            place,
            0..self.root_allowed_from,
            "running as root",
            "runAsNonRoot: true",
        );
        let end = if is_windows { WINDOWS_EXEMPT } else { NEVER };
        let escalation = context.get("allowPrivilegeEscalation");
        let escalates = escalation.boolean() != Some(false);
        self.restricted(
            escalates,
            escalation.or(place),
            8..end,
            "privilege escalation",
            "allowPrivilegeEscalation: false",
        );
        let keeps = !context
            .at("capabilities.drop")
            .items()
            .any(|dropped| dropped.is("ALL"));
        self.restricted(
            keeps,
            place,
            22..end,
            "default capabilities",
            "capabilities: {drop: [ALL]}",
        );
        self.restricted(
            is_unset("seccompProfile"),
            place,
            19..end,
            "running without a seccomp profile",
            "seccompProfile: {type: RuntimeDefault}",
        );
    }
}
