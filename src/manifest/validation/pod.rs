//! The fields of a pod's spec, and the names by which its parts refer to each other.

use super::formats::{
    DNS_LABEL, IP_ADDRESS, PLAIN_SEARCH_DOMAIN, QUALIFIED_NAME, SEARCH_DOMAIN, SUBDOMAIN,
};
use super::{Validator, is_set, string};
use crate::manifest::features::{self, Condition};
use crate::words;
use crate::yaml::Node;

const MOST_NAMESERVERS: usize = 3;
const MOST_SEARCH_DOMAINS: usize = 32;
const CLAIM_SOURCES: [&str; 2] = ["resourceClaimName", "resourceClaimTemplateName"];
/// Longer lists are searched for no near miss.
const MOST_NAMES: usize = 64;

/// Init containers first.
pub(super) fn containers(spec: Node<'_>) -> impl Iterator<Item = Node<'_>> + Clone {
    spec.get("initContainers")
        .items()
        .chain(spec.get("containers").items())
}

/// The `name` of each item, or the list or item itself where that is a placeholder.
pub(super) fn names(list: Node<'_>) -> impl Iterator<Item = Node<'_>> + Clone {
    let named = list.items().map(|item| {
        if item.str().is_some() {
            item
        } else {
            item.get("name")
        }
    });
    named.chain(list.str().is_some().then_some(list))
}

impl Validator {
    pub(super) fn pod(&mut self, template: Node<'_>, claim_templates: Node<'_>) {
        let spec = template.get("spec");
        for field in spec.entries() {
            self.pod_field(spec, field);
        }
        self.volumes(spec, claim_templates);
        self.containers(spec, claim_templates);
        self.pod_security(spec);
        self.profile_annotations(template);
    }

    fn pod_field(&mut self, spec: Node<'_>, field: Node<'_>) {
        match field.name() {
            "restartPolicy" => self.one_of(field, &["", "Always", "OnFailure", "Never"]),
            "preemptionPolicy" => self.one_of(field, &["PreemptLowerPriority", "Never"]),
            "activeDeadlineSeconds" => self.within(field, 1..=i32::MAX.into()),
            // A StatefulSet overwrites both.
            "hostname" | "subdomain" if !self.is_of_stateful_set => self.format(field, DNS_LABEL),
            "serviceAccountName" => self.format(field, SUBDOMAIN),
            "serviceAccount" if !is_set(spec.get("serviceAccountName")) => {
                self.format(field, SUBDOMAIN)
            }
            "runtimeClassName" if field.is("") => self.strict_format(field, SUBDOMAIN),
            "os" if field.exists() => {
                self.required(field, "name");
            }
            "dnsPolicy" => self.dns_policy(field, spec.get("dnsConfig")),
            "dnsConfig" => self.dns_config(field),
            "hostAliases" => field.items().for_each(|alias| self.host_alias(alias)),
            "hostnameOverride" => self.only_with(features::HOSTNAME_OVERRIDE, |this| {
                this.hostname_override(spec, field)
            }),
            "readinessGates" => self.gates(field, "conditionType"),
            "schedulingGates" => {
                self.gates(field, "name");
                self.unique(names(field), "two scheduling gates are named");
            }
            "resourceClaims" => {
                self.only_with(features::DEVICE_CLAIMS, |this| this.device_claims(field))
            }
            "resources" => self.only_with(features::POD_LEVEL_RESOURCES, |this| {
                this.forbidden(field.get("claims"), "for the pod as a whole")
            }),
            _ => {}
        }
    }

    /// What a pod may have later in its life, but not at first.
    pub(super) fn on_creation(&mut self, spec: Node<'_>) {
        if is_set(spec.get("ephemeralContainers")) {
            self.forbidden(spec.get("ephemeralContainers"), "before the pod runs");
        }
        if is_set(spec.get("schedulingGates")) && is_set(spec.get("nodeName")) {
            self.forbidden(spec.get("nodeName"), "beside `schedulingGates`");
        }
    }

    /// `name` must be one of `known`, which are the names of the pod's parts of this `kind`.
    pub(super) fn refers_to<'a>(
        &mut self,
        name: Node<'_>,
        kind: &str,
        known: impl Iterator<Item = Node<'a>> + Clone,
    ) {
        let Some(wanted) = name.str() else { return };
        if known.clone().any(|other| other.is(wanted))
            || string(name).is_none()
            || known.clone().any(Node::is_placeholder)
        {
            return;
        }
        let known: Vec<_> = known.filter_map(Node::str).take(MOST_NAMES).collect();
        let has = if known.is_empty() {
            format!("It has no {kind}.")
        } else {
            format!("It has {}.", words::list(&known))
        };
        let guess = words::did_you_mean(wanted, known.iter().copied());
        let cure = if guess.is_empty() {
            format!("Add that {kind}, or remove this.")
        } else {
            guess
        };
        self.refuse_here(
            name,
            format!("the pod has no {kind} named `{wanted}`"),
            format!("{has} {cure}"),
        );
    }

    fn gates(&mut self, gates: Node<'_>, field: &str) {
        for gate in gates.items() {
            self.required_format(gate, field, QUALIFIED_NAME);
        }
    }

    fn dns_policy(&mut self, policy: Node<'_>, config: Node<'_>) {
        self.one_of(
            policy,
            &[
                "",
                "ClusterFirst",
                "ClusterFirstWithHostNet",
                "Default",
                "None",
            ],
        );
        if policy.is("None") && !is_set(config.get("nameservers")) && !config.is_placeholder() {
            self.refuse_here(
                policy,
                "`dnsPolicy: None` needs a nameserver",
                "List one under `dnsConfig.nameservers`.",
            );
        }
    }

    fn dns_config(&mut self, config: Node<'_>) {
        for (field, most) in [
            ("nameservers", MOST_NAMESERVERS),
            ("searches", MOST_SEARCH_DOMAINS),
        ] {
            if config.get(field).items().count() > most {
                self.refuse(
                    config.get(field),
                    format!("`{field}` has more than {most} entries"),
                    "Remove some.",
                );
            }
        }
        for server in config.get("nameservers").items() {
            self.strict_format(server, IP_ADDRESS);
        }
        for domain in config.get("searches").items() {
            if domain.str().is_some_and(SEARCH_DOMAIN.accepts) {
                self.under(Condition::Unless(features::RELAXED_DNS_SEARCHES), |this| {
                    this.strict_format(domain, PLAIN_SEARCH_DOMAIN)
                });
            } else {
                self.strict_format(domain, SEARCH_DOMAIN);
            }
        }
        for option in config.get("options").items() {
            self.required(option, "name");
        }
    }

    fn host_alias(&mut self, alias: Node<'_>) {
        self.required_format(alias, "ip", IP_ADDRESS);
        for hostname in alias.get("hostnames").items() {
            self.strict_format(hostname, SUBDOMAIN);
        }
    }

    fn hostname_override(&mut self, spec: Node<'_>, hostname: Node<'_>) {
        self.strict_format(hostname, SUBDOMAIN);
        for field in ["hostNetwork", "setHostnameAsFQDN"] {
            if spec.get(field).is_true() {
                self.forbidden(hostname, &format!("beside `{field}`"));
            }
        }
    }

    fn device_claims(&mut self, claims: Node<'_>) {
        self.unique(names(claims), "two resource claims are named");
        for claim in claims.items() {
            self.required_format(claim, "name", DNS_LABEL);
            // Up to 1.30, the name stands under `source`.
            let source = claim.get("source").or(claim);
            self.exactly_one(source, &CLAIM_SOURCES);
            for field in CLAIM_SOURCES {
                self.strict_format(source.get(field), SUBDOMAIN);
            }
        }
    }
}
