//! The taints that keep a pod out, in words, and the tolerations that would let it in.

use rustc_hash::FxHashMap;

use crate::inventory::classes::ClassSet;
use crate::manifest::taint::{Taint, Toleration};
use crate::rules::explain::Nodes;
use crate::rules::explain::blocked::Blocked;
use crate::rules::{Finding, explain};
use crate::schedule::constraints::taints::repels;
use crate::words;
use crate::yaml::quoted;

/// Each distinct set of taints that repels the pod from some of these classes, with those classes.
pub(crate) fn repelling<'a>(
    blocked: &Blocked<'_, 'a>,
    among: &ClassSet,
) -> Vec<(Vec<&'a Taint>, ClassSet)> {
    let mut kinds: Vec<(Vec<&Taint>, ClassSet)> = Vec::new();
    let mut places = FxHashMap::default();
    for here in blocked.classes.taints.iter().map(|(_, set)| set & among) {
        let Some(pool) = here
            .first()
            .map(|class| blocked.classes.classes[class].pool())
        else {
            continue;
        };
        let taints: Vec<_> = pool
            .taints
            .iter()
            .filter(|taint| repels(blocked.admitted, blocked.classes, taint))
            .collect();
        let identities: Vec<_> = taints.iter().map(|taint| taint.identity()).collect();
        let place = *places.entry(identities).or_insert(kinds.len());
        match kinds.get_mut(place) {
            Some((_, set)) => set.union_with(&here),
            None => kinds.push((taints, here)),
        }
    }
    kinds
}

/// The taints that are the least to tolerate, with their classes. Those that the pod nearly tolerates come first, and
/// a control plane's last.
pub(crate) fn fewest<'a>(
    blocked: &Blocked<'_, 'a>,
    among: &ClassSet,
) -> (Vec<&'a Taint>, ClassSet) {
    let cost = |(taints, _): &(Vec<&Taint>, ClassSet)| {
        let is_off_limits = taints
            .iter()
            .any(|taint| taint.key.starts_with("node-role.kubernetes.io/"));
        (
            near_miss(blocked, taints).is_none(),
            is_off_limits,
            taints.len(),
        )
    };
    repelling(blocked, among)
        .into_iter()
        .min_by_key(cost)
        .unwrap_or_default()
}

/// "cordoned", "tainted a=b:NoSchedule", or both.
pub(crate) fn state(taints: &[&Taint]) -> String {
    let (cordons, others): (Vec<&Taint>, Vec<&Taint>) =
        taints.iter().partition(|taint| taint.is_cordon());
    let cordoned = (!cordons.is_empty()).then(|| "cordoned".to_owned());
    words::list(
        cordoned
            .into_iter()
            .chain((!others.is_empty()).then(|| format!("tainted {}", words::list(others)))),
    )
}

/// A toleration that was probably meant for one of the taints, and how it differs.
pub(crate) fn near_miss<'a>(
    blocked: &Blocked<'_, 'a>,
    taints: &[&Taint],
) -> Option<(&'a Toleration, String)> {
    let is_idle = |toleration: &&Toleration| {
        !blocked
            .classes
            .taints
            .iter()
            .flat_map(|(pool, _)| &pool.taints)
            .any(|taint| toleration.tolerates(taint))
    };
    let explain = |toleration: &Toleration, taint: &Taint| match toleration.key.as_deref()? {
        key if key != taint.key => {
            let is_near = crate::manifest::names::successor(key) == Some(&taint.key)
                || !words::near_misses(key, [taint.key.as_str()]).is_empty();
            (is_near && is_idle(&toleration)).then(|| format!("the taint's key is {}", taint.key))
        }
        _ if toleration
            .effect
            .as_deref()
            .is_some_and(|effect| effect != taint.effect) =>
        {
            Some(format!("the taint's effect is {}", taint.effect))
        }
        _ => Some(format!(
            "tolerates the value {:?}, but the taint has {:?}",
            toleration.value.as_deref().unwrap_or_default(),
            taint.value
        )),
    };
    let mut tolerations = blocked.admitted.pod.tolerations.iter();
    tolerations.find_map(|toleration| {
        Some((
            toleration,
            taints.iter().find_map(|taint| explain(toleration, taint))?,
        ))
    })
}

/// Points at the taints of some classes, and says how to get past them.
pub(crate) fn with_cure(
    finding: Finding,
    blocked: &Blocked<'_, '_>,
    taints: &[&Taint],
    among: &ClassSet,
) -> Finding {
    let note = |taint: &&Taint| {
        (
            taint.span,
            if taint.is_cordon() {
                "cordoned"
            } else {
                "not tolerated"
            }
            .to_owned(),
        )
    };
    let mut finding = finding.notes(taints.iter().map(note));
    if taints.iter().any(|taint| taint.is_cordon())
        && let Some(class) = among.first()
    {
        let pool = blocked.classes.classes[class].pool();
        let name = if pool.is_node { &pool.name } else { "NODE" };
        finding = finding
            .help("Lift a cordon and refresh the inventory:")
            .snippet([format!("kubectl uncordon {name}")]);
    }
    let toleration = |taint: &&Taint| {
        let test = if taint.value.is_empty() {
            "operator: Exists".to_owned()
        } else {
            format!("value: {}", quoted(&taint.value))
        };
        [
            format!("- key: {}", quoted(&taint.key)),
            format!("  {test}"),
            format!("  effect: {}", taint.effect),
        ]
    };
    let yaml: Vec<_> = taints
        .iter()
        .filter(|taint| !taint.is_cordon())
        .flat_map(toleration)
        .collect();
    if yaml.is_empty() {
        return finding;
    }
    let lead = format!(
        "If the pod belongs on {}, add",
        Nodes::of(blocked.classes, among)
    );
    explain::addition(
        finding,
        &lead,
        "tolerations",
        !blocked.admitted.pod.tolerations.is_empty(),
        &yaml,
    )
}
