//! The type of an unquoted scalar under YAML 1.1, as kubectl reads it.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Also what is absent.
    Null,
    Boolean,
    Integer,
    Float,
    String,
    Sequence,
    Mapping,
}

impl Kind {
    pub(crate) fn described(self) -> &'static str {
        match self {
            Self::Null => "empty",
            Self::Boolean => "a boolean",
            Self::Integer | Self::Float => "a number",
            Self::String => "a string",
            Self::Sequence => "a list",
            Self::Mapping => "a mapping",
        }
    }
}

pub(super) fn kind(plain: &str) -> Kind {
    match plain.as_bytes().first() {
        _ if is_null(plain) => Kind::Null,
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') if integer(plain).is_some() => Kind::Integer,
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') if float(plain).is_some() => Kind::Float,
        _ if boolean(plain).is_some() => Kind::Boolean,
        _ => Kind::String,
    }
}

pub(super) fn is_null(plain: &str) -> bool {
    matches!(plain, "" | "~" | "null" | "Null" | "NULL")
}

pub(super) fn boolean(plain: &str) -> Option<bool> {
    match plain {
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false)
        }
        _ => None,
    }
}

pub(super) fn integer(plain: &str) -> Option<i128> {
    if !plain.starts_with(['0', '+'])
        && let Ok(decimal) = plain.parse::<u64>()
    {
        return Some(decimal.into());
    }
    let digits = plain.replace('_', "").to_ascii_lowercase();
    let unsigned = digits.strip_prefix(['+', '-']).unwrap_or(&digits);
    let (radix, body) = match unsigned.as_bytes() {
        [b'0', b'x', ..] => (16, &unsigned[2..]),
        [b'0', b'o', ..] => (8, &unsigned[2..]),
        [b'0', b'b', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if body.starts_with('+') {
        return None;
    }
    let size = i128::from(u64::from_str_radix(body, radix).ok()?);
    Some(if digits.starts_with('-') { -size } else { size })
}

pub(super) fn float(plain: &str) -> Option<f64> {
    let is_numeric = plain
        .bytes()
        .all(|byte| byte.is_ascii_digit() || b"+-._eE".contains(&byte));
    is_numeric.then(|| {
        plain
            .replace('_', "")
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
    })?
}

/// `text` as YAML that reads back as that string.
pub(crate) fn quoted(text: &str) -> String {
    let is_simple = text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
    if is_simple && kind(text) == Kind::String {
        text.to_owned()
    } else {
        let escaped = |own: char| match needs_an_escape(own) {
            true => format!("\\u{:04x}", u32::from(own)),
            false => own.to_string(),
        };
        let json = serde_json::Value::from(text).to_string();
        json.chars().map(escaped).collect()
    }
}

/// JSON leaves these as they are, and YAML refuses them or reads them as line ends.
pub(super) fn needs_an_escape(character: char) -> bool {
    matches!(
        character,
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_follow_kubectl() {
        assert_eq!(integer("0400"), Some(256));
        assert_eq!(integer("-0x1_0"), Some(-16));
        for (plain, expected) in [
            ("y", Kind::Boolean),
            ("08", Kind::Float),
            ("1e3", Kind::Float),
            ("1e999", Kind::String),
            ("1:20", Kind::String),
            ("2001-01-01", Kind::String),
            ("1.2.3", Kind::String),
            ("~", Kind::Null),
        ] {
            assert_eq!(kind(plain), expected, "{plain}");
        }
    }

    #[test]
    fn quotes_only_what_would_change_type() {
        assert_eq!(
            ["ssd", "true", "3", "", "a b"].map(quoted),
            ["ssd", "\"true\"", "\"3\"", "\"\"", "\"a b\""]
        );
    }
}
