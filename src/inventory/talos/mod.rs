//! Talos machine configs, patches for them, and talhelper's talconfig.yaml.
//!
//! They hold the cluster's keys. So all of a text is blanked but the settings that a pool is made of, and no fault here
//! points into the text or repeats a word of it.

mod changes;
mod files;
mod machine;
mod talhelper;
mod template;

use changes::Changes;
use files::File;
use machine::Machine;
use template::{has_statements, is_statement};

use super::Inventory;
use super::formats::{Format, Recognised};
use super::pool::{Count, Pool};
use crate::fatal::{Fatal, Result};
use crate::source::{FileId, Source, Sources, Span, filled_lines, split};
use crate::yaml::{Text, Tree};

#[derive(Debug, Default)]
pub(super) struct Talos {
    /// Those of a talconfig, each with the name and count that it has if its hostname is not known.
    listed: Vec<(Machine, Text, Count)>,
    files: Vec<File>,
}

/// Also true of one that is broken, which must not be shown either.
pub(crate) fn is_talos(text: &str) -> bool {
    let has = |word: &str| text.contains(word);
    if text
        .trim_start()
        .strip_prefix(['{', '['])
        .is_some_and(|rest| !rest.starts_with(['{', '%', '#']))
    {
        return has("\"talosVersion\"") || (has("\"v1alpha1\"") && has("\"machine\""));
    }
    if is_json_patch(text) {
        return true;
    }
    let is_content =
        |line: &&str| !line.trim_start().starts_with(['#', '-', '{']) && !line.trim().is_empty();
    let margin = filled_lines(text)
        .find(is_content)
        .map_or(0, |line| line.len() - line.trim_start().len());
    let mut has_cluster_name = false;
    let mut has_nodes = false;
    for line in filled_lines(text).filter_map(|line| line.get(margin..)) {
        let Some((key, value)) = line.split_once(':') else {
            continue;
        };
        let value = bare(value);
        match (key.trim_end().trim_matches(['"', '\'']), value) {
            ("machine" | "talosVersion", _) => return true,
            ("apiVersion", "v1alpha1") => return has("Config"),
            ("version", "v1alpha1") if has("machine") => return true,
            // A Kubernetes object, such as one with a machine config in it.
            ("apiVersion", _) => return false,
            ("clusterName", _) => has_cluster_name = true,
            ("nodes", _) => has_nodes = true,
            ("cluster", _) if has("allowSchedulingOn") || has("admissionControl") => return true,
            _ => {}
        }
    }
    has_cluster_name && has_nodes && has("ipAddress")
}

fn is_json_patch(text: &str) -> bool {
    let is_operation = |line: &str| {
        let value = line
            .strip_prefix("  path:")
            .or(line.strip_prefix("- path:"))
            .unwrap_or_default();
        let value = value.trim_start_matches([' ', '"', '\'']);
        value.starts_with("/machine/") || value.starts_with("/cluster/")
    };
    let first = filled_lines(text).find(|line| !line.starts_with('#') && !line.starts_with("---"));
    first.is_some_and(|line| line.starts_with("- ")) && filled_lines(text).any(is_operation)
}

/// True also of a config that is too broken to be told, and of one inside a Kubernetes object.
pub(super) fn may_hold_keys(text: &str) -> bool {
    let mut names =
        filled_lines(text).filter_map(|line| Some(line.trim_start().split_once(':')?.0));
    // Every taint and requirement has a `key`.
    names.any(|name| name != "key" && is_secret(name))
}

/// Whether Talos keeps a secret under this name.
fn is_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "key"
        || (!name.contains('/')
            && ["token", "secret", "crt"]
                .iter()
                .any(|end| name.ends_with(end)))
}

/// The rest of a line after its key, without a comment or quotes.
fn bare(value: &str) -> &str {
    let before_comment = value.split('#').next().unwrap_or_default();
    before_comment.trim().trim_matches(['"', '\''])
}

pub(super) fn recognise(source: &Source) -> Recognised {
    let mut found = Recognised::plain(Format::TalosPatch);
    // Without parsing, since most of these files are templates.
    for line in filled_lines(source.text()) {
        let (key, value) = line.split_once(':').unwrap_or_default();
        let value = bare(value);
        match key {
            "nodes" => found.format = Format::Talconfig,
            "version" if value == "v1alpha1" => {
                found.format = found.format.min(Format::TalosConfig)
            }
            "clusterName" | "  clusterName" | "    clusterName" => found.name_cluster(Some(value)),
            _ => {}
        }
    }
    found.is_template = found.format == Format::Talconfig
        && has_statements(source.text())
        && parse(source).is_err();
    found
}

fn parse(source: &Source) -> Result<Vec<Tree<'_>>> {
    let tree = |document: split::Document| {
        Tree::parse(source, document.span).map_err(|error| {
            let line = source.line_number(error.span.start);
            // What follows a quote may be a word of the file.
            let cause = match error
                .message
                .split(['`', '\'', '"'])
                .next()
                .map(str::trim_end)
            {
                None | Some("") => "it has a sign that cannot stand there",
                Some(cause) => cause,
            };
            Fatal::new(format!(
                "{} is not valid YAML at line {line}: {cause}",
                source.name
            ))
            .help("It looks like a Talos config, which holds keys, so its lines are not shown.")
        })
    };
    split::documents(source).into_iter().map(tree).collect()
}

impl Inventory {
    pub(super) fn read_talos(&mut self, file: FileId, sources: &mut Sources) -> Result<()> {
        let source = &sources[file];
        let format = recognise(source).format;
        let is_template = source.text().contains("{{") || source.text().contains("{%");
        let mut conditional = Vec::new();
        // In a talconfig they belong to its inline patches.
        if has_statements(source.text()) && format != Format::Talconfig {
            conditional = template::blocks(source);
            let plain = filled_lines(source.text()).filter(|line| !is_statement(line));
            let kept: Vec<_> = plain.map(|line| source.span_of(line)).collect();
            sources.redact(file, &kept);
        }
        let source = &sources[file];
        if is_template && format != Format::Talconfig && parse(source).is_err() {
            let changes = template::doubts(source.text());
            let is_whole = format == Format::TalosConfig;
            self.talos.files.push(File::new(
                &source.name,
                source.span(0..0),
                is_whole,
                changes,
            ));
            self.remark(
                &source.name,
                "it is a template that is no YAML yet, so what it sets is unknown",
            );
            sources.redact(file, &[]);
            return Ok(());
        }
        let mut changes = Changes::default();
        let entries = self.talos.read(&sources[file], &conditional, &mut changes);
        sources.redact(file, &changes.shown);
        let mut patches = talhelper::PatchFiles::beside(&sources[file], &sources.fs);
        for entry in entries? {
            self.talos.listed.push(entry.finish(&mut patches, sources)?);
        }
        for path in patches.missing {
            let reason = format!(
                "its patch {path} cannot be read in this checkout, so its nodes may have any label or taint"
            );
            self.remark(&sources[file].name, reason);
        }
        Ok(())
    }

    pub(super) fn add_talos_machines(&mut self) -> Result<()> {
        let talos = std::mem::take(&mut self.talos);
        let is_listed = !talos.listed.is_empty();
        if is_listed {
            for file in &talos.files {
                self.remark(
                    &file.name,
                    "beside a talconfig, only the patches that it names count",
                );
            }
        }
        let machines = if is_listed {
            talos.listed
        } else {
            files::machines(&talos.files)
        };
        if let Some(patch) = talos.files.first()
            && machines.is_empty()
            && self.pools.is_empty()
        {
            return Err(Fatal::new(format!(
                "{} is a patch for a Talos config, and names no machine",
                patch.name
            ))
            .help("Give the machine configs too, or talhelper's talconfig.yaml."));
        }
        let mut pools: Vec<Pool> = Vec::new();
        for (machine, name, count) in &machines {
            if machine.control_plane().is_some() && self.platform.security_default.is_none() {
                self.platform.security_default = machine.security_default();
            }
            pools.push(machine.pool(name, *count));
        }
        let has_dump = self.pools.iter().any(|pool| pool.is_node);
        // A dump has the machines that a config with no hostname stands for.
        pools.retain(|pool| pool.is_node || !has_dump);
        // No cluster runs without nodes for ordinary pods, so the workers' configs are elsewhere.
        self.open |= !is_listed
            && !pools.is_empty()
            && self.pools.iter().chain(&pools).all(Pool::is_reserved);
        self.hosts.append(&mut pools);
        Ok(())
    }
}

impl Talos {
    /// Returns the entries of a talconfig.
    fn read(
        &mut self,
        source: &Source,
        conditional: &[Span],
        changes: &mut Changes,
    ) -> Result<Vec<talhelper::Entry>> {
        let trees = parse(source)?;
        if let Some(tree) = trees
            .iter()
            .find(|tree| talhelper::is_talconfig(tree.root()))
        {
            return talhelper::entries(tree.root(), changes);
        }
        let mut span = Span::new(source.id, 0..0);
        let mut is_whole = false;
        for tree in &trees {
            let root = tree.root();
            changes.read(root)?;
            if root.get("version").is("v1alpha1") && root.get("machine").exists() {
                is_whole = true;
                span = changes.show(root.get("version"));
            }
        }
        let list = template::weaken(std::mem::take(&mut changes.list), conditional);
        self.files
            .push(File::new(&source.name, span, is_whole, list));
        Ok(Vec::new())
    }
}
