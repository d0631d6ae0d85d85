//! Template functions on strings and numbers.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use heck::{ToKebabCase, ToSnakeCase, ToUpperCamelCase};
use regex_lite::Regex;
use serde_json::Value;

use super::{Called, Function, MOST_BYTES, argument, data, number, string, versions};

pub(super) const FUNCTIONS: &[(&str, Function)] = &[
    ("lower", |all| Ok(string(all, 0)?.to_lowercase().into())),
    ("upper", |all| Ok(string(all, 0)?.to_uppercase().into())),
    ("title", |all| Ok(title(&string(all, 0)?).into())),
    ("kebabcase", |all| {
        Ok(string(all, 0)?.to_kebab_case().into())
    }),
    ("snakecase", |all| {
        Ok(string(all, 0)?.to_snake_case().into())
    }),
    ("camelcase", |all| {
        Ok(string(all, 0)?.to_upper_camel_case().into())
    }),
    ("trim", |all| Ok(string(all, 0)?.trim().into())),
    ("trimAll", |all| {
        pair(all, |cut, text| {
            text.trim_matches(|next| cut.contains(next)).into()
        })
    }),
    ("trimPrefix", |all| {
        pair(all, |cut, text| {
            text.strip_prefix(cut).unwrap_or(text).into()
        })
    }),
    ("trimSuffix", |all| {
        pair(all, |cut, text| {
            text.strip_suffix(cut).unwrap_or(text).into()
        })
    }),
    ("contains", |all| {
        pair(all, |part, text| text.contains(part).into())
    }),
    ("hasPrefix", |all| {
        pair(all, |part, text| text.starts_with(part).into())
    }),
    ("hasSuffix", |all| {
        pair(all, |part, text| text.ends_with(part).into())
    }),
    ("splitList", |all| {
        pair(all, |mark, text| text.split(mark).collect())
    }),
    ("split", |all| {
        pair(all, |mark, text| numbered(text.split(mark)))
    }),
    ("splitn", |all| {
        let most = usize::try_from(number(all, 1)?).unwrap_or(usize::MAX);
        Ok(numbered(string(all, 2)?.splitn(most, &string(all, 0)?)))
    }),
    ("replace", replace),
    ("semverCompare", versions::compare),
    ("repeat", |all| {
        repeat(&string(all, 1)?, number(all, 0)?).map(Value::from)
    }),
    ("trunc", trunc),
    ("substr", substr),
    ("nospace", |all| {
        Ok(string(all, 0)?.replace(char::is_whitespace, "").into())
    }),
    ("cat", |all| Ok(each_given(all, |text| text))),
    ("quote", |all| {
        Ok(each_given(all, |text| Value::from(text).to_string()))
    }),
    ("squote", |all| {
        Ok(each_given(all, |text| format!("'{text}'")))
    }),
    ("indent", |all| indent(all).map(Value::from)),
    ("nindent", |all| Ok(format!("\n{}", indent(all)?).into())),
    ("toString", |all| string(all, 0).map(Value::from)),
    ("b64enc", |all| {
        Ok(BASE64_STANDARD.encode(string(all, 0)?).into())
    }),
    ("b64dec", |all| {
        Ok(data::from_base64(&string(all, 0)?)
            .unwrap_or_default()
            .into())
    }),
    ("sha256sum", |all| {
        Ok(data::sha256(string(all, 0)?.as_bytes()).into())
    }),
    ("base", |all| {
        Ok(string(all, 0)?
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .into())
    }),
    ("dir", |all| {
        Ok(string(all, 0)?
            .rsplit_once('/')
            .map_or(".", |(folder, _)| folder)
            .into())
    }),
    ("regexMatch", |all| {
        Ok(regex(all)?.is_match(&string(all, 1)?).into())
    }),
    ("regexFind", regex_find),
    ("regexFindAll", regex_find_all),
    ("regexSplit", regex_split),
    ("regexReplaceAll", |all| regex_replace(all, string(all, 2)?)),
    ("regexReplaceAllLiteral", |all| {
        regex_replace(all, string(all, 2)?.replace('$', "$$"))
    }),
    ("normalize", |all| {
        Ok(data::normalized(&string(all, 0)?).into())
    }),
    ("slugify", slugify),
    ("float64", |all| float(all, 0).map(Value::from)),
    ("addf", |all| fold_decimals(all, |a, b| a + b)),
    ("subf", |all| fold_decimals(all, |a, b| a - b)),
    ("mulf", |all| fold_decimals(all, |a, b| a * b)),
    ("divf", |all| fold_decimals(all, |a, b| a / b)),
    ("floor", |all| Ok(float(all, 0)?.floor().into())),
    ("ceil", |all| Ok(float(all, 0)?.ceil().into())),
    ("int", |all| number(all, 0).map(Value::from)),
    ("int64", |all| number(all, 0).map(Value::from)),
    ("atoi", |all| number(all, 0).map(Value::from)),
    ("bool", |all| Ok((string(all, 0)? == "true").into())),
    ("add1", |all| Ok(number(all, 0)?.wrapping_add(1).into())),
    ("add", |all| fold(all, i64::checked_add)),
    ("sub", |all| fold(all, i64::checked_sub)),
    ("mul", |all| fold(all, i64::checked_mul)),
    ("div", |all| fold(all, i64::checked_div)),
    ("mod", |all| fold(all, i64::checked_rem)),
    ("max", |all| fold(all, |a, b| Some(a.max(b)))),
    ("min", |all| fold(all, |a, b| Some(a.min(b)))),
];

fn pair(all: &[Value], function: fn(&str, &str) -> Value) -> Called {
    Ok(function(&string(all, 0)?, &string(all, 1)?))
}

fn each_given(all: &[Value], function: fn(String) -> String) -> Value {
    let given = all.iter().filter(|value| !value.is_null());
    given
        .map(data::printed)
        .map(function)
        .collect::<Vec<_>>()
        .join(" ")
        .into()
}

fn fold(all: &[Value], function: fn(i64, i64) -> Option<i64>) -> Called {
    let mut result = number(all, 0)?;
    for place in 1..all.len() {
        result = function(result, number(all, place)?).ok_or("a sum has no result")?;
    }
    Ok(result.into())
}

/// Sprig reckons in decimals, so the error of binary fractions is rounded away.
fn fold_decimals(all: &[Value], function: fn(f64, f64) -> f64) -> Called {
    let mut result = float(all, 0)?;
    for place in 1..all.len() {
        result = function(result, float(all, place)?);
    }
    if !result.is_finite() {
        return Err("a sum has no result".to_owned());
    }
    float(&[format!("{result:.14e}").into()], 0).map(Value::from)
}

fn float(all: &[Value], place: usize) -> Result<f64, String> {
    Ok(string(all, place)?.parse().unwrap_or_default())
}

fn title(text: &str) -> String {
    let capitalized = |word: &str| {
        let mut letters = word.chars();
        letters
            .next()
            .into_iter()
            .flat_map(char::to_uppercase)
            .chain(letters)
            .collect::<String>()
    };
    text.split_inclusive(|next: char| !next.is_alphanumeric() && next != '_')
        .map(capitalized)
        .collect()
}

fn numbered<'a>(parts: impl Iterator<Item = &'a str>) -> Value {
    parts
        .enumerate()
        .map(|(place, part)| (format!("_{place}"), part))
        .collect()
}

fn replace(all: &[Value]) -> Called {
    let old = string(all, 0)?;
    let new = string(all, 1)?;
    let text = string(all, 2)?;
    within_limit(text.matches(&old).count(), &new)?;
    Ok(text.replace(&old, &new).into())
}

fn repeat(text: &str, times: i64) -> Result<String, String> {
    within_limit(times.max(0) as usize, text)?;
    Ok(text.repeat(times.max(0) as usize))
}

/// Refuses before the memory is taken.
fn within_limit(times: usize, text: &str) -> Result<(), String> {
    if times.saturating_mul(text.len()) > MOST_BYTES {
        return Err("the text is too long".to_owned());
    }
    Ok(())
}

/// A negative length keeps the end.
fn trunc(all: &[Value]) -> Called {
    let length = number(all, 0)?;
    let text = string(all, 1)?;
    let kept = (length.unsigned_abs() as usize).min(text.len());
    let range = if length < 0 {
        text.len() - kept..text.len()
    } else {
        0..kept
    };
    Ok(text.get(range).unwrap_or(&text).into())
}

fn substr(all: &[Value]) -> Called {
    let text = string(all, 2)?;
    let start = number(all, 0)?.max(0) as usize;
    let end = usize::try_from(number(all, 1)?).map_or(text.len(), |end| end.min(text.len()));
    Ok(text.get(start..end).unwrap_or_default().into())
}

fn indent(all: &[Value]) -> Result<String, String> {
    let margin = repeat(" ", number(all, 0)?)?;
    let text = string(all, 1)?;
    within_limit(text.lines().count(), &margin)?;
    Ok(format!(
        "{margin}{}",
        text.replace('\n', &format!("\n{margin}"))
    ))
}

fn regex(all: &[Value]) -> Result<Regex, String> {
    Regex::new(&string(all, 0)?).map_err(|error| error.to_string())
}

fn regex_find(all: &[Value]) -> Called {
    Ok(regex(all)?
        .find(&string(all, 1)?)
        .map_or("", |found| found.as_str())
        .into())
}

fn regex_split(all: &[Value]) -> Called {
    let most = usize::try_from(number(all, 2)?).unwrap_or(usize::MAX);
    Ok(regex(all)?.splitn(&string(all, 1)?, most).collect())
}

fn regex_find_all(all: &[Value]) -> Called {
    let most = usize::try_from(number(all, 2)?).unwrap_or(usize::MAX);
    let text = string(all, 1)?;
    Ok(regex(all)?
        .find_iter(&text)
        .take(most)
        .map(|found| found.as_str())
        .collect())
}

fn regex_replace(all: &[Value], new: String) -> Called {
    let text = string(all, 1)?;
    within_limit(text.len(), &new)?;
    Ok(regex(all)?.replace_all(&text, new.as_str()).into())
}

/// Argo CD's: an optional length, an optional switch for cutting between words, and the text.
fn slugify(all: &[Value]) -> Called {
    let text = data::printed(argument(all, all.len().saturating_sub(1))?).to_lowercase();
    let length = if all.len() > 1 {
        number(all, 0)?.max(0) as usize
    } else {
        50
    };
    let words = text.split(|next: char| !next.is_ascii_alphanumeric() && next != '_');
    let slug = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    if slug.len() <= length {
        return Ok(slug.into());
    }
    let keeps_words = all.get(1).and_then(Value::as_bool).unwrap_or(true);
    let end = if keeps_words {
        slug[..=length].rfind('-').unwrap_or(length)
    } else {
        length
    };
    Ok(slug[..end].trim_end_matches('-').into())
}
