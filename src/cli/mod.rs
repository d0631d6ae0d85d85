//! Arguments in, exit code out.

mod args;
mod check;
mod deliver;
mod fit;
mod init;
mod nodes;
mod terminal;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use args::{Cli, Command, SchemaOf};
use clap::{CommandFactory, Parser};
use terminal::Terminal;

use crate::config::ConfigFile;
use crate::fatal::{Fatal, Result};
use crate::inventory::pool_file::PoolFile;
use crate::pipeline::Options;
use crate::rules::Rule;
use crate::source::{FileSystem, Sources};
use crate::{lsp, rules};

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Passed = 0,
    Failed = 1,
    CouldNotRun = 2,
}

pub(crate) fn run() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| terminal::exit_with(&error));
    let terminal = Terminal::new(cli.color);
    let mut sources = Sources::new(FileSystem::disk());
    let exit = dispatch(cli, &terminal, &mut sources).unwrap_or_else(|fault| {
        terminal.fault(&fault, &sources);
        Exit::CouldNotRun
    });
    // The process is about to end, which frees the text faster than dropping it.
    std::mem::forget(sources);
    ExitCode::from(exit as u8)
}

fn dispatch(cli: Cli, terminal: &Terminal, sources: &mut Sources) -> Result<Exit> {
    const MOST_THREADS: usize = 256;
    let jobs = cli.jobs.map_or(0, |jobs| jobs.get().min(MOST_THREADS));
    // As one of the pool, this thread does small work itself, and waits for no other.
    rayon::ThreadPoolBuilder::new()
        .num_threads(jobs)
        .use_current_thread()
        .build_global()
        .map_err(|error| Fatal::new(format!("cannot start threads: {error}")))?;
    if cli.lsp {
        let options = Options {
            ignored: cli.check.ignore.clone(),
            with_baseline: true,
            ..cli.check.input.options()?
        };
        return Ok(match lsp::serve(options, sources.fs.clone())? {
            lsp::End::AfterShutdown => Exit::Passed,
            lsp::End::WithoutShutdown => Exit::Failed,
        });
    }
    if cli.command.is_none() {
        refuse_late_subcommand(&cli.check.input.paths, &sources.fs)?;
    }
    match cli.command.unwrap_or(Command::Check(Box::new(cli.check))) {
        Command::Check(check) => return check::run(&check, terminal, sources),
        Command::Fit(fit) => return fit::run(&fit, terminal, sources),
        Command::Nodes {
            files,
            check,
            render,
        } => return nodes::run(&files, &check, render, terminal, sources),
        Command::Init => init::run(terminal, sources)?,
        Command::Rules { id } => explain(id, terminal)?,
        Command::Schema { file } => {
            let generator = schemars::generate::SchemaSettings::draft07().into_generator();
            let schema = match file {
                SchemaOf::Config => {
                    let ids: Vec<_> = rules::ALL.iter().map(|rule| rule.id).collect();
                    ConfigFile::schema(generator, &ids)
                }
                SchemaOf::Pools => generator.into_root_schema_for::<PoolFile>().to_value(),
            };
            terminal.print(|out| writeln!(out, "{schema:#}"))?;
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "podlint", &mut script);
            terminal.print(|out| out.write_all(&script))?;
        }
    }
    Ok(Exit::Passed)
}

/// After a flag, the name of a subcommand is read as a path.
fn refuse_late_subcommand(paths: &[PathBuf], fs: &FileSystem) -> Result<()> {
    let missing = paths.iter().filter(|path| !fs.exists(path));
    match missing
        .filter_map(|path| path.to_str())
        .find(|word| Cli::command().find_subcommand(word).is_some())
    {
        Some(word) => Err(Fatal::new(format!(
            "the subcommand `{word}` must come before any flag or path"
        ))
        .help(format!("Write `podlint {word}`, and then the rest."))),
        None => Ok(()),
    }
}

fn explain(rule: Option<&Rule>, terminal: &Terminal) -> Result<()> {
    terminal.print(|out| match rule {
        Some(rule) => out.write_all(rule.page.as_bytes()),
        None => rules::ALL.iter().try_for_each(|rule| {
            writeln!(out, "{:27} {:8} {}", rule.id, rule.severity, rule.summary())
        }),
    })
}
