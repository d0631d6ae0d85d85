//! Times podlint beside ryl, kubeconform, helm and kustomize, and beside itself: `cargo bench [-- RENDERED_CHARTS]`.

#![allow(clippy::print_stdout, reason = "the figures are this program's output")]

mod corpus;
#[path = "../../tests/cli/lsp/editor.rs"]
#[allow(dead_code, clippy::unwrap_used, reason = "it is a part of the tests")]
mod editor;
mod growth;
mod measure;
mod rendering;
mod typing;

use std::io::Result;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use corpus::Charts;
use measure::{Call, find, side_by_side};

/// Every rule on. It is given with --config, which leaves each input as loose as it is without one.
const CONFIG: &str = "rules: {colocated-replicas: advice}\n";

fn podlint(nodes: &str, path: &str) -> Call {
    Call::new(
        env!("CARGO_BIN_EXE_podlint"),
        &["--config", "settings/podlint.yaml", "--nodes", nodes, path],
    )
}

fn piped(nodes: &str, path: &str, jobs: Option<&str>) -> Call {
    let mut call = Call {
        stdin: Some(path.into()),
        ..podlint(nodes, "-")
    };
    call.args.extend(jobs.map(|jobs| format!("--jobs={jobs}")));
    call
}

/// Names the folder for the inputs. A child's peak memory starts at its parent's, so a process of its own writes them.
const WRITE_TO: &str = "PODLINT_BENCH_INPUTS";

fn main() -> Result<()> {
    if let Some(scratch) = env::var_os(WRITE_TO) {
        let folder = env::args()
            .skip(1)
            .find(|argument| !argument.starts_with('-'));
        let charts = folder.map_or_else(
            || Ok(Charts::built_in()),
            |folder| Charts::read(Path::new(&folder)),
        )?;
        env::set_current_dir(scratch)?;
        return write_inputs(&charts);
    }
    let scratch = tempfile::tempdir()?;
    let written = Command::new(env::current_exe()?)
        .args(env::args().skip(1))
        .env(WRITE_TO, scratch.path())
        .status()?;
    assert!(written.success(), "the inputs could not be written");
    env::set_current_dir(&scratch)?;
    println!(
        "{} cores; medians; ratios are podlint's figure over the other's",
        std::thread::available_parallelism()?
    );
    beside_peers()?;
    beside_itself()?;
    growth::at_ten_times_the_input()?;
    rendering::beside_the_tools()?;
    typing::beside_a_full_run()
}

fn write_inputs(charts: &Charts) -> Result<()> {
    fs::create_dir("settings")?;
    fs::write("settings/podlint.yaml", CONFIG)?;
    for count in [10, 200, 2000, 5000] {
        fs::write(format!("nodes-{count}.json"), corpus::nodes(count))?;
    }
    fs::write("pod.yaml", corpus::stranded_pod(0))?;
    fs::write(
        "stranded.yaml",
        (0..10_000).map(corpus::stranded_pod).collect::<String>(),
    )?;
    fs::write("stream.yaml", charts.stream())?;
    charts.write_files(Path::new("charts"))?;
    charts.write_repo(10_000, Path::new("repo"))?;
    charts.write_repo(100_000, Path::new("large-repo"))
}

fn beside_peers() -> Result<()> {
    // With a folder of no schemas, kubeconform parses and validates nothing more, which is its best case.
    let peers: [(_, &[_]); 2] = [
        (
            "ryl",
            &["check", "--no-cache", "--enable", "key-duplicates"],
        ),
        (
            "kubeconform",
            &["-schema-location", "settings", "-ignore-missing-schemas"],
        ),
    ];
    let found: Vec<_> = peers
        .into_iter()
        .filter_map(|(name, args)| Some((name, find(name)?, args)))
        .collect();
    peers
        .iter()
        .filter(|(name, _)| found.iter().all(|(own, ..)| own != name))
        .for_each(|(name, _)| println!("{name} is not on PATH as a binary"));
    for (title, nodes, path, rounds) in [
        ("one Pod", "nodes-10.json", "pod.yaml", 101),
        ("the charts", "nodes-10.json", "charts", 11),
        ("10,000 files", "nodes-200.json", "repo", 11),
    ] {
        let others = found
            .iter()
            .map(|(_, program, args)| Call::new(program, &[args, &[path][..]].concat()));
        let costs = side_by_side(
            &[podlint(nodes, path)]
                .into_iter()
                .chain(others)
                .collect::<Vec<_>>(),
            rounds,
        )?;
        print!(
            "{title:13} podlint {:7.1} ms {:4.0} MB",
            costs[0].milliseconds, costs[0].megabytes
        );
        for ((name, ..), cost) in found.iter().zip(&costs[1..]) {
            print!(
                " | {name} {:7.1} ms {:4.0} MB, time {:.2}x",
                cost.milliseconds,
                cost.megabytes,
                costs[0].milliseconds / cost.milliseconds
            );
        }
        println!();
    }
    Ok(())
}

fn beside_itself() -> Result<()> {
    for (title, changed, plain) in [
        (
            "100,000 files on 2,000 nodes, over 10,000 on 200",
            podlint("nodes-2000.json", "large-repo"),
            podlint("nodes-200.json", "repo"),
        ),
        (
            "10,000 files on 5,000 nodes, over 200 nodes",
            podlint("nodes-5000.json", "repo"),
            podlint("nodes-200.json", "repo"),
        ),
        (
            "one stream on every core, over one core",
            piped("nodes-10.json", "stream.yaml", None),
            piped("nodes-10.json", "stream.yaml", Some("1")),
        ),
        (
            "10,000 findings in 10 MB, over the charts as a stream",
            piped("nodes-200.json", "stranded.yaml", None),
            piped("nodes-200.json", "stream.yaml", None),
        ),
    ] {
        let costs = side_by_side(&[changed, plain], 5)?;
        let time = costs[0].milliseconds / costs[1].milliseconds;
        let memory = costs[0].megabytes / costs[1].megabytes;
        println!(
            "{title}: {:.0} ms and {:.0} ms, time {time:.2}x, memory {memory:.2}x",
            costs[0].milliseconds, costs[1].milliseconds
        );
    }
    Ok(())
}
