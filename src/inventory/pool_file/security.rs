//! A pool file's `podSecurity`.

use super::format::PodSecurity;
use crate::fatal::{Fatal, Result};
use crate::manifest::admission::platform::SecurityDefault;
use crate::source::Source;
use crate::yaml::{quoted, typed};

const PROFILES: [&str; 3] = ["privileged", "baseline", "restricted"];

pub(super) fn read(source: &Source, written: PodSecurity) -> Result<SecurityDefault> {
    let enforce = typed::text(source, &written.enforce);
    if !PROFILES.contains(&enforce.as_str()) {
        return Err(Fatal::at(
            enforce.span,
            format!("Pod Security has no profile `{enforce}`"),
        )
        .help("It has privileged, baseline and restricted."));
    }
    Ok(SecurityDefault {
        enforce,
        version: written.enforce_version,
        exempt_namespaces: written.exempt_namespaces,
        exempt_runtime_classes: written.exempt_runtime_classes,
    })
}

pub(super) fn lines(default: Option<&SecurityDefault>) -> Vec<String> {
    let Some(default) = default.filter(|default| PROFILES.contains(&default.enforce.as_str()))
    else {
        return Vec::new();
    };
    let mut lines = vec![
        "podSecurity:".to_owned(),
        format!("  enforce: {}", default.enforce),
    ];
    if let Some(version) = &default.version {
        lines.push(format!("  enforceVersion: {}", quoted(version)));
    }
    for (field, names) in [
        ("exemptNamespaces", &default.exempt_namespaces),
        ("exemptRuntimeClasses", &default.exempt_runtime_classes),
    ] {
        if !names.is_empty() {
            let names: Vec<_> = names.iter().map(|name| quoted(name)).collect();
            lines.push(format!("  {field}: [{}]", names.join(", ")));
        }
    }
    lines
}
