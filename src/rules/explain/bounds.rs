//! What bounds a workload's pods, in words, for too-many-replicas and rollout-deadlock.

use super::{Nodes, blocked, room};
use crate::inventory::classes::{ClassId, UNBOUNDED};
use crate::manifest::pod::Spread;
use crate::rules::explain;
use crate::schedule::constraints::resources::needs;
use crate::schedule::constraints::taints::repels;
use crate::schedule::filter::Constraint;
use crate::schedule::room::{Bound, Limit};
use crate::schedule::{ClusterState, ClusterWorkload};
use crate::source::Span;
use crate::words;

const SOFTEN: &str = "set `whenUnsatisfiable: ScheduleAnyway`";
const HONOUR_TAINTS: &str =
    "add `nodeTaintsPolicy: Honor` to the constraint, so that tainted nodes do not count";

#[derive(Default)]
pub(crate) struct Explanation {
    pub cause: String,
    pub notes: Vec<(Span, String)>,
    /// Sentences on the figures in the cause.
    pub facts: Vec<String>,
    /// Ways to lift the bound, each a clause in lower case.
    pub cures: Vec<String>,
}

impl Explanation {
    fn new(cause: String, span: Span, note: impl Into<String>, cures: &[&str]) -> Self {
        let cures = cures.iter().map(|&cure| cure.to_owned()).collect();
        Self {
            cause,
            notes: vec![(span, note.into())],
            facts: Vec::new(),
            cures,
        }
    }

    /// Adds which nodes the workload can use, and why no others.
    fn among_nodes(mut self, cluster: &ClusterState<'_>, workload: &ClusterWorkload<'_>) -> Self {
        let nodes = &workload.placement.room;
        if !nodes.is_full() {
            let classes = cluster.classes;
            let taints = workload
                .placement
                .filters
                .iter()
                .find(|filter| matches!(filter.constraint, Constraint::Taints));
            let is_tainted = |class| {
                !nodes.contains(class)
                    && taints.is_some_and(|own| !own.fits.possible.contains(class))
            };
            let why = match classes.those(&classes.all(), is_tainted) {
                tainted if tainted.is_empty() => String::new(),
                tainted => format!(" Taints keep it off {}.", Nodes::of(classes, &tainted)),
            };
            self.facts.insert(
                0,
                format!("It can use only {}.{why}", Nodes::of(classes, nodes)),
            );
            self.notes.extend(
                blocked::narrowest(classes, workload)
                    .filter(|&(span, _)| span != explain::name(workload)),
            );
        }
        self.notes.extend(room::count_notes(cluster.classes, nodes));
        self
    }
}

pub(crate) fn explain_bound(
    cluster: &ClusterState<'_>,
    workload: &ClusterWorkload<'_>,
    bound: Bound<'_>,
) -> Explanation {
    match bound.limit {
        Limit::Resource { resource, class } => {
            by_resource(cluster, workload, resource, class).among_nodes(cluster, workload)
        }
        Limit::HostPort(port) => {
            let number = port.value.unwrap_or(0);
            let nodes = words::count(bound.pods, "node");
            let cause =
                format!("host port {number} allows one pod per node, and it can use only {nodes}");
            let cures = ["replace the host port with a Service", "add nodes"];
            Explanation::new(cause, port.span, super::rivals::how_taken(workload), &cures)
                .among_nodes(cluster, workload)
        }
        Limit::AntiAffinity(peers) => {
            let unit = explain::unit(&peers.topology_key);
            let units = words::count(bound.pods, unit);
            let cause =
                format!("its anti-affinity allows one pod per {unit}, and it can use only {units}");
            let add = if unit == "node" {
                "add nodes".to_owned()
            } else {
                format!("add nodes in another {unit}")
            };
            let note = format!("no two of its pods may share a {unit}");
            Explanation::new(
                cause,
                peers.span,
                note,
                &[
                    peers
                        .switch_off
                        .as_deref()
                        .unwrap_or("make the anti-affinity preferred"),
                    &add,
                ],
            )
            .among_nodes(cluster, workload)
        }
        Limit::Affinity(peers) => {
            let unit = explain::unit(&peers.topology_key);
            let cause = format!(
                "its pod affinity confines its pods to one {unit}, and none holds more than {}",
                bound.pods
            );
            let note = format!("all of its pods must share a {unit}");
            Explanation::new(
                cause,
                peers.span,
                note,
                &["make the affinity preferred", "lower the requests"],
            )
        }
        Limit::Spread {
            spread,
            emptiest,
            fewest,
        } => by_spread(cluster, workload, spread, emptiest, fewest),
        Limit::LostDomain(spread, class) => by_lost_domain(cluster, spread, class),
        Limit::AllDevices(request) => {
            let cause = format!(
                "each pod takes all of a node's suitable devices, and it can use only {}",
                words::count(bound.pods, "node")
            );
            let cures = ["ask for a `count` of devices", "add nodes"];
            Explanation::new(cause, request.span, "leaves a second pod none", &cures)
                .among_nodes(cluster, workload)
        }
        Limit::DeviceClaim(claimed) => {
            let name = &claimed.reference.name;
            let cause = format!(
                "ResourceClaim {name} ties its pods to the node of its devices, and none holds more than {}",
                bound.pods
            );
            Explanation::new(
                cause,
                name.span,
                "shared by every pod",
                &["give each pod its own claim with a ResourceClaimTemplate"],
            )
        }
        Limit::SharedDevices(need, total) => {
            let (span, note, needed) = explain::request(workload, &need.set.resource);
            let cause = format!("each pod needs {needed}, and the whole cluster has {total}");
            Explanation::new(cause, span, note, &["ask for fewer devices", "add devices"])
        }
        Limit::Claim(mount) => {
            let cause = format!(
                "claim {} is ReadWriteOncePod, so only one pod can use it",
                mount.claim.name
            );
            let cures =
                ["give each pod its own claim, as a StatefulSet's `volumeClaimTemplates` do"];
            let mut explanation =
                Explanation::new(cause, mount.span, "shared by every pod", &cures);
            explanation.notes.extend(
                mount
                    .claim
                    .modes
                    .first()
                    .map(|mode| (mode.span, "one pod at a time".to_owned())),
            );
            explanation
        }
    }
}

fn by_resource(
    cluster: &ClusterState<'_>,
    workload: &ClusterWorkload<'_>,
    resource: &str,
    class: ClassId,
) -> Explanation {
    let classes = cluster.classes;
    let own = &cluster.classes.classes[class];
    let (span, note, needed) = explain::request(workload, resource);
    let count = classes.most_nodes(&workload.placement.room);
    let limits = &own.pool().limits;
    let mut explanation = match limits.get(resource).or(limits.values().next()) {
        Some(&(_, limit)) if count == UNBOUNDED || !own.pool().is_node => {
            let cause = format!(
                "each pod needs {needed}, and the limits of {} allow no more",
                own.pool()
            );
            Explanation::new(
                cause,
                limit,
                "the most that the pool grows to",
                &["raise the limits", "lower the requests"],
            )
        }
        _ => {
            let free = cluster
                .daemons
                .free(classes, resource)
                .on(class)
                .unwrap_or_default();
            let which = match count {
                1 => "its only node".to_owned(),
                UNBOUNDED => "the largest of its nodes".to_owned(),
                _ => format!("the largest of its {count} nodes"),
            };
            let has = format!("{which} has {} free", explain::amount(free, resource));
            let cause =
                match needs(workload).find(|&(own, _)| own == resource && resource != "pods") {
                    Some((_, need)) => format!(
                        "each pod needs {needed}, and {has}, enough for {}",
                        free.holds(need)
                    ),
                    None => has,
                };
            let lever = explain::lever(resource, "lower the request");
            Explanation {
                cause,
                cures: vec![lever.to_owned(), "add nodes".to_owned()],
                ..Explanation::default()
            }
        }
    };
    let (taken, daemons) = room::daemon_share(cluster, resource, cluster.daemons.on(class));
    let request = (resource != "pods").then_some((span, note));
    explanation.notes.extend(
        request
            .into_iter()
            .chain(daemons)
            .chain(room::size_notes(classes, class, resource)),
    );
    explanation
        .facts
        .extend(taken.map(|taken| format!("On {}, {taken}.", explain::one_node(own))));
    let total = workload
        .sizes
        .requests
        .iter()
        .find(|total| total.resource == resource);
    explanation
        .facts
        .extend(total.map(|total| room::init_hint(total).to_owned()));
    explanation
}

fn by_spread(
    cluster: &ClusterState<'_>,
    workload: &ClusterWorkload<'_>,
    spread: &Spread,
    emptiest: Option<ClassId>,
    fewest: u64,
) -> Explanation {
    let key = &spread.peers.topology_key;
    let skew = spread.max_skew.count().unwrap_or(1);
    let unit = explain::unit(key);
    let Some(class) = emptiest else {
        let cause = format!(
            "there are fewer {unit}s than its `minDomains`, so its spread constraint allows only {} per {unit}",
            words::count(skew, "pod")
        );
        let span = spread
            .min_domains
            .map_or(spread.max_skew.span, |least| least.span);
        let cures = ["lower `minDomains`", &format!("add {unit}s")];
        return Explanation::new(
            cause,
            span,
            format!("a missing {unit} counts as an empty one"),
            &cures,
        );
    };
    let own = &cluster.classes.classes[class];
    let domain = explain::domain(cluster.classes, key, class);
    let repelling = own
        .pool()
        .taints
        .iter()
        .find(|taint| repels(workload, cluster.classes, taint));
    let (span, why, cures): (_, _, &[&str]) = match repelling {
        Some(taint) if fewest == 0 => (
            taint.span,
            format!("keeps the pods off, yet the {unit} counts"),
            &[HONOUR_TAINTS],
        ),
        _ if fewest == 0 && !spread.honours_affinity() => (
            own.pool().span,
            "counts, although the pods do not select it".to_owned(),
            &["set `nodeAffinityPolicy: Honor`, so that only the nodes it selects count"],
        ),
        _ => (
            own.pool().span,
            format!("the {unit} with the least room"),
            &["add room there", "raise `maxSkew`", SOFTEN],
        ),
    };
    let holds = if fewest == 0 {
        "none of its pods".to_owned()
    } else {
        format!("only {}", words::count(fewest, "pod"))
    };
    let cause = format!(
        "{domain} can take {holds}, so its spread constraint allows only {} per {unit}",
        fewest.saturating_add(skew)
    );
    let note = format!(
        "no {unit} may have more than {} above the emptiest",
        words::count(skew, "pod")
    );
    let mut explanation = Explanation::new(cause, spread.max_skew.span, note, cures);
    explanation.notes.push((span, why));
    explanation
}

fn by_lost_domain(cluster: &ClusterState<'_>, spread: &Spread, class: ClassId) -> Explanation {
    let key = &spread.peers.topology_key;
    let unit = explain::unit(key);
    let lost = cluster
        .lost
        .map(|lost| explain::domain(&lost.classes, key, class));
    let skew = words::count(spread.max_skew.count().unwrap_or(1), "pod");
    let cause = format!(
        "{} is lost and still counts, so its spread constraint allows only {skew} per {unit}",
        lost.unwrap_or_default()
    );
    let cures: &[_] = if spread.honours_taints() {
        &[SOFTEN]
    } else {
        &[HONOUR_TAINTS, SOFTEN]
    };
    let note = format!("no {unit} may have more than {skew} above the emptiest");
    Explanation {
        facts: vec!["A lost node counts until it is deleted. Pods that run elsewhere stay, and no new one joins them.".to_owned()],
        ..Explanation::new(cause, spread.max_skew.span, note, cures)
    }
}
