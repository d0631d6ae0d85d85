//! Hooks and sync waves that run before what they need is made.

use crate::cluster_support::*;
use crate::support::NODES;

fn with(job_annotations: &str, account_annotations: &str) -> Vec<String> {
    let migrate = job("migrate", "serviceAccountName: app").replace(
        "  name: migrate\n",
        &format!("  name: migrate\n  annotations: {{{job_annotations}}}\n"),
    );
    let account = object(
        "v1",
        "ServiceAccount",
        &format!("app, annotations: {{{account_annotations}}}"),
        "",
    );
    judge(NODES, &[&(account + &migrate)], &[])
}

#[test]
fn an_account_must_come_no_later_than_its_job() {
    let early = "helm.sh/hook: pre-install";
    let weighted = |weight| format!("{early}, helm.sh/hook-weight: '{weight}'");
    let wave = |number| format!("argocd.argoproj.io/sync-wave: '{number}'");
    for (job, account) in [
        (early, ""),
        (early, &weighted(1)),
        ("argocd.argoproj.io/hook: PreSync", ""),
        (&wave(-1), ""),
        ("", &wave(1)),
    ] {
        assert_eq!(
            with(job, account),
            ["warning early-hook migrate"],
            "{job} / {account}"
        );
    }
    for (job, account) in [
        ("", ""),
        (early, &*weighted(-1)),
        ("helm.sh/hook: post-install", ""),
        ("helm.sh/hook: pre-upgrade", ""),
        (&wave(1), &wave(1)),
    ] {
        assert_eq!(with(job, account), NONE, "{job} / {account}");
    }
}
