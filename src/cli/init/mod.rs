//! `podlint init`: writes a first podlint.yaml.

mod survey;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use survey::Survey;

use super::terminal::Terminal;
use crate::config::NAMES;
use crate::fatal::{Fatal, Result};
use crate::report::visible;
use crate::source::{Sources, paths};
use crate::words;
use crate::yaml::quoted;

const DUMP: &str = "kubectl get nodes,storageclasses -o yaml > nodes.yaml";
/// Folders whose children each stand for a cluster.
const CLUSTER_FOLDERS: [&str; 4] = ["clusters", "environments", "envs", "overlays"];
const HEAD: &str = "# Settings for podlint. Paths start at this file's folder. `podlint rules` lists the rules.\n\n";
const TAIL: &str = r#"
# Files to leave out, as in .gitignore.
# exclude: ["vendor/**"]

# Other levels for rules: error, warning, advice or "off".
# rules: {fragile-placement: "off", rollout-deadlock: error}

# Findings to accept.
# ignore:
#   - {rule: unsatisfiable-selector, kind: DaemonSet, name: "gpu-*", reason: GPUs arrive in March}
"#;

pub(super) fn run(terminal: &Terminal, sources: &mut Sources) -> Result<()> {
    if let Some(name) = NAMES
        .iter()
        .find(|name| Path::new(name).symlink_metadata().is_ok())
    {
        return Err(
            Fatal::new(format!("{name} already exists, and was left as it is"))
                .help("Remove it to start afresh."),
        );
    }
    let survey = survey::survey(sources);
    File::create_new(NAMES[0])
        .and_then(|mut file| write!(file, "{HEAD}{}{TAIL}", nodes(&survey.inventories)))
        .map_err(|error| Fatal::new(format!("cannot write {}: {error}", NAMES[0])))?;
    terminal.print(|out| {
        advice(&survey)
            .iter()
            .try_for_each(|line| writeln!(out, "{}", visible(line)))
    })
}

/// The folder of the cluster that a file is in, such as `clusters/prod`.
fn cluster_folder(path: &Path) -> Option<&Path> {
    path.ancestors()
        .skip(1)
        .find(|folder| CLUSTER_FOLDERS.contains(&paths::file_name(paths::folder(folder))))
}

fn listed<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> String {
    match &files
        .into_iter()
        .map(|path| quoted(&paths::display(path)))
        .collect::<Vec<_>>()[..]
    {
        [only] => only.clone(),
        all => format!("[{}]", all.join(", ")),
    }
}

fn nodes(inventories: &[PathBuf]) -> String {
    if inventories.is_empty() {
        return format!(
            "# The cluster's nodes. Make the file, then uncomment the setting:\n#   {DUMP}\n# nodes: nodes.yaml\n"
        );
    }
    let mut clusters: BTreeMap<&str, Vec<&Path>> = BTreeMap::new();
    for folder in inventories.iter().filter_map(|path| cluster_folder(path)) {
        let folders = clusters.entry(paths::file_name(folder)).or_default();
        folders.extend((!folders.contains(&folder)).then_some(folder));
    }
    if clusters.len() < 2 {
        return format!(
            "# The cluster's nodes. With this set, all manifests below count as deployed together.\nnodes: {}\n",
            listed(inventories)
        );
    }
    let mut text =
        "# Each cluster's nodes, and the files that are deployed to it.\nclusters:\n".to_owned();
    for (name, folders) in clusters {
        let own = inventories
            .iter()
            .filter(|path| cluster_folder(path).is_none_or(|folder| folders.contains(&folder)));
        let patterns: Vec<_> = folders
            .iter()
            .map(|folder| quoted(&format!("{}/**", paths::display(folder))))
            .collect();
        text += &format!(
            "  {}:\n    nodes: {}\n    paths: [{}]\n",
            quoted(name),
            listed(own),
            patterns.join(", ")
        );
    }
    text
}

fn advice(survey: &Survey) -> Vec<String> {
    let names = |files: &[PathBuf]| words::list(files.iter().map(|path| paths::display(path)));
    let mut lines = vec![format!("Wrote {}.", NAMES[0])];
    if survey.inventories.is_empty() {
        lines.push("Found no node source. Make one, then uncomment `nodes:` there:".to_owned());
        lines.push(format!("  {DUMP}"));
    } else {
        lines.push(format!("Found nodes in {}.", names(&survey.inventories)));
        if survey.is_only_karpenter {
            lines.push(
                "Those are all Karpenter's. Add the nodes that Karpenter itself runs on."
                    .to_owned(),
            );
        }
    }
    if !survey.terraform.is_empty() {
        let files = names(&survey.terraform);
        lines.push(format!(
            "Found Terraform node pools in {files}. To add them, without the state's secrets:"
        ));
        lines.push("  terraform show -json | podlint nodes > pools.yaml".to_owned());
    }
    let rendered = [
        (survey.charts, "chart"),
        (survey.kustomizations, "kustomization"),
    ];
    let found = words::list(
        rendered
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|&(count, noun)| words::count(count, noun)),
    );
    lines.push(match found.is_empty() {
        true => "Next, run `podlint`.".to_owned(),
        false => format!("Found {found}. Next, run `podlint --render`."),
    });
    lines
}
