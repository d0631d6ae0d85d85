//! Preferences, pod affinity terms and spread constraints.

use super::{Number, PREFERRED, REQUIRED, mappings};
use crate::manifest::labels::{LabelSelector, Term};
use crate::source::Span;
use crate::yaml::{Node, Text};

#[derive(Debug)]
pub(crate) struct Preference {
    pub weight: Number,
    pub term: Term,
}

/// The pods that an affinity term or a spread constraint counts, and the label that groups their nodes.
#[derive(Debug)]
pub(crate) struct Peers {
    pub selector: Option<LabelSelector>,
    pub match_keys: Vec<Text>,
    pub mismatch_keys: Vec<Text>,
    pub topology_key: Text,
    /// Nothing listed and no selector means the pod's own namespace.
    pub namespaces: Vec<Text>,
    pub namespace_selector: Option<LabelSelector>,
    /// If an operator makes the term from a switch: how to turn that off, as a clause in lower case.
    pub switch_off: Option<Box<str>>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct PodTerm {
    pub peers: Peers,
    pub is_anti: bool,
    /// Only a preferred term has one.
    pub weight: Option<Number>,
}

#[derive(Debug)]
pub(crate) struct Spread {
    pub peers: Peers,
    pub max_skew: Number,
    pub min_domains: Option<Number>,
    pub when_unsatisfiable: Text,
    pub affinity_policy: Option<Text>,
    pub taints_policy: Option<Text>,
}

impl Preference {
    pub(super) fn read(node: Node<'_>) -> Self {
        let term = Term {
            span: node.get("preference").or(node).place(),
            ..Term::read(node.get("preference"))
        };
        Self {
            weight: Number::read_or_zero(node.get("weight"), node),
            term,
        }
    }
}

impl Peers {
    fn read(node: Node<'_>, parent: Node<'_>) -> Self {
        let key = node.get("topologyKey");
        let namespaces = node.get("namespaces");
        let span = key.or(node).or(parent).place();
        Self {
            selector: LabelSelector::read(node.get("labelSelector")),
            match_keys: node.get("matchLabelKeys").texts(),
            mismatch_keys: node.get("mismatchLabelKeys").texts(),
            topology_key: key.text().unwrap_or(Text::new("", span)),
            namespaces: namespaces
                .text()
                .map_or_else(|| namespaces.texts(), |placeholder| vec![placeholder]),
            namespace_selector: LabelSelector::read(node.get("namespaceSelector")),
            switch_off: None,
            span,
        }
    }
}

impl PodTerm {
    pub(super) fn list(node: Node<'_>) -> impl Iterator<Item = Self> {
        let is_anti = node.name() == "podAntiAffinity";
        let required = mappings(node.get(REQUIRED)).map(move |term| Self {
            peers: Peers::read(term, node),
            is_anti,
            weight: None,
        });
        required.chain(mappings(node.get(PREFERRED)).map(move |term| Self {
            peers: Peers::read(term.get("podAffinityTerm"), term),
            is_anti,
            weight: Some(Number::read_or_zero(term.get("weight"), term)),
        }))
    }
}

impl Spread {
    pub(super) fn read(node: Node<'_>) -> Self {
        Self {
            peers: Peers::read(node, node),
            max_skew: Number::read_or_zero(node.get("maxSkew"), node),
            min_domains: Number::read(node.get("minDomains")),
            when_unsatisfiable: node
                .get("whenUnsatisfiable")
                .text()
                .unwrap_or(Text::new("", node.place())),
            affinity_policy: node.get("nodeAffinityPolicy").text(),
            taints_policy: node.get("nodeTaintsPolicy").text(),
        }
    }

    /// The scheduler counts no pods for a selector that is missing or empty.
    pub(crate) fn counts_pods(&self) -> bool {
        self.peers.selector.as_ref().is_some_and(|selector| {
            !selector.requirements.is_empty() || !self.peers.match_keys.is_empty()
        })
    }

    pub(crate) fn honours_affinity(&self) -> bool {
        self.affinity_policy.as_deref() != Some("Ignore")
    }

    pub(crate) fn honours_taints(&self) -> bool {
        self.taints_policy
            .as_deref()
            .is_some_and(|policy| policy != "Ignore")
    }
}
