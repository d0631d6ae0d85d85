//! Holds podlint against a real Kubernetes control plane, on seeded random input.
//!
//! With etcd, kube-apiserver, kube-scheduler, kube-controller-manager and kubectl on `PATH`:
//!
//! ```text
//! cargo test --test conformance -- --ignored --nocapture
//! ```
//!
//! Each test first records what the cluster does, then asks podlint about the recorded files.
//! The `settings` module lists the environment variables.

mod agreement;
mod cluster;
mod devices;
mod dice;
mod mutants;
mod object;
mod podlint;
mod pods;
mod recording;
mod sets;
mod settings;

use agreement::Agreement;
use recording::Recordings;
use settings::Settings;

#[test]
#[ignore = "needs the Kubernetes programs on PATH"]
fn single_pods_fit_where_the_scheduler_says() {
    let settings = Settings::from_env();
    let recordings = Recordings::obtain(&settings, "pods", pods::record);
    let agreement = Agreement::measure(&recordings);
    println!("{agreement}");
    agreement.assert_holds(12);
}

#[test]
#[ignore = "needs the Kubernetes programs on PATH"]
fn mutants_of_charts_fail_when_the_cluster_says() {
    let settings = Settings::from_env();
    let recordings = Recordings::obtain(&settings, "mutant", mutants::record);
    let agreement = Agreement::measure(&recordings);
    println!("{agreement}");
    agreement.assert_holds(25);
}

#[test]
#[ignore = "needs the Kubernetes programs on PATH"]
fn sets_of_workloads_fail_when_the_cluster_says() {
    let settings = Settings::from_env();
    let recordings = Recordings::obtain(&settings, "set", sets::record);
    let score = sets::Score::measure(&recordings);
    println!("{score}");
    assert!(
        score.has_no_false_error(),
        "podlint reports an error on a scenario that installs in full"
    );
    assert!(
        score.catches_enough(),
        "podlint is silent on too many scenarios that fail"
    );
}
