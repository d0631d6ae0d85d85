//! A string that remembers where it was written.

use std::fmt;
use std::ops::Deref;

use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub(crate) struct Text {
    value: Box<str>,
    pub span: Span,
    /// Most texts are asked this many times, long after they were read.
    is_placeholder: bool,
}

impl Text {
    pub(crate) fn new(value: impl Into<Box<str>>, span: Span) -> Self {
        let value = value.into();
        Self {
            is_placeholder: is_placeholder(&value),
            value,
            span,
        }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.value
    }

    /// The string, unless another tool has yet to fill it in.
    pub(crate) fn known(&self) -> Option<&str> {
        (!self.is_placeholder).then_some(&self.value)
    }
}

/// Whether a value is a hole for envsubst, Flux, Kustomize, a template engine, SOPS or a reader to fill.
pub(crate) fn is_placeholder(value: &str) -> bool {
    let bytes = value.as_bytes();
    let opens_a_hole = |at: usize| match (bytes[at], bytes.get(at + 1)) {
        (b'$', Some(next)) => matches!(next, b'{' | b'(' | b'_') || next.is_ascii_alphabetic(),
        (b'{', next) => {
            matches!(next, Some(b'{' | b'%'))
                || bytes[..at].ends_with(b"%")
                || bytes[..at].ends_with(b"#")
        }
        _ => false,
    };
    let is_wrapped = match bytes {
        [b'<', rest @ ..] => rest.contains(&b'>'),
        [mark @ (b'%' | b'@'), rest @ ..] => rest.contains(mark),
        [b'(', b'(', .., b')', b')'] => true,
        [b'_', b'_', ..] => value[2..].contains("__"),
        _ => value.starts_with("ENC["),
    };
    is_wrapped || memchr::memchr2_iter(b'$', b'{', bytes).any(opens_a_hole)
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.value
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        *self.value == **other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::is_placeholder;

    #[test]
    fn holes_are_told_from_values() {
        for hole in [
            "${A}",
            "x-$(A)",
            "$A",
            "{{ a }}",
            "%{a}",
            "ENC[AES256_GCM,data:x]",
            "<node>",
            "__A__",
            "@A@",
            "((a))",
        ] {
            assert!(is_placeholder(hole), "{hole}");
        }
        for value in ["ssd", "25%", "", "$", "a__b", "{a}", "<5"] {
            assert!(!is_placeholder(value), "{value}");
        }
    }
}
