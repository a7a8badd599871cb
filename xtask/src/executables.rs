//! The programs that a cargo command builds.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::files;
use crate::process::output;

pub(crate) struct Executables(Vec<Value>);

impl Executables {
    /// Runs the build, whose progress and errors the user sees as usual.
    pub(crate) fn build(cargo: &mut Command) -> Result<Self> {
        let messages = output(cargo.arg("--message-format=json-render-diagnostics"))?;
        let lines = messages.split(|&byte| byte == b'\n');
        Ok(Self(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()))
    }

    /// The program of a target, whose `kind` is `bin`, `test` or `bench`.
    pub(crate) fn path(&self, kind: &str, name: &str) -> Result<PathBuf> {
        Ok(self.in_each_package(kind, name)?.swap_remove(0).1)
    }

    /// The programs of the targets of that name, each with the name of its package's folder.
    pub(crate) fn in_each_package(&self, kind: &str, name: &str) -> Result<Vec<(String, PathBuf)>> {
        let programs: Vec<_> = (self.0.iter())
            .filter(|built| built["target"]["kind"][0] == kind && built["target"]["name"] == name)
            .filter_map(|built| {
                let folder = Path::new(built["manifest_path"].as_str()?).parent()?;
                Some((files::name(folder), built["executable"].as_str()?.into()))
            })
            .collect();
        ensure!(!programs.is_empty(), "cargo built no {kind} named `{name}`");
        Ok(programs)
    }
}
