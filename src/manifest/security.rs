//! What in a pod breaks the baseline and restricted Pod Security Standards.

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
    /// The minor version of Kubernetes that first forbade it.
    pub since: u32,
    pub span: Span,
    pub what: &'static str,
    pub cure: &'static str,
}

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
const SYSCTLS: [&str; 12] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.tcp_wmem",
];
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

#[derive(Default)]
struct Audit(Vec<Violation>);

/// Set, known, and none of the allowed values.
fn is_outside(node: Node<'_>, allowed: &[&str]) -> bool {
    node.str()
        .is_some_and(|value| !value.is_empty() && !allowed.contains(&value))
        && !node.is_placeholder()
}

pub(super) fn violations<'a>(
    metadata: Node<'a>,
    field: &impl Fn(&str) -> Node<'a>,
) -> Vec<Violation> {
    let mut audit = Audit::default();
    let shared = field("securityContext");
    audit.pod(metadata, field);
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
    audit.0.shrink_to_fit();
    audit.0
}

impl Audit {
    fn baseline(&mut self, broken: bool, node: Node<'_>, since: u32, what: &'static str) {
        let violation = || Violation {
            profile: Profile::Baseline,
            since,
            span: node.place(),
            what,
            cure: "",
        };
        self.0.extend(broken.then(violation));
    }

    fn restricted(
        &mut self,
        broken: bool,
        node: Node<'_>,
        since: u32,
        what: &'static str,
        cure: &'static str,
    ) {
        let violation = || Violation {
            profile: Profile::Restricted,
            since,
            span: node.place(),
            what,
            cure,
        };
        self.0.extend(broken.then(violation));
    }

    fn pod<'a>(&mut self, metadata: Node<'a>, field: &impl Fn(&str) -> Node<'a>) {
        for name in ["hostNetwork", "hostPID", "hostIPC"] {
            self.baseline(field(name).is_true(), field(name), 0, name);
        }
        for source in field("volumes")
            .items()
            .flat_map(Node::entries)
            .filter(|source| source.exists())
        {
            self.baseline(source.name() == "hostPath", source, 0, "a hostPath volume");
            self.restricted(
                is_outside(source.key(), &VOLUME_FIELDS),
                source,
                0,
                "this type of volume",
                "",
            );
        }
        for name in field("securityContext")
            .get("sysctls")
            .items()
            .map(|sysctl| sysctl.get("name"))
        {
            self.baseline(is_outside(name, &SYSCTLS), name, 0, "an unsafe sysctl");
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
                0,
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
            0,
            "a Windows host process",
        );
        for (path, allowed, since, what) in [
            (
                "appArmorProfile.type",
                &CONFINED[..],
                0,
                "an unconfined AppArmor profile",
            ),
            (
                "seccompProfile.type",
                &CONFINED,
                19,
                "an unconfined seccomp profile",
            ),
            (
                "seLinuxOptions.type",
                &SELINUX_TYPES,
                0,
                "this SELinux type",
            ),
            ("seLinuxOptions.user", &[], 0, "an SELinux user"),
            ("seLinuxOptions.role", &[], 0, "an SELinux role"),
        ] {
            self.baseline(is_outside(at(path), allowed), at(path), since, what);
        }
        self.restricted(
            at("runAsUser").integer() == Some(0),
            at("runAsUser"),
            23,
            "running as user 0",
            "runAsUser: 65532",
        );
        let as_root = at("runAsNonRoot").boolean() == Some(false);
        self.restricted(
            as_root,
            at("runAsNonRoot"),
            0,
            "running as root",
            "runAsNonRoot: true",
        );
    }

    fn container(&mut self, container: Node<'_>) {
        let context = container.get("securityContext");
        self.baseline(
            context.get("privileged").is_true(),
            context.get("privileged"),
            0,
            "a privileged container",
        );
        self.baseline(
            is_outside(context.get("procMount"), &["Default"]),
            context.get("procMount"),
            0,
            "an unmasked /proc",
        );
        for added in context.at("capabilities.add").items() {
            self.baseline(
                is_outside(added, &CAPABILITIES),
                added,
                0,
                "an added capability",
            );
            let only_restricted =
                !is_outside(added, &CAPABILITIES) && is_outside(added, &["NET_BIND_SERVICE"]);
            self.restricted(only_restricted, added, 22, "an added capability", "");
        }
        for port in container
            .get("ports")
            .items()
            .map(|port| port.get("hostPort"))
        {
            self.baseline(
                port.integer().is_some_and(|number| number != 0),
                port,
                0,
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
                    34,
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
            0,
            "running as root",
            "runAsNonRoot: true",
        );
        if is_windows {
            return;
        }
        let escalation = context.get("allowPrivilegeEscalation");
        let escalates = escalation.boolean() != Some(false);
        self.restricted(
            escalates,
            escalation.or(place),
            8,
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
            22,
            "default capabilities",
            "capabilities: {drop: [ALL]}",
        );
        self.restricted(
            is_unset("seccompProfile"),
            place,
            19,
            "running without a seccomp profile",
            "seccompProfile: {type: RuntimeDefault}",
        );
    }
}
