//! The comparison with the Python tools, in a virtual environment of their own.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::process::{hand_over, run};
use crate::workspace::Workspace;

const SYSTEM_PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const PYTHON_IN_VENV: &str = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };

pub(crate) fn compare(workspace: &Workspace, cache: &Path, arguments: &[OsString]) -> Result<()> {
    let python = prepare_python(workspace, cache)?;
    let packages = ["--package", "gradkiln-cli", "--package", "gradkiln-benches"];
    run(workspace.cargo().args(["build", "--release", "--bins"]).args(packages))?;
    let mut compare = workspace.command(python);
    compare.arg(workspace.path("benches/peers/compare.py"));
    hand_over(compare.arg("--bin-dir").arg(workspace.release_dir()).args(arguments))
}

/// The interpreter of the cached environment, which is made again when the requirements change.
fn prepare_python(workspace: &Workspace, cache: &Path) -> Result<PathBuf> {
    let requirements = workspace.path("benches/peers/requirements.txt");
    let wanted = fs::read(&requirements)
        .with_context(|| format!("cannot read {}", requirements.display()))?;
    let venv = cache.join("peers");
    let python = venv.join(PYTHON_IN_VENV);
    // An environment cannot be renamed into place, so this file, written last, says that it is whole.
    let installed = venv.join("requirements.txt");

    let _lock = lock(&cache.join("locks"))?;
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
    fs::write(&installed, wanted)
        .with_context(|| format!("cannot write {}", installed.display()))?;
    Ok(python)
}

fn lock(locks: &Path) -> Result<File> {
    let path = locks.join("peers");
    fs::create_dir_all(locks)
        .and_then(|()| File::create(&path))
        .and_then(|file| file.lock().map(|()| file))
        .with_context(|| format!("cannot lock {}", path.display()))
}
