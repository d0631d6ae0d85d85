//! Standard output for results, and standard error for the rest.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};

use clap::ColorChoice;

use crate::fatal::{Fatal, Result};
use crate::report::{github, human};
use crate::source::Sources;
use crate::words::{is_unsafe, visible};

pub(super) struct Terminal {
    choice: ColorChoice,
}

type Output<'a> = BufWriter<&'a mut dyn Write>;

/// Whether a GitHub Actions runner reads both streams for workflow commands.
pub(super) fn is_github_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| !value.is_empty() && value != "false")
}

/// Prints clap's help or refusal, and ends the process. A refusal quotes the argument, which may be a file's name.
pub(super) fn exit_with(error: &clap::Error) -> ! {
    if !(error.use_stderr() && is_github_actions()) {
        error.exit();
    }
    Terminal::new(ColorChoice::Never).remark(&without_controls(&error.render().to_string()));
    std::process::exit(error.exit_code())
}

/// Keeps the lines and tabs of a text, and spells out whatever else is not plain.
fn without_controls(text: &str) -> String {
    let is_control = |next| is_unsafe(next) && !matches!(next, '\n' | '\t');
    let spell = |next: char| {
        if is_control(next) {
            visible(&next.to_string()).into_owned()
        } else {
            next.to_string()
        }
    };
    text.replace("\r\n", "\n").chars().map(spell).collect()
}

impl Terminal {
    pub(super) fn new(choice: ColorChoice) -> Self {
        Self { choice }
    }

    fn has_color(&self, stream: &impl IsTerminal) -> bool {
        let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        self.choice == ColorChoice::Always
            || (self.choice == ColorChoice::Auto && !is_refused && stream.is_terminal())
    }

    pub(super) fn color(&self) -> bool {
        self.has_color(&io::stdout())
    }

    /// How many columns a table may take.
    pub(super) fn width(&self) -> usize {
        const FOR_A_LOG: usize = 120;
        let stated = std::env::var("COLUMNS")
            .ok()
            .and_then(|columns| columns.parse().ok());
        let measured =
            || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
        stated
            .or_else(measured)
            .filter(|&width| width > 0)
            .unwrap_or(FOR_A_LOG)
    }

    /// Prints what a runner must not take for a workflow command.
    pub(super) fn print(
        &self,
        write: impl FnOnce(&mut Output<'_>) -> io::Result<()>,
    ) -> Result<()> {
        if !is_github_actions() {
            return self.print_with_commands(write);
        }
        self.print_with_commands(|out| {
            let mut whole = Vec::new();
            write(&mut Output::with_capacity(0, &mut whole))?;
            out.write_all(github::defuse(&String::from_utf8_lossy(&whole)).as_bytes())
        })
    }

    /// A patch needs its exact bytes, and a terminal would obey some of them.
    pub(super) fn print_patch(&self, patch: &str) -> Result<()> {
        let shown = io::stdout().is_terminal().then(|| without_controls(patch));
        self.print(|out| out.write_all(shown.as_deref().unwrap_or(patch).as_bytes()))
    }

    /// Prints text as it is. A reader that has gone, such as `head`, is no fault.
    pub(super) fn print_with_commands(
        &self,
        write: impl FnOnce(&mut Output<'_>) -> io::Result<()>,
    ) -> Result<()> {
        let mut stdout = io::stdout().lock();
        let mut out = Output::with_capacity(1 << 16, &mut stdout);
        match write(&mut out).and_then(|()| out.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Fatal::new(format!("cannot write the output: {error}")))
            }
            _ => Ok(()),
        }
    }

    /// If standard error is closed, there is nowhere left to say so.
    pub(super) fn remark(&self, text: &str) {
        let defused = is_github_actions().then(|| github::defuse(text));
        let _ = io::stderr().write_all(defused.as_deref().unwrap_or(text).as_bytes());
    }

    pub(super) fn fault(&self, fault: &Fatal, sources: &Sources) {
        self.remark(&human::fatal(fault, sources, self.has_color(&io::stderr())));
    }
}
