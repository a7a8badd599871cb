//! The comparison with the Python tools, in a virtual environment of their own.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use gradkiln_fetch::Fetcher;

use crate::files;
use crate::process::{exec, run};
use crate::workspace::Workspace;

const SYSTEM_PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const PYTHON_IN_VENV: &str = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };

pub(crate) fn compare(workspace: &Workspace, arguments: &[OsString]) -> Result<()> {
    workspace.set_up(None)?;
    let python = python(workspace)?;
    let packages = ["--package", "gradkiln-cli", "--package", "gradkiln-benches"];
    run(workspace.cargo().args(["build", "--release", "--bins"]).args(packages))?;
    let mut compare = workspace.command(python);
    compare.arg(workspace.path("benches/peers/compare.py"));
    exec(compare.arg("--bin-dir").arg(workspace.target("release")).args(arguments))
}

/// The interpreter of the cached environment, which is made again when the requirements change.
pub(crate) fn python(workspace: &Workspace) -> Result<PathBuf> {
    let cache = Fetcher::from_env()?.cache_dir().to_owned();
    let requirements = workspace.path("benches/peers/requirements.txt");
    let wanted = files::read(&requirements)?;
    let venv = cache.join("peers");
    let python = venv.join(PYTHON_IN_VENV);
    // An environment cannot be renamed into place, so this file, written last, marks it as complete.
    let installed = venv.join("requirements.txt");

    let _lock = files::lock(&cache.join("locks/peers"))?;
    if python.exists() && fs::read(&installed).is_ok_and(|installed| installed == wanted) {
        return Ok(python);
    }
    run(workspace.command(SYSTEM_PYTHON).args(["-m", "venv", "--clear"]).arg(&venv))
        .context("the peers need Python 3 with its `venv` module (`apt install python3-venv`)")?;
    run(workspace
        .command(&python)
        .args(["-m", "pip", "install", "--requirement"])
        .arg(&requirements)
        .stdout(std::io::stderr()))?;
    files::write(&installed, wanted)?;
    Ok(python)
}
