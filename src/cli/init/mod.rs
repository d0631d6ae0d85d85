//! `podlint init`: writes a first podlint.yaml.

mod clusters;
mod shorten;
mod survey;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use clusters::Cluster;
use survey::Survey;

use super::terminal::Terminal;
use crate::config::NAMES;
use crate::fatal::{Fatal, Result};
use crate::inventory::formats::Format;
use crate::report::visible;
use crate::source::{Sources, paths};
use crate::words;
use crate::yaml::quoted;

const DUMP: &str = "kubectl get nodes,storageclasses -o yaml > nodes.yaml";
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
    let mut survey = survey::survey(sources);
    let all = survey.found.clone();
    let samples = clusters::set_aside(&mut survey.found);
    let mut clusters = clusters::sort(std::mem::take(&mut survey.found));
    clusters.retain(
        |cluster| match super::nodes::load(&paths_of(cluster), false, sources) {
            Ok(_) => true,
            Err(fault) => {
                survey
                    .unusable
                    .push((cluster.nodes[0].path.clone(), fault.message));
                false
            }
        },
    );
    clusters::give_folders(&mut clusters, &survey.folders);
    let is_for_all = matches!(&clusters[..], [only] if !has_siblings(only, &survey));
    for cluster in &mut clusters {
        shorten::shorten(cluster, &all, &survey);
    }
    let rendering = Rendering::of(&survey);
    let nodes = match &clusters[..] {
        [] => format!(
            "# The cluster's nodes. Make the file, then uncomment the setting:\n#   {DUMP}\n# nodes: nodes.yaml\n"
        ),
        [only] if is_for_all => format!(
            "# The cluster's nodes. With this set, all manifests below count as deployed together.\nnodes:{}\n",
            listed(only, "  ")
        ),
        all => entries(all),
    };
    File::create_new(NAMES[0])
        .and_then(|mut file| write!(file, "{HEAD}{nodes}{}{TAIL}", rendering.setting()))
        .map_err(|error| Fatal::new(format!("cannot write {}: {error}", NAMES[0])))?;

    let mut lines = vec![format!("Wrote {}.", NAMES[0])];
    lines.extend(on_clusters(&clusters, is_for_all));
    if !samples.is_empty() {
        let files = names(samples.iter().map(|sample| &sample.path));
        lines.push(format!(
            "Left out {files}, as samples or clusters for tests."
        ));
    }
    lines.extend(on_the_rest(&survey));
    lines.push(rendering.advice());
    terminal.print(|out| {
        lines
            .iter()
            .try_for_each(|line| writeln!(out, "{}", visible(line)))
    })
}

fn paths_of(cluster: &Cluster) -> Vec<PathBuf> {
    cluster
        .nodes
        .iter()
        .map(|found| Path::new(".").join(&found.path))
        .collect()
}

/// Its nodes must not be held against the manifests of `clusters/other`.
fn has_siblings(cluster: &Cluster, survey: &Survey) -> bool {
    let mut own = cluster.nodes.iter().filter_map(clusters::cluster_folder);
    own.any(|own| {
        let mut siblings = survey
            .folders
            .iter()
            .filter(|other| *other != own && other.parent() == own.parent());
        siblings.any(|other| !["base", "common", "shared"].contains(&paths::file_name(other)))
    })
}

/// What follows `nodes:`.
fn listed(cluster: &Cluster, indent: &str) -> String {
    let files: Vec<_> = cluster
        .nodes
        .iter()
        .map(|found| quoted(&paths::display(&found.path)))
        .collect();
    match &files[..] {
        [only] => format!(" {only}"),
        few if few.len() <= shorten::FEW => format!(" [{}]", few.join(", ")),
        many => many
            .iter()
            .map(|file| format!("\n{indent}- {file}"))
            .collect(),
    }
}

fn entries(clusters: &[Cluster]) -> String {
    let mut text =
        "# Each cluster's nodes, and the files that are deployed to it.\nclusters:\n".to_owned();
    for cluster in clusters {
        text += &format!(
            "  {}:\n    nodes:{}\n",
            quoted(&cluster.name),
            listed(cluster, "      ")
        );
        let pattern = |folder: &PathBuf| quoted(&format!("{}/**", paths::display(folder)));
        let patterns: Vec<_> = cluster.folders.iter().map(pattern).collect();
        if patterns.is_empty() {
            text += "    # paths: [\"apps/**\"]\n";
        } else {
            text += &format!("    paths: [{}]\n", patterns.join(", "));
        }
    }
    text
}

fn names<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> String {
    words::list(files.into_iter().map(|path| paths::display(path)))
}

fn on_clusters(clusters: &[Cluster], is_for_all: bool) -> Vec<String> {
    if clusters.is_empty() {
        return vec![
            "Found no node source. Make one, then uncomment `nodes:` there:".to_owned(),
            format!("  {DUMP}"),
        ];
    }
    let mut lines = Vec::new();
    for cluster in clusters {
        let files = names(cluster.nodes.iter().map(|found| &found.path));
        if is_for_all {
            lines.push(format!("Found nodes in {files}."));
        } else {
            lines.push(format!("Found the cluster {} in {files}.", cluster.name));
        }
        if cluster
            .nodes
            .iter()
            .all(|found| found.format == Format::OnDemand)
        {
            lines.push("  Those are all made on demand. Add the cluster's other nodes, such as those that Karpenter runs on.".to_owned());
        }
        if cluster
            .nodes
            .iter()
            .all(|found| found.format.is_talos() || found.format == Format::Kind)
        {
            lines.push("  That states no sizes, so requests go unjudged. To have them judged, add this file:".to_owned());
            lines.push(format!("    {DUMP}"));
        }
        if !is_for_all && cluster.folders.is_empty() {
            lines.push("  No folder is named for it. Fill in its `paths`.".to_owned());
        }
    }
    if !is_for_all {
        lines.push("What no cluster's `paths` claim or reach is checked without nodes, unless you run `podlint --cluster NAME PATH`.".to_owned());
    }
    lines
}

fn on_the_rest(survey: &Survey) -> Vec<String> {
    const MOST_SHOWN: usize = 10;
    let reason = |(path, message): &(PathBuf, String)| {
        format!("Cannot use {}: {message}.", paths::display(path))
    };
    let mut lines: Vec<_> = survey
        .unusable
        .iter()
        .take(MOST_SHOWN)
        .map(reason)
        .collect();
    if survey.unusable.len() > MOST_SHOWN {
        lines.push(format!(
            "Cannot use {} either.",
            words::count(survey.unusable.len() - MOST_SHOWN, "other file")
        ));
    }
    if !survey.terraform.is_empty() {
        let files = names(&survey.terraform);
        lines.push(format!(
            "Found Terraform node pools in {files}. To add them, without the state's secrets:"
        ));
        lines.push("  terraform show -json | podlint nodes > pools.yaml".to_owned());
    }
    lines
}

struct Rendering {
    /// Such as "2 charts and 1 kustomization". Empty, if there is nothing to render.
    found: String,
    /// The programs that it needs, and that are not on PATH.
    missing: Vec<&'static str>,
}

impl Rendering {
    fn of(survey: &Survey) -> Self {
        let counts = [
            (survey.charts, "chart"),
            (survey.releases, "release"),
            (survey.kustomizations, "kustomization"),
        ];
        let present = counts.iter().filter(|(count, _)| *count > 0);
        let has = |program| which::which(program).is_ok();
        let mut missing = Vec::new();
        if survey.charts + survey.releases > 0 && !has("helm") {
            missing.push("helm");
        }
        if survey.kustomizations > 0 && !has("kustomize") && !has("kubectl") {
            missing.push("kustomize");
        }
        Self {
            found: words::list(present.map(|&(count, noun)| words::count(count, noun))),
            missing,
        }
    }

    fn setting(&self) -> String {
        if self.found.is_empty() {
            return String::new();
        }
        let mark = if self.missing.is_empty() { "" } else { "# " };
        format!(
            "\n# Run helm and kustomize, and lint what they print. Only --fetch-charts uses the network.\n{mark}render: true\n"
        )
    }

    fn advice(&self) -> String {
        let found = &self.found;
        if found.is_empty() {
            "Next, run `podlint`.".to_owned()
        } else if self.missing.is_empty() {
            format!(
                "Found {found}, and set `render: true`. Next, run `podlint`, with --fetch-charts to download remote charts."
            )
        } else {
            format!(
                "Found {found}. Install {}, and uncomment `render: true`. Next, run `podlint`.",
                words::list(&self.missing)
            )
        }
    }
}
