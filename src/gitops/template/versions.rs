//! Sprig's `semverCompare`, whose ranges are those of Masterminds/semver.

use regex_lite::Regex;
use semver::{Comparator, Version};
use serde_json::Value;

use super::{Called, string};

pub(super) fn compare(all: &[Value]) -> Called {
    let range = string(all, 0)?;
    let version = version(&string(all, 1)?)?;
    if range.contains(" - ") {
        return Err(format!("the range `{range}` is not understood"));
    }
    let term =
        Regex::new(r"(!=|>=|<=|[<>=~^]|)\s*v?([\dxX*][^\s,]*)").map_err(|e| e.to_string())?;
    for alternative in range.split("||") {
        let mut is_met = true;
        for found in term.captures_iter(alternative) {
            is_met &= meets(&version, &found[1], &found[2])?;
        }
        if is_met {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

/// It may start with a `v`, and lack its minor and patch numbers.
fn version(text: &str) -> Result<Version, String> {
    let text = text.trim_start_matches('v');
    let (numbers, rest) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let zeros = ".0".repeat(2_usize.saturating_sub(numbers.matches('.').count()));
    Version::parse(&format!("{numbers}{zeros}{rest}"))
        .map_err(|_| format!("`{text}` is no version"))
}

fn meets(version: &Version, operator: &str, bound: &str) -> Result<bool, String> {
    let (numbers, prerelease) = bound.split_once('-').unwrap_or((bound, ""));
    // Only a bound that is a prerelease takes prereleases, as in `>=1.25-0`.
    if !version.pre.is_empty() && prerelease.is_empty() {
        return Ok(false);
    }
    let full = self::version(bound).ok();
    let numbers_of = |own: &Version| [own.major, own.minor, own.patch];
    let (version, bound) = match full {
        Some(full) if !prerelease.is_empty() && numbers_of(&full) == numbers_of(version) => {
            (version.clone(), full.to_string())
        }
        _ => (
            Version::new(version.major, version.minor, version.patch),
            numbers.to_owned(),
        ),
    };
    if bound.starts_with(['*', 'x', 'X']) {
        return Ok(true);
    }
    let sign = if matches!(operator, "" | "!=") {
        "="
    } else {
        operator
    };
    let comparator = Comparator::parse(&format!("{sign}{bound}"));
    let comparator = comparator.map_err(|_| format!("`{bound}` is no version"))?;
    Ok(comparator.matches(&version) != (operator == "!="))
}
