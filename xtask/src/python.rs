//! The virtual environments of the Python benchmarks.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use gradkiln_fetch::Fetcher;

use crate::files;
use crate::process::run;
use crate::workspace::Workspace;

const SYSTEM_PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const PYTHON_IN_VENV: &str = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };

/// The interpreter for the scripts in `benches/NAME`. Its environment is cached, and made again
/// when their requirements change.
pub(crate) fn interpreter(workspace: &Workspace, name: &str) -> Result<PathBuf> {
    let cache = Fetcher::from_env()?.cache_dir().to_owned();
    let requirements = workspace.path(&format!("benches/{name}/requirements.txt"));
    let wanted = files::read(&requirements)?;
    let venv = cache.join(name);
    let python = venv.join(PYTHON_IN_VENV);
    // An environment cannot be renamed into place, so this file, written last, marks it as complete.
    let installed = venv.join("requirements.txt");

    let _lock = files::lock(&cache.join("locks").join(name))?;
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
