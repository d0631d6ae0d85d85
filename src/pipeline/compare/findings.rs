//! Tells which findings of one run another run has too, wherever their lines have moved.

use rustc_hash::FxHashMap;

use crate::manifest::ObjectId;
use crate::rules::{self, Finding, Scope};
use crate::source::{Sources, Span};

/// A rule, an object, a cluster, and some text that stands for the cause.
type Identity = (&'static str, Option<ObjectId>, Option<String>, String);

/// Those of `after` that `before` does not have, and those of `before` that `after` does not.
/// One that has grown more severe is new.
pub(super) fn difference(
    mut before: Vec<Finding>,
    mut after: Vec<Finding>,
    sources: &Sources,
) -> (Vec<Finding>, Vec<Finding>) {
    let words = |span: Span| {
        sources[span.file]
            .slice(span)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .replace(['"', '\''], "")
    };
    let identity = |finding: &Finding, text| {
        (
            finding.rule.id,
            finding.object.clone(),
            finding.cluster.clone(),
            text,
        )
    };
    let by_message = |finding: &Finding| Some(identity(finding, finding.message.clone()));
    // The message also says what the nodes have, which may change while the fault stays.
    let by_text = |finding: &Finding| {
        if finding.object.is_none() || finding.rendered_at.is_some() {
            return None;
        }
        Some(identity(finding, words(finding.primary.span)))
    };
    // Of workloads that cannot all run the last is blamed, and which is last changes as files move.
    let by_parties = |finding: &Finding| {
        let mut texts: Vec<_> = finding.spans().map(words).collect();
        texts.sort();
        let is_shared =
            finding.rule.scope == Scope::Neighbours || finding.rule == &rules::resource_quota::RULE;
        (is_shared && texts.len() > 1).then(|| {
            (
                finding.rule.id,
                None,
                finding.cluster.clone(),
                texts.join("\n"),
            )
        })
    };
    type Identify<'a> = &'a dyn Fn(&Finding) -> Option<Identity>;
    let identities: [Identify<'_>; 3] = [&by_message, &by_text, &by_parties];
    let mut worse = Vec::new();
    for identity in identities {
        let mut earlier = FxHashMap::<_, Vec<_>>::default();
        for (place, finding) in before.iter().enumerate() {
            if let Some(identity) = identity(finding) {
                earlier.entry(identity).or_default().push(place);
            }
        }
        let mut is_matched = vec![false; before.len()];
        let mut unmatched = Vec::new();
        for finding in after {
            match identity(&finding).and_then(|identity| earlier.get_mut(&identity)?.pop()) {
                Some(place) => {
                    is_matched[place] = true;
                    worse.extend((finding.severity > before[place].severity).then_some(finding));
                }
                None => unmatched.push(finding),
            }
        }
        after = unmatched;
        let mut is_matched = is_matched.into_iter();
        before.retain(|_| is_matched.next() == Some(false));
    }
    after.append(&mut worse);
    (after, before)
}
