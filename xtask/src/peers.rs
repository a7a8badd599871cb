//! The comparisons with the Python tools.

use std::ffi::OsString;

use anyhow::Result;

use crate::process::{exec, run};
use crate::python;
use crate::workspace::Workspace;

/// Runs a `script` of `benches/FOLDER` on the release builds.
pub(crate) fn compare(
    workspace: &Workspace,
    folder: &str,
    script: &str,
    arguments: &[OsString],
) -> Result<()> {
    workspace.set_up(None)?;
    let python = python::interpreter(workspace, folder)?;
    let packages = ["--package", "gradkiln-cli", "--package", "gradkiln-benches"];
    run(workspace.cargo().args(["build", "--release", "--bins"]).args(packages))?;
    let mut compare = workspace.command(python);
    compare.arg(workspace.path(&format!("benches/{folder}/{script}")));
    exec(compare.arg("--bin-dir").arg(workspace.target("release")).args(arguments))
}

/// The flags with which the script never runs gradkiln, and so needs neither libtorch nor a build.
const WITHOUT_GRADKILN: [&str; 3] = ["--skip-ours", "--help", "-h"];

pub(crate) fn compare_on_tables(workspace: &Workspace, arguments: &[OsString]) -> Result<()> {
    let mut benchmark = workspace.command(python::interpreter(workspace, "tables")?);
    benchmark.arg(workspace.path("benches/tables/benchmark.py"));
    if !WITHOUT_GRADKILN.iter().any(|flag| arguments.contains(&flag.into())) {
        workspace.set_up(None)?;
        benchmark.arg("--gradkiln").arg(workspace.build_gradkiln()?);
    }
    exec(benchmark.args(arguments))
}
