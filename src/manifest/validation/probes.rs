//! Probes and lifecycle hooks.

use super::formats::{HEADER_NAME, PORT_NAME};
use super::{NOT_NEGATIVE, POSITIVE, Validator};
use crate::manifest::features::{Condition, ZERO_SLEEP};
use crate::yaml::Node;

const DEFAULT_GRACE_PERIOD: i128 = 30;

impl Validator {
    pub(super) fn probe(&mut self, probe: Node<'_>) {
        let is_readiness = probe.name() == "readinessProbe";
        self.exactly_one(probe, &["exec", "httpGet", "tcpSocket", "grpc"]);
        for field in probe.entries() {
            match field.name() {
                // 0 stands for the default, which is 1.
                "successThreshold" if !is_readiness && field.integer() > Some(1) => {
                    self.refuse(
                        field,
                        format!("`successThreshold` must be 1 in a {}", probe.name()),
                        "Remove it.",
                    );
                }
                "initialDelaySeconds"
                | "timeoutSeconds"
                | "periodSeconds"
                | "successThreshold"
                | "failureThreshold" => self.within(field, NOT_NEGATIVE),
                "terminationGracePeriodSeconds" if is_readiness => {
                    self.forbidden(field, "in a readinessProbe")
                }
                "terminationGracePeriodSeconds" => self.within(field, POSITIVE),
                _ => self.action(field),
            }
        }
    }

    pub(super) fn lifecycle(&mut self, spec: Node<'_>, lifecycle: Node<'_>) {
        for hook in ["postStart", "preStop"]
            .iter()
            .filter_map(|field| lifecycle.get(field).present())
        {
            self.exactly_one(hook, &["exec", "httpGet", "tcpSocket", "sleep"]);
            hook.entries().for_each(|action| self.action(action));
            if let Some(sleep) = hook.get("sleep").present() {
                self.sleep(sleep, spec.get("terminationGracePeriodSeconds"));
            }
        }
    }

    fn action(&mut self, action: Node<'_>) {
        if !action.exists() {
            return;
        }
        match action.name() {
            "exec" => {
                self.required(action, "command");
            }
            "httpGet" | "tcpSocket" | "grpc" => {
                let port = self.required(action, "port");
                self.within(port, 1..=65535);
                if action.name() != "grpc" {
                    self.format(port, PORT_NAME);
                }
                self.one_of(action.get("scheme"), &["", "HTTP", "HTTPS"]);
                for header in action.get("httpHeaders").items() {
                    self.required_format(header, "name", HEADER_NAME);
                }
            }
            _ => {}
        }
    }

    fn sleep(&mut self, sleep: Node<'_>, grace: Node<'_>) {
        let field = sleep.get("seconds");
        let seconds = if field.exists() {
            field.integer()
        } else {
            Some(0)
        };
        let longest = if grace.exists() {
            grace.integer()
        } else {
            Some(DEFAULT_GRACE_PERIOD)
        };
        self.within(field, NOT_NEGATIVE);
        if seconds == Some(0) {
            self.under(Condition::Unless(ZERO_SLEEP), |this| {
                this.refuse_here(
                    sleep,
                    "a hook sleeps for 0 seconds",
                    "Remove the hook, or give it more.",
                )
            });
        } else if let Some(longest @ 0..) = longest
            && seconds > Some(longest)
        {
            self.refuse_here(
                field,
                format!("a hook sleeps for longer than the grace period of {longest} seconds"),
                "Shorten it, or raise `terminationGracePeriodSeconds`.",
            );
        }
    }
}
