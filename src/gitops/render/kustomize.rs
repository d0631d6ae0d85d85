//! `kustomize build`, or `kubectl kustomize`. Plugins stay off, as they are by default.

use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashSet;
use serde_json::{Map, Value, json};

use super::process::Tool;
use super::stage::{STAGE, Stage};
use super::{Failure, Rendered, Renderer, chart, helm, stage};
use crate::gitops::charts::ChartSource;
use crate::gitops::kustomize::{Found, Included, fields};
use crate::gitops::units::{Build, Input};
use crate::gitops::{Repo, gap, kustomize};
use crate::source::{Span, paths};
use crate::yaml::Text;

/// Copies kustomizations and what they name, with each path made to lead to the copy.
struct Stager<'a> {
    renderer: &'a Renderer,
    repo: &'a Repo,
    /// A kustomization may read files outside its folder. They are copied into it, so that
    /// kustomize itself can stay restricted.
    is_lenient: bool,
    stage: Stage,
    pending: Vec<PathBuf>,
    seen: FxHashSet<PathBuf>,
    runs_helm: bool,
}

impl Renderer {
    pub(crate) fn kustomize(&self, repo: &Repo, build: &Build, is_lenient: bool) -> Rendered {
        let seen = FxHashSet::from_iter([build.folder.clone()]);
        let mut stager = Stager {
            renderer: self,
            repo,
            is_lenient,
            stage: Stage::default(),
            pending: Vec::new(),
            seen,
            runs_helm: false,
        };
        stager.add(&build.folder, outermost(repo, build))?;
        while let Some(folder) = stager.pending.pop() {
            if let Some(kustomization) = repo.kustomization(&folder) {
                stager.add(&folder, kustomization.fields.clone())?;
            }
        }
        self.build(
            &stager.stage,
            &stager.staged(&build.folder),
            stager.runs_helm,
        )
    }

    /// Applies each of a release's post-renderers in turn.
    pub(crate) fn post_render(&self, mut text: String, steps: &[Map<String, Value>]) -> Rendered {
        for step in steps {
            let mut fields = json!({"resources": ["chart.yaml"]});
            fields::edit(&mut fields, step);
            if let Some(path) = fields::paths(&Value::Object(step.clone())).first() {
                return Err(Failure::Failed {
                    program: "kustomize",
                    output: format!("a post-renderer cannot read `{path}`"),
                });
            }
            let mut stage = Stage::default();
            stage.put("release/chart.yaml", text);
            stage.put("release/kustomization.yaml", fields.to_string());
            text = self.build(&stage, Path::new("release"), false)?;
        }
        Ok(text)
    }

    /// The program, and its word for building.
    pub(super) fn kustomize_tool(&self) -> Result<(Tool, &'static str), Failure> {
        match self.tool("kustomize") {
            Ok(tool) => Ok((tool, "build")),
            Err(missing) => self
                .tool("kubectl")
                .map(|tool| (tool, "kustomize"))
                .map_err(|_| missing),
        }
    }

    fn build(&self, stage: &Stage, folder: &Path, runs_helm: bool) -> Rendered {
        let (tool, verb) = self.kustomize_tool()?;
        let mut tools = vec![tool];
        let mut arguments = vec![
            verb.to_owned(),
            format!("{STAGE}/{}", paths::display(folder)),
        ];
        if runs_helm {
            tools.push(self.tool("helm")?);
            arguments.push("--enable-helm".to_owned());
        }
        self.run("kustomize", &tools, &arguments, stage)
            .map_err(|failure| match failure {
                Failure::Failed { program, output } => Failure::Failed {
                    program,
                    output: innermost(&output),
                },
                other => other,
            })
    }
}

/// The folder's kustomization, as Flux or Argo CD edits it.
fn outermost(repo: &Repo, build: &Build) -> Value {
    let entry = |path: &PathBuf| paths::display(&paths::relative(&build.folder, path));
    let mut fields = match repo.kustomization(&build.folder) {
        Some(own) if matches!(build.input, Input::Kustomization) => own.fields.clone(),
        _ => json!({"resources": Vec::from_iter(build.resources().iter().map(entry))}),
    };
    if !fields.is_object() {
        fields = json!({});
    }
    if let Some(sync) = &build.sync {
        let mut edits = sync.edits.clone();
        let has_already = |written: &&str| {
            fields["components"]
                .as_array()
                .is_some_and(|own| own.iter().any(|own| own == written))
        };
        let added = build
            .components
            .iter()
            .map(|component| component.written.as_str())
            .filter(|written| !has_already(written));
        edits.insert("components".to_owned(), added.collect());
        fields::edit(&mut fields, &edits);
    }
    fields
}

/// Kustomize wraps its message once for each layer on the way.
fn innermost(message: &str) -> String {
    message
        .rsplit_once("recursed accumulation of path ")
        .map_or(message.to_owned(), |(_, rest)| format!("in {rest}"))
}

impl Stager<'_> {
    /// Where a file or folder is on the stage. It is the same on any machine, and so is the cache's key.
    fn staged(&self, path: &Path) -> PathBuf {
        let known = [
            (&self.renderer.cache.sources, "fetched"),
            (&self.renderer.home, stage::CHECKOUT),
        ];
        let within = known
            .into_iter()
            .find_map(|(top, name)| Some(Path::new(name).join(path.strip_prefix(top).ok()?)));
        let names = path
            .components()
            .filter(|part| matches!(part, Component::Normal(_)));
        within.unwrap_or_else(|| Path::new("elsewhere").join(names.collect::<PathBuf>()))
    }

    fn add(&mut self, folder: &Path, mut fields: Value) -> Result<(), Failure> {
        if let Some(globals) = fields.get_mut("helmGlobals").and_then(Value::as_object_mut) {
            // Helm would take its plugins from there.
            globals.remove("configHome");
            globals.remove("chartHome");
        }
        fields::replace_paths(&mut fields, &mut |written| self.add_path(folder, written))?;
        self.add_charts(folder, &mut fields)?;
        self.stage.put(
            self.staged(folder).join("kustomization.yaml"),
            fields.to_string(),
        );
        Ok(())
    }

    /// Returns the path from the folder's copy to that of what is named.
    fn add_path(&mut self, folder: &Path, written: &str) -> Result<String, Failure> {
        let path = match (
            Included::new(&self.repo.fs, folder, Text::new(written, Span::default())).found,
            self.repo.bases.get(written),
        ) {
            (Found::At(path), _) => path,
            (Found::Remote, Some(path)) => path.clone(),
            (Found::Remote, None) => return Err(Failure::unavailable(gap::REMOTE_FILE)),
            (Found::Nothing(reason), _) if reason != gap::MISSING => {
                return Err(Failure::Unavailable(reason));
            }
            (Found::Nothing(_), _) => {
                let output = format!(
                    "`{written}` does not exist in {}",
                    self.repo.fs.display(folder)
                );
                return Err(Failure::Failed {
                    program: "kustomize",
                    output,
                });
            }
        };
        let home = self.staged(folder);
        let mut staged = self.staged(&path);
        if self.repo.fs.is_folder(&path) {
            if self.seen.insert(path.clone()) {
                self.pending.push(path);
            }
            return Ok(paths::display(&paths::relative(&home, &staged)));
        }
        let is_download = self.repo.bases.contains_key(written);
        if (!path.starts_with(folder) && (self.is_lenient || is_download))
            || kustomize::NAMES.contains(&paths::file_name(&path))
        {
            staged = home.join(".outside").join(staged);
        }
        let bytes = self.repo.fs.read_bytes(&path)?;
        self.add_files_of_settings(folder, &bytes);
        self.stage.put(&staged, bytes);
        Ok(paths::display(&paths::relative(&home, &staged)))
    }

    /// The settings of a built-in transformer or generator name files too, from the kustomization's folder.
    fn add_files_of_settings(&mut self, folder: &Path, bytes: &[u8]) {
        if memchr::memmem::find(bytes, b"builtin").is_none() {
            return;
        }
        let text = String::from_utf8_lossy(bytes);
        let words = text.split(|next: char| next.is_whitespace() || "\"',=[]{}".contains(next));
        for path in words
            .filter(|word| word.contains('.'))
            .map(|word| paths::join(folder, word))
        {
            if path.starts_with(folder)
                && !kustomize::NAMES.contains(&paths::file_name(&path))
                && let Ok(bytes) = self.repo.fs.read_bytes(&path)
            {
                self.stage.put(self.staged(&path), bytes);
            }
        }
    }

    /// Each of `helmCharts` gets its chart where kustomize looks first, so that it downloads nothing.
    fn add_charts(&mut self, folder: &Path, fields: &mut Value) -> Result<(), Failure> {
        for list in ["transformers", "generators"] {
            self.add_files_of_settings(
                folder,
                fields[list].to_string().replace("\\n", " ").as_bytes(),
            );
        }
        if fields.get("helmChartInflationGenerator").is_some() {
            return Err(Failure::unavailable(gap::REMOTE_FILE));
        }
        let releases = self
            .repo
            .kustomization(folder)
            .map_or(&[][..], |kustomization| &kustomization.releases);
        let entries = fields
            .get_mut("helmCharts")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten();
        for (place, (release, entry)) in releases.iter().zip(entries).enumerate() {
            let (
                ChartSource::Kustomize {
                    folder: local,
                    remote,
                },
                Some(entry),
            ) = (&release.chart, entry.as_object_mut())
            else {
                continue;
            };
            helm::check_names(release)?;
            let chart = if self.repo.fs.is_folder(local) || remote.url.is_empty() {
                self.renderer.chart(&self.repo.fs, local)?
            } else {
                self.renderer.fetched_chart(remote)?
            };
            let mut files = chart.files.clone();
            // Helm would download a schema that another refers to.
            files.remove_named(chart::SCHEMA);
            let name = format!("chart-{place}");
            self.stage
                .put_all(&self.staged(folder).join("charts").join(&name), &files);
            entry.retain(|field, _| !["repo", "version", "nameTemplate"].contains(&field.as_str()));
            entry.insert("name".to_owned(), name.into());
            entry.entry("releaseName").or_insert("release-name".into());
            entry.insert("skipTests".to_owned(), true.into());
            self.runs_helm = true;
        }
        Ok(())
    }
}
