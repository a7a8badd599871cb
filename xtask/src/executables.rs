//! The programs that a cargo command builds.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::output;

pub(crate) struct Executables(Vec<Value>);

impl Executables {
    /// Runs the build, whose progress and complaints the user sees as usual.
    pub(crate) fn build(cargo: &mut Command) -> Result<Self> {
        let messages = output(cargo.arg("--message-format=json-render-diagnostics"))?;
        let lines = messages.split(|&byte| byte == b'\n');
        Ok(Self(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()))
    }

    /// The program of a target, whose `kind` is `bin`, `test` or `bench`.
    pub(crate) fn path(&self, kind: &str, name: &str) -> Result<PathBuf> {
        (self.0.iter())
            .filter(|built| built["target"]["kind"][0] == kind && built["target"]["name"] == name)
            .find_map(|built| built["executable"].as_str().map(PathBuf::from))
            .with_context(|| format!("cargo built no {kind} named `{name}`"))
    }
}
