//! Path patterns, written as in `.gitignore`.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

#[derive(Clone, Debug, Default)]
pub(crate) struct Patterns {
    matcher: Option<Gitignore>,
    /// Each path that matches starts with one of these.
    pub starts: Vec<String>,
}

impl Patterns {
    /// With `anchored`, even a bare name matches only at the top.
    pub(crate) fn new<'a>(
        patterns: impl IntoIterator<Item = &'a str>,
        anchored: bool,
    ) -> Result<Self, String> {
        let mut patterns = patterns.into_iter().peekable();
        if patterns.peek().is_none() {
            return Ok(Self::default());
        }
        let mut builder = GitignoreBuilder::new("");
        builder.allow_unclosed_class(false);
        let mut starts = Vec::new();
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
            let fixed = line
                .strip_prefix('/')
                .and_then(|rest| rest.split(['*', '?', '[', '{', '\\', ' ']).next());
            if negation.is_empty() {
                starts.push(fixed.unwrap_or_default().trim_end_matches('/').to_owned());
            }
            builder
                .add_line(None, &line)
                .map_err(|error| error.to_string())?;
        }
        Ok(Self {
            matcher: Some(builder.build().map_err(|error| error.to_string())?),
            starts,
        })
    }

    /// Whether the file, or a folder above it, matches when seen from `base`.
    pub(crate) fn matches(&self, base: &Path, file: &Path) -> bool {
        self.matcher.as_ref().is_some_and(|patterns| {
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
