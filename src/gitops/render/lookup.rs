//! Tells whether a chart places its pods by what Helm's `lookup` finds. `helm template` finds nothing.

use super::placement;

/// A chart has no other use for objects of these kinds.
const PLACING_KINDS: [&str; 3] = ["\"Node\"", "\"RuntimeClass\"", "\"PriorityClass\""];
/// Enough to find a message in its template, and mostly short of what is filled into it.
const START_OF_A_MESSAGE: usize = 24;

pub(super) fn decides_placement(templates: &[&[u8]]) -> bool {
    if !templates
        .iter()
        .any(|text| memchr::memmem::find(text, b"lookup ").is_some())
    {
        return false;
    }
    let templates: Vec<_> = templates
        .iter()
        .map(|text| String::from_utf8_lossy(text))
        .collect();
    // Helpers that keep a password between upgrades are everywhere, and place nothing.
    let is_in_helper = |line: &str| is_lookup(line) && !line.contains("\"Secret\"");
    let helpers = placement::helpers_with(&templates, &is_in_helper);
    let may_look_up =
        |text: &str| text.contains("lookup ") || helpers.iter().any(|helper| text.contains(helper));
    let asks_for_placing_kind =
        |line: &str| is_lookup(line) && PLACING_KINDS.iter().any(|kind| line.contains(kind));
    templates
        .iter()
        .filter(|text| may_look_up(text))
        .any(|text| {
            text.lines().any(asks_for_placing_kind)
                || placement::rests_on(text, &is_lookup, &helpers)
        })
}

/// Whether the template with the message of a failure also asks the cluster, which may have an answer.
pub(super) fn may_cause(output: &str, templates: &[&[u8]]) -> bool {
    let mut parts = output.split("execution error at (").skip(1);
    let Some((_, message)) = parts.next().and_then(|rest| rest.split_once("): ")) else {
        return false;
    };
    let start: String = message.chars().take(START_OF_A_MESSAGE).collect();
    templates.iter().any(|text| {
        let text = String::from_utf8_lossy(text);
        let before = text.split_once(start.trim_end()).map(|(before, _)| before);
        let own = before.and_then(|before| before.rsplit("define ").next());
        own.is_some_and(|own| own.lines().any(is_lookup))
    })
}

fn is_lookup(line: &str) -> bool {
    ["(lookup ", " lookup ", "{lookup "]
        .iter()
        .any(|call| line.contains(call))
        && line.contains("{{")
        // A chart looks up its own claim to keep it on the volume that it has.
        && !line.contains("\"PersistentVolumeClaim\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_put_down_to_a_lookup_before_it() {
        let output =
            "Error: execution error at (a/templates/b.yaml:1:2): no controller was found\n";
        let failure = "{{ fail \"no controller was found\" }}";
        let lookup = "{{ $all := lookup \"apps/v1\" \"Deployment\" \"\" \"\" }}\n";
        let causes = |text: String| may_cause(output, &[text.as_bytes()]);
        assert!(causes(format!("{lookup}{failure}")));
        assert!(!causes(format!("{failure}\n{lookup}")));
        assert!(!causes(format!(
            "{lookup}{{{{ define \"other\" }}}}{failure}"
        )));
    }

    #[test]
    fn only_a_lookup_that_reaches_placement_counts() {
        let decides = |texts: &[&str]| {
            decides_placement(&Vec::from_iter(texts.iter().map(|text| text.as_bytes())))
        };
        let found = "{{ $site := lookup \"v1\" \"ConfigMap\" \"a\" \"b\" }}\n{{ $pool := $site.data.pool }}\n\n\n\n\n";
        assert!(decides(&[&format!(
            "{found}nodeSelector:\n  pool: {{{{ $pool }}}}"
        )]));
        assert!(!decides(&[&format!(
            "{found}data: {{{{ $pool }}}}\n\n\n\nnodeSelector: {{}}"
        )]));
        assert!(decides(&[
            &format!("{{{{ define \"pool\" }}}}\n{found}{{{{ end }}}}"),
            "nodeName: {{ include \"pool\" . }}"
        ]));
        assert!(decides(&[
            "{{ $nodes := lookup \"v1\" \"Node\" \"\" \"\" }}"
        ]));
    }
}
