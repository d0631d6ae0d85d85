//! A CronJob's schedule, as robfig/cron's standard parser reads it, and its time zone.

use std::ops::RangeInclusive;

struct Field {
    name: &'static str,
    range: RangeInclusive<u32>,
    /// Words for the numbers from the start of the range.
    words: &'static [&'static str],
}

const FIELDS: [Field; 5] = [
    Field {
        name: "minute",
        range: 0..=59,
        words: &[],
    },
    Field {
        name: "hour",
        range: 0..=23,
        words: &[],
    },
    Field {
        name: "day",
        range: 1..=31,
        words: &[],
    },
    Field {
        name: "month",
        range: 1..=12,
        words: &[
            "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
        ],
    },
    Field {
        name: "weekday",
        range: 0..=6,
        words: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"],
    },
];
const DESCRIPTORS: [&str; 7] = [
    "@yearly",
    "@annually",
    "@monthly",
    "@weekly",
    "@daily",
    "@midnight",
    "@hourly",
];

/// What is wrong with it, to follow "its schedule".
pub(super) fn fault(schedule: &str) -> Option<String> {
    if schedule.contains("TZ") {
        return Some("names a time zone, which belongs in `timeZone`".to_owned());
    }
    if schedule.starts_with('@') {
        let is_known = DESCRIPTORS.contains(&schedule) || schedule.starts_with("@every ");
        return (!is_known).then(|| format!("`{schedule}` is not one that Kubernetes knows"));
    }
    let parts: Vec<_> = schedule.split_whitespace().collect();
    if parts.len() != FIELDS.len() {
        return Some(format!("has {}", crate::words::count(parts.len(), "field")));
    }
    let (field, part) = FIELDS
        .iter()
        .zip(parts)
        .find(|(field, part)| !field.accepts(part))?;
    Some(format!(
        "has `{part}` for the {}, which runs from {} to {}",
        field.name,
        field.range.start(),
        field.range.end()
    ))
}

impl Field {
    fn accepts(&self, part: &str) -> bool {
        part.split(',')
            .all(|item| item.is_empty() || self.accepts_item(item))
    }

    fn accepts_item(&self, item: &str) -> bool {
        let (range, step) = item.split_once('/').unwrap_or((item, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let is_ordered = match (self.number(first), self.number(last)) {
            (Some(first), Some(last)) => first <= last,
            _ => matches!(first, "*" | "?"),
        };
        is_ordered && step.parse::<u64>().is_ok_and(|step| step > 0)
    }

    fn number(&self, text: &str) -> Option<u32> {
        let mut named = self.range.clone().zip(self.words);
        match named.find(|(_, word)| word.eq_ignore_ascii_case(text)) {
            Some((number, _)) => Some(number),
            None => text
                .parse()
                .ok()
                .filter(|number| self.range.contains(number)),
        }
    }
}

/// Only the form is looked at, since podlint has no list of zones.
pub(super) fn may_be_time_zone(name: &str) -> bool {
    let is_inner = |next: char| next.is_ascii_alphanumeric() || "/_+-".contains(next);
    name.starts_with(|first: char| first.is_ascii_uppercase())
        && name.chars().all(is_inner)
        && !name.eq_ignore_ascii_case("Local")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_the_schedules_that_the_api_server_takes() {
        for schedule in [
            "* * * * *",
            "5/2 1-1 ? * SUN",
            "*-5 * * * *",
            "1,,2 * * JAN-mar/2 *",
            "@daily",
            "@every 1h",
        ] {
            assert_eq!(fault(schedule), None, "{schedule}");
        }
        for schedule in [
            "",
            "0 0 * * * *",
            "* * * * 7",
            "*/0 * * * *",
            "5-1 * * * *",
            "@reboot",
            "TZ=UTC * * * * *",
        ] {
            assert!(fault(schedule).is_some(), "{schedule}");
        }
    }
}
