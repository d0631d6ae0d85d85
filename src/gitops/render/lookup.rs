//! Tells whether a chart places its pods by what Helm's `lookup` finds. `helm template` finds nothing.

/// Words on the lines that decide where a pod can run.
const PLACEMENT: [&str; 12] = [
    "nodeSelector",
    "nodeName",
    "ffinity",
    "olerations",
    "topologySpread",
    "replicas",
    "resources:",
    "cpu:",
    "memory:",
    "priorityClassName",
    "runtimeClassName",
    "storageClassName",
];
/// A chart has no other use for objects of these kinds.
const PLACING_KINDS: [&str; 3] = ["\"Node\"", "\"RuntimeClass\"", "\"PriorityClass\""];
/// A key and the action that fills it are this many lines apart at most.
const NEAR: usize = 3;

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
    let looks_up = |body: &str| {
        body.lines()
            .any(|line| is_lookup(line) && !line.contains("\"Secret\""))
    };
    let definitions = templates
        .iter()
        .flat_map(|text| text.split("define ").skip(1));
    let helpers: Vec<_> = definitions
        .filter(|body| looks_up(body))
        .filter_map(|body| body.split_whitespace().next())
        .collect();
    templates
        .iter()
        .any(|text| uses_near_placement(text, &helpers))
}

fn is_lookup(line: &str) -> bool {
    ["(lookup ", " lookup ", "{lookup "]
        .iter()
        .any(|call| line.contains(call))
        && line.contains("{{")
        // A chart looks up its own claim to keep it on the volume that it has.
        && !line.contains("\"PersistentVolumeClaim\"")
}

/// Follows the result through the template's variables.
fn uses_near_placement(text: &str, helpers: &[&str]) -> bool {
    if !text.contains("lookup ") && !helpers.iter().any(|helper| text.contains(helper)) {
        return false;
    }
    let lines: Vec<_> = text.lines().collect();
    let mut variables = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        let words: Vec<_> = line
            .split(|next: char| !next.is_alphanumeric() && next != '$' && next != '_')
            .collect();
        let calls_helper =
            !line.contains("define ") && helpers.iter().any(|helper| line.contains(helper));
        if !is_lookup(line) && !calls_helper && !words.iter().any(|word| variables.contains(word)) {
            continue;
        }
        if is_lookup(line) && PLACING_KINDS.iter().any(|kind| line.contains(kind)) {
            return true;
        }
        if line.contains(":= ") || line.contains(" = ") {
            variables.extend(
                words
                    .into_iter()
                    .find(|word| word.len() > 1 && word.starts_with('$')),
            );
            continue;
        }
        let near = &lines[number.saturating_sub(NEAR)..lines.len().min(number + NEAR + 1)];
        if near
            .iter()
            .any(|line| PLACEMENT.iter().any(|word| line.contains(word)))
        {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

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
