//! Runs helm and kustomize in the background.
//!
//! It only fills the cache of renders, which the next check reads. That cache goes by the hash of
//! the inputs, so a render of text that has changed since is never shown.

use std::sync::mpsc::{self, Sender};

use super::Event;
use crate::fatal::{Fatal, Result};
use crate::gitops::render::Reach;
use crate::pipeline::{self, Options};
use crate::source::{FileSystem, Sources};

/// The projects to render, and the files as they were when that was asked for.
type Job = (Vec<Options>, FileSystem);

pub(super) struct Background(Sender<Job>);

impl Background {
    pub(super) fn start(events: Sender<Event>) -> Result<Self> {
        // Threads that wait for helm must not be those that check a keystroke.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(rayon::current_num_threads())
            .build()
            .map_err(|error| Fatal::new(format!("cannot start threads: {error}")))?;
        let (sender, jobs) = mpsc::channel::<Job>();
        std::thread::spawn(move || {
            while let Ok(first) = jobs.recv() {
                let (projects, fs) = jobs.try_iter().last().unwrap_or(first);
                for options in projects {
                    // The next check meets the same fault, and shows it.
                    let _ = pool.install(|| pipeline::run(&options, &mut Sources::new(fs.clone())));
                }
                let _ = events.send(Event::Rendered);
            }
        });
        Ok(Self(sender))
    }

    pub(super) fn render<'a>(&self, projects: impl Iterator<Item = &'a Options>, fs: FileSystem) {
        let with_tools = |options: &Options| Options {
            reach: Reach::Tools,
            parse_cache: None,
            ..options.clone()
        };
        let projects: Vec<_> = projects.map(with_tools).collect();
        if !projects.is_empty() {
            let _ = self.0.send((projects, fs));
        }
    }
}
