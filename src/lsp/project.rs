//! Runs the pipeline on the folder that an open file belongs to, and keeps what it has parsed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::documents::Documents;
use crate::fatal::Fatal;
use crate::gitops::render::Reach;
use crate::pipeline::outcome::Outcome;
use crate::pipeline::{self, Options, ParseCache};
use crate::source::{FileSystem, Sources, walk};

pub(super) struct Project {
    pub options: Options,
    pub cache: Arc<ParseCache>,
    /// Of the text as it is now.
    pub checked: Option<Checked>,
}

pub(super) struct Checked {
    /// Nothing, if the config or an inventory is broken.
    pub run: Option<Run>,
    /// Why the command line would end with exit code 2, and the texts that this points into.
    pub fault: Option<Box<(Fatal, Sources)>>,
}

pub(super) struct Run {
    pub outcome: Outcome,
    pub sources: Sources,
}

impl Run {
    pub(super) fn new(
        options: &Options,
        fs: FileSystem,
    ) -> std::result::Result<Self, Box<(Fatal, Sources)>> {
        let mut sources = Sources::new(fs);
        match pipeline::run(options, &mut sources) {
            Ok(outcome) => Ok(Self { outcome, sources }),
            Err(fault) => Err(Box::new((fault, sources))),
        }
    }

    /// What one text shows with no config, no inventory and no other file.
    pub(super) fn of_text_alone(
        options: &Options,
        fs: &FileSystem,
        path: &Path,
        text: &str,
    ) -> Option<Self> {
        let options = Options {
            paths: vec![path.to_owned()],
            namespace: options.namespace.clone(),
            ignored: options.ignored.clone(),
            ..Options::default()
        };
        Self::new(&options, fs.with_only(path, text)).ok()
    }

    fn has_read(&self, path: &Path) -> bool {
        let is_it = |&file| {
            self.sources[file].path.as_deref().map(Path::as_os_str) == Some(path.as_os_str())
        };
        self.outcome
            .settings
            .iter()
            .any(|own| path.starts_with(own))
            || self.outcome.checked.iter().any(is_it)
    }
}

impl Project {
    /// `root` is a folder, or a file that lies in none of the editor's.
    pub(super) fn new(options: &Options, fs: &FileSystem, root: &Path) -> Self {
        let cache = Arc::new(ParseCache::default());
        let options = Options {
            paths: vec![Path::new(".").join(fs.relative(root))],
            reach: Reach::Cache,
            parse_cache: Some(cache.clone()),
            ..options.clone()
        };
        Self {
            options,
            cache,
            checked: None,
        }
    }

    /// `open` has those of the editor's files that belong to it.
    pub(super) fn check(&mut self, documents: &Documents, open: &[&PathBuf]) {
        if self.checked.is_some() {
            return;
        }
        let fs = documents.file_system();
        let mut named = self.options.paths.split_off(1);
        named.retain(|path| open.contains(&&fs.absolute(path)));
        self.options.paths.append(&mut named);
        let mut checked = self.run(&fs);
        // A search passes over hidden and ignored files, which are checked when they are named.
        if let Some(run) = &checked.run {
            let unread = open
                .iter()
                .filter(|path| walk::is_wanted(path) && !run.has_read(path));
            named.extend(unread.map(|path| fs.relative(path)));
            named.retain(|path| !self.options.paths.contains(path));
        }
        if !named.is_empty() {
            self.options.paths.append(&mut named);
            checked = self.run(&fs);
        }
        self.checked = Some(checked);
    }

    fn run(&self, fs: &FileSystem) -> Checked {
        let options = Options {
            only_findings: true,
            ..self.options.clone()
        };
        match Run::new(&options, fs.clone()) {
            Ok(run) => Checked {
                run: Some(run),
                fault: None,
            },
            // If only helm or kustomize is missing, the files can still be checked as they are written.
            Err(fault) => Checked {
                run: Run::new(&self.as_written(), fs.clone()).ok(),
                fault: Some(fault),
            },
        }
    }

    pub(super) fn as_written(&self) -> Options {
        Options {
            render: Some(false),
            ..self.options.clone()
        }
    }

    /// The last run, if it succeeded.
    pub(super) fn last_run(&self) -> Option<&Run> {
        self.checked.as_ref()?.run.as_ref()
    }

    /// The options of the last run, for a further one on the same text.
    pub(super) fn working_options(&self) -> Options {
        match &self.checked {
            Some(Checked { fault: Some(_), .. }) => self.as_written(),
            _ => self.options.clone(),
        }
    }
}
