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

#[derive(Default)]
pub(super) struct Checked {
    /// Nothing, if the config or an inventory is broken.
    run: Option<Run>,
    /// The open files that `run` passes over. They must not change the findings of the others.
    unread: Vec<PathBuf>,
    run_with_unread: Option<Run>,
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
        self.options.paths.truncate(1);
        let mut checked = self.run(&fs);
        // A search passes over hidden and ignored files, which are checked when they are named.
        if let Some(run) = &checked.run {
            let unread = open
                .iter()
                .filter(|path| walk::is_wanted(path) && !run.has_read(path));
            checked.unread = unread.map(|&path| path.clone()).collect();
        }
        if !checked.unread.is_empty() {
            self.options
                .paths
                .extend(checked.unread.iter().map(|path| fs.relative(path)));
            let with_unread = self.run(&fs);
            checked.run_with_unread = with_unread.run;
            checked.fault = checked.fault.or(with_unread.fault);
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
                ..Checked::default()
            },
            // If only helm or kustomize is missing, the files can still be checked as they are written.
            Err(fault) => Checked {
                run: Run::new(&as_written(self.options.clone()), fs.clone()).ok(),
                fault: Some(fault),
                ..Checked::default()
            },
        }
    }

    fn is_unread(&self, path: &Path) -> bool {
        self.checked
            .as_ref()
            .is_some_and(|checked| checked.unread.iter().any(|own| own == path))
    }

    /// The last run that speaks for an open file, if it succeeded.
    pub(super) fn last_run(&self, path: &Path) -> Option<&Run> {
        let checked = self.checked.as_ref()?;
        if self.is_unread(path) {
            return checked.run_with_unread.as_ref();
        }
        checked.run.as_ref()
    }

    pub(super) fn last_runs(&self) -> impl Iterator<Item = &Run> {
        self.checked
            .iter()
            .flat_map(|checked| checked.run.iter().chain(&checked.run_with_unread))
    }

    /// The options of an open file's last run, for a further one on the same text.
    pub(super) fn working_options(&self, path: &Path) -> Options {
        let mut options = self.options.clone();
        if !self.is_unread(path) {
            options.paths.truncate(1);
        }
        match &self.checked {
            Some(Checked { fault: Some(_), .. }) => as_written(options),
            _ => options,
        }
    }
}

pub(super) fn as_written(options: Options) -> Options {
    Options {
        render: Some(false),
        ..options
    }
}
