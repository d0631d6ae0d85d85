//! Times programs in turn, so that a busy moment of the machine falls on all of them alike.

use std::fs::File;
use std::io::{Read, Result};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

#[derive(Clone)]
pub struct Call {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub stdin: Option<PathBuf>,
}

/// Medians.
#[derive(Clone, Copy)]
pub struct Cost {
    pub milliseconds: f64,
    pub megabytes: f64,
}

impl Call {
    pub fn new(program: impl Into<PathBuf>, args: &[&str]) -> Self {
        Self {
            program: program.into(),
            args: args.iter().map(ToString::to_string).collect(),
            stdin: None,
        }
    }

    pub fn run(&self) -> Result<Cost> {
        let stdin = self
            .stdin
            .as_ref()
            .map_or(Ok(Stdio::null()), |path| File::open(path).map(Stdio::from))?;
        let start = Instant::now();
        let child = Command::new(&self.program)
            .args(&self.args)
            .stdin(stdin)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let ended = child.wait4()?;
        let milliseconds = start.elapsed().as_secs_f64() * 1000.0;
        // A program that could not run would look fast.
        assert!(
            matches!(ended.status.code(), Some(0 | 1)),
            "{} {:?}: {}",
            self.program.display(),
            self.args,
            ended.status
        );
        Ok(Cost {
            milliseconds,
            megabytes: ended.rusage.maxrss as f64 / 1e6,
        })
    }
}

/// The first round only warms the caches.
pub fn side_by_side(calls: &[Call], rounds: usize) -> Result<Vec<Cost>> {
    let mut costs = vec![Vec::new(); calls.len()];
    for _ in 0..=rounds {
        for (call, costs) in calls.iter().zip(&mut costs) {
            costs.push(call.run()?);
        }
    }
    let median = |costs: &[Cost], part: fn(&Cost) -> f64| median(costs[1..].iter().map(part));
    Ok(costs
        .iter()
        .map(|costs| Cost {
            milliseconds: median(costs, |cost| cost.milliseconds),
            megabytes: median(costs, |cost| cost.megabytes),
        })
        .collect())
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn milliseconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64() * 1000.0)
}

/// The program on PATH. A script there is a launcher, whose own start would be timed with the peer.
pub fn find(name: &str) -> Option<PathBuf> {
    let is_binary = |path: &PathBuf| {
        let mut start = [0; 2];
        File::open(path)
            .and_then(|mut file| file.read_exact(&mut start))
            .is_ok()
            && start != *b"#!"
    };
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(is_binary)
}
