//! The forms that Kubernetes demands of names, paths and addresses.

use crate::manifest::names;

pub(super) struct Format {
    /// Follows "is not a valid".
    pub name: &'static str,
    pub rule: &'static str,
    pub accepts: fn(&str) -> bool,
}

pub(super) const DNS_LABEL: &Format = &Format {
    name: "name here",
    rule: "This name has up to 63 lower-case letters, digits and `-`, and starts and ends with a letter or digit.",
    accepts: names::is_dns_label,
};

pub(super) const SUBDOMAIN: &Format = &Format {
    name: "name",
    rule: "A name has up to 253 lower-case letters, digits, `-` and `.`, and starts and ends with a letter or digit.",
    accepts: names::is_subdomain,
};

/// A name that more is appended to, so it may end in a hyphen.
pub(super) const NAME_PREFIX: &Format = &Format {
    accepts: |prefix| match prefix.strip_suffix('-') {
        Some(stem) => !stem.is_empty() && names::is_subdomain(&format!("{stem}a")),
        None => names::is_subdomain(prefix),
    },
    ..*SUBDOMAIN
};

pub(super) const QUALIFIED_NAME: &Format = &Format {
    name: "key",
    rule: "A key has up to 63 letters, digits, `-`, `_` and `.`, after an optional prefix such as example.com/.",
    accepts: names::is_label_key,
};

pub(super) const ANNOTATION_KEY: &Format = &Format {
    accepts: |key| names::is_label_key(key) || names::is_label_key(&key.to_lowercase()),
    ..*QUALIFIED_NAME
};

pub(super) const LABEL_VALUE: &Format = &Format {
    name: "label value",
    rule: "A value has up to 63 letters, digits, `-`, `_` and `.`, and starts and ends with a letter or digit.",
    accepts: names::is_label_value,
};

pub(super) const PORT_NAME: &Format = &Format {
    name: "port name",
    rule: "Give a number without quotes, or a name of up to 15 lower-case letters, digits and single hyphens.",
    accepts: names::is_port_name,
};

pub(super) const DATA_KEY: &Format = &Format {
    name: "key of a ConfigMap or Secret",
    rule: "Such a key has letters, digits, `-`, `_` and `.`.",
    accepts: |key| {
        key.len() <= 253 && is_made_of(key, "-_.") && key != "." && !key.starts_with("..")
    },
};

pub(super) const VARIABLE_NAME: &Format = &Format {
    name: "name for a variable",
    rule: "Such a name has printable ASCII characters other than `=`.",
    accepts: |name| {
        name.bytes()
            .all(|byte| (b' '..=b'~').contains(&byte) && byte != b'=')
    },
};

pub(super) const PLAIN_VARIABLE_NAME: &Format = &Format {
    rule: "Use letters, digits, `-`, `_` and `.`, and do not start with a digit.",
    accepts: |name| {
        (DATA_KEY.accepts)(&name[..name.floor_char_boundary(253)])
            && !name.starts_with(|first: char| first.is_ascii_digit())
    },
    ..*VARIABLE_NAME
};

pub(super) const HEADER_NAME: &Format = &Format {
    name: "header name",
    rule: "A header's name has letters, digits and `-`.",
    accepts: |name| !name.is_empty() && is_made_of(name, "-"),
};

pub(super) const PATH_WITHOUT_BACKSTEPS: &Format = &Format {
    name: "path here",
    rule: "It may not contain `..`.",
    accepts: has_no_backstep,
};

pub(super) const ABSOLUTE_PATH: &Format = &Format {
    rule: "It must start with `/`.",
    accepts: |path| path.starts_with('/'),
    ..*PATH_WITHOUT_BACKSTEPS
};

pub(super) const RELATIVE_PATH: &Format = &Format {
    rule: "It must be relative, and may not contain `..`.",
    accepts: |path| !path.starts_with('/') && has_no_backstep(path),
    ..*PATH_WITHOUT_BACKSTEPS
};

/// The kubelet keeps names that start with `..` for itself.
pub(super) const FILE_IN_VOLUME: &Format = &Format {
    accepts: |path| (RELATIVE_PATH.accepts)(path) && !path.starts_with(".."),
    ..*RELATIVE_PATH
};

pub(super) const IP_ADDRESS: &Format = &Format {
    name: "IP address",
    rule: "Give an address such as 10.0.0.1, and no host name.",
    // Kubernetes takes leading zeros, and Rust does not.
    accepts: |text| {
        text.parse::<std::net::IpAddr>().is_ok()
            || (text.split('.').count() == 4
                && text.split('.').all(|part| part.parse::<u8>().is_ok()))
    },
};

pub(super) const SEARCH_DOMAIN: &Format = &Format {
    name: SEARCH_NAME,
    rule: SEARCH_RULE,
    accepts: |domain| domain == "." || (PLAIN_SEARCH_DOMAIN.accepts)(&domain.replace('_', "a")),
};

pub(super) const PLAIN_SEARCH_DOMAIN: &Format = &Format {
    accepts: |domain| names::is_subdomain(domain.strip_suffix('.').unwrap_or(domain)),
    name: SEARCH_NAME,
    rule: SEARCH_RULE,
};

pub(super) const SYSCTL: &Format = &Format {
    name: "sysctl",
    rule: "A sysctl has lower-case words joined by `.` or `/`, as in net.core.somaxconn.",
    accepts: |name| {
        name.split(['.', '/']).all(|word| {
            word.trim_matches('_') == word && names::is_subdomain(&word.replace('_', "-"))
        })
    },
};

pub(super) const DRIVER_NAME: &Format = &Format {
    name: "name for a CSI driver",
    rule: "Such a name has up to 63 letters, digits, `-` and `.`.",
    accepts: |name| name.len() <= 63 && names::is_subdomain(&name.to_lowercase()),
};

pub(super) const WINDOWS_USER: &Format = &Format {
    name: "Windows user",
    rule: "Write a user's name, or a domain, a backslash and a name.",
    accepts: |text| {
        let user = text.split_once('\\').map_or(text, |(_, user)| user);
        !user.trim_matches([' ', '.']).is_empty()
            && !user.contains(|next: char| "\"/\\:;|=,+*?<>@[]".contains(next) || next.is_control())
    },
};

pub(super) const TRIMMED: &Format = &Format {
    name: "value here",
    rule: "Remove the white space around it.",
    accepts: |text| text.trim() == text,
};

const SEARCH_NAME: &str = "search domain";
const SEARCH_RULE: &str = "A domain has lower-case letters, digits, `-` and `.`.";

fn is_made_of(text: &str, marks: &str) -> bool {
    text.chars()
        .all(|next| next.is_ascii_alphanumeric() || marks.contains(next))
}

fn has_no_backstep(path: &str) -> bool {
    path.split('/').all(|step| step != "..")
}
