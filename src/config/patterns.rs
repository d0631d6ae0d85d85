//! Path patterns, written as in `.gitignore`.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

#[derive(Clone, Debug, Default)]
pub(crate) struct Patterns(Option<Gitignore>);

impl Patterns {
    /// With `anchored`, even a bare name matches only at the top.
    pub(crate) fn new<'a>(
        patterns: impl IntoIterator<Item = &'a str>,
        anchored: bool,
    ) -> Result<Self, String> {
        let mut patterns = patterns.into_iter().peekable();
        if patterns.peek().is_none() {
            return Ok(Self(None));
        }
        let mut builder = GitignoreBuilder::new("");
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            let (negation, rest) = pattern
                .strip_prefix('!')
                .map_or(("", pattern), |rest| ("!", rest));
            let line = match rest
                .strip_prefix("./")
                .or(anchored.then_some(rest))
                .map(|rest| rest.trim_start_matches('/'))
            {
                Some("" | ".") => format!("{negation}**"),
                Some(rest) => format!("{negation}/{rest}"),
                None => pattern.to_owned(),
            };
            builder
                .add_line(None, &line)
                .map_err(|error| error.to_string())?;
        }
        Ok(Self(Some(
            builder.build().map_err(|error| error.to_string())?,
        )))
    }

    /// Whether the file, or a folder above it, matches when seen from `base`.
    pub(crate) fn matches(&self, base: &Path, file: &Path) -> bool {
        self.0.as_ref().is_some_and(|patterns| {
            file.strip_prefix(base).is_ok_and(|relative| {
                patterns
                    .matched_path_or_any_parents(relative, false)
                    .is_ignore()
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_takes_in_its_files() {
        let matches = |pattern, anchored, file: &str| {
            Patterns::new([pattern], anchored)
                .unwrap()
                .matches(Path::new("/top"), &Path::new("/top").join(file))
        };
        for pattern in ["apps", "apps/", "./apps", "apps/**", "apps/*", "."] {
            assert!(matches(pattern, true, "apps/web/a.yaml"), "{pattern}");
        }
        assert!(!matches("apps", true, "old/apps/a.yaml"));
        assert!(matches("apps", false, "old/apps/a.yaml"));
    }
}
