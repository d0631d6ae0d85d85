//! Times `--render` on a Flux repository, beside the helm and kustomize calls that it needs.

use std::io::Result;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use rayon::prelude::*;

use crate::measure::{Call, find, median, milliseconds};

const RELEASES: usize = 100;
const ROUNDS: usize = 3;
const EDITED: &str = "flux/apps/0/release.yaml";

pub fn beside_the_tools() -> Result<()> {
    let (Some(helm), Some(kustomize)) = (find("helm"), find("kustomize")) else {
        println!("helm or kustomize is not on PATH as a binary");
        return Ok(());
    };
    write_repo()?;
    let calls = calls(&helm, &kustomize);
    let [mut alone, mut cold, mut warm, mut edited] = [const { Vec::new() }; 4];
    for round in 0..ROUNDS {
        let cache = format!("cache-{round}");
        alone.push(milliseconds(|| {
            calls.par_iter().try_for_each(|call| call.run().map(drop))
        })?);
        cold.push(milliseconds(|| render("flux", &cache, None))?);
        warm.push(milliseconds(|| render("flux", &cache, None))?);
        fs::write(EDITED, release(0, round + 2))?;
        edited.push(milliseconds(|| render(EDITED, &cache, None))?);
    }
    let [alone, cold, warm, edited] = [alone, cold, warm, edited].map(median);
    for (title, time, other) in [
        ("cold, over the tools alone", cold, alone),
        ("warm, over cold", warm, cold),
        ("one edited file, over cold", edited, cold),
    ] {
        println!(
            "{RELEASES} releases, {title}: {time:.0} ms and {other:.0} ms, time {:.3}x",
            time / other
        );
    }
    #[cfg(unix)]
    count_starts(&helm, &kustomize)?;
    Ok(())
}

/// Scripts that stand for the tools would slow the runs above, so these are further ones.
#[cfg(unix)]
fn count_starts(helm: &Path, kustomize: &Path) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;

    let folder = env::current_dir()?.join("counting");
    let log = folder.join("starts");
    fs::create_dir(&folder)?;
    for (name, program) in [("helm", helm), ("kustomize", kustomize)] {
        let script = format!(
            "#!/bin/sh\necho >>'{}'\nexec '{}' \"$@\"\n",
            log.display(),
            program.display()
        );
        fs::write(folder.join(name), script)?;
        fs::set_permissions(folder.join(name), fs::Permissions::from_mode(0o755))?;
    }
    let starts = |path| -> Result<u64> {
        fs::write(&log, "")?;
        render(path, "cache-counted", Some(folder.clone()))?;
        Ok(log.metadata()?.len())
    };
    let cold = starts("flux")?;
    let warm = starts("flux")?;
    fs::write(EDITED, release(0, 1))?;
    let edited = starts(EDITED)?;
    println!("starts of helm and kustomize: {cold} cold, {warm} warm, {edited} for the edit");
    Ok(())
}

fn render(path: &str, cache: &str, tools: Option<PathBuf>) -> Result<()> {
    let status = Command::new(env!("CARGO_BIN_EXE_podlint"))
        .args(["--render", "--fail-on-unchecked", path])
        .env("PODLINT_CACHE_DIR", cache)
        .envs(tools.map(|folder| ("PATH", folder)))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()?;
    assert!(status.success(), "podlint --render {path}: {status}");
    Ok(())
}

fn calls(helm: &Path, kustomize: &Path) -> Vec<Call> {
    let mut calls = vec![Call::new(kustomize, &["build", "flux/cluster"])];
    for app in 0..RELEASES {
        let name = format!("app-{app}");
        calls.push(Call::new(
            kustomize,
            &["build", &format!("flux/apps/{app}")],
        ));
        let args = ["template", &name, "flux/chart", "--set", "replicas=1"];
        calls.push(Call::new(helm, &args));
    }
    calls
}

fn release(app: usize, replicas: usize) -> String {
    format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: app-{app}}}\nspec:\n  \
         chart: {{spec: {{chart: ./chart, sourceRef: {{kind: GitRepository, name: flux-system, namespace: flux-system}}}}}}\n  \
         values: {{replicas: {replicas}}}\n"
    )
}

fn sync(name: &str, path: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec: {{path: {path}, sourceRef: {{kind: GitRepository, name: flux-system}}}}\n"
    )
}

/// Each release has a Flux Kustomization and a folder of its own.
fn write_repo() -> Result<()> {
    let write = |name: &str, text: &str| {
        let path = Path::new("flux").join(name);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, text)
    };
    write("podlint.yaml", "nodes: ../nodes-200.json\n")?;
    write(
        "chart/Chart.yaml",
        "{apiVersion: v2, name: shop, version: 1.0.0}",
    )?;
    let template = include_str!("chart.yaml").replace("shop", "{{ .Release.Name }}");
    let counted = "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: replicas-{{ .Values.replicas }} }}\n";
    write("chart/templates/shop.yaml", &(template + counted))?;
    let mut syncs = sync("flux-system", "./cluster");
    for app in 0..RELEASES {
        syncs += &sync(&format!("app-{app}"), &format!("./apps/{app}"));
        let kustomization = format!("namespace: app-{app}\nresources: [release.yaml]\n");
        write(&format!("apps/{app}/kustomization.yaml"), &kustomization)?;
        write(&format!("apps/{app}/release.yaml"), &release(app, 1))?;
    }
    write("cluster/kustomization.yaml", "resources: [syncs.yaml]\n")?;
    write("cluster/syncs.yaml", &syncs)
}
