//! Tests of the program as a user runs it.

#![allow(
    clippy::unwrap_used,
    reason = "in a test, a panic is the failure report"
)]

mod account;
mod application_sets;
mod attach_limits;
mod bad_input;
mod baselines;
mod changed;
#[cfg(unix)]
mod checkout;
mod cluster_support;
mod clusters;
mod compatibility;
mod custom_resources;
mod destinations;
mod devices;
mod duplicate_keys;
mod explaining;
mod fixes;
mod formats;
mod generated;
mod github;
mod gitops_support;
mod helm_values;
mod hooks;
mod ignores;
mod input;
mod inventories;
mod kustomize;
mod layers;
mod lifetimes;
mod lsp;
mod messages;
mod mutations;
mod not_as_written;
mod operators;
mod outages;
mod plain_text;
mod proofs;
mod readme;
mod rule_pages;
mod safe_fixes;
mod since;
mod support;
mod unjudged;
mod validation;
mod versions;
mod volumes;
