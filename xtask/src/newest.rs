//! `test --newest`: the tests, with the `tch` that a new project gets.

use std::ffi::OsString;

use anyhow::Result;

use crate::process::{exec, run};
use crate::snapshot::Snapshot;
use crate::workspace::Workspace;

/// Runs them in a copy with its own target folder, so that the checkout keeps its lock file and builds.
pub(crate) fn test(workspace: &Workspace, arguments: &[OsString]) -> Result<()> {
    let source = workspace.target("newest/source");
    Snapshot::of_working_tree(workspace.root())?.mirror_into(&source)?;
    let cargo = || {
        let mut cargo = workspace.cargo();
        cargo.current_dir(&source).env("CARGO_TARGET_DIR", workspace.target("newest/target"));
        // A libtorch of the user's own is of another release.
        for variable in ["LIBTORCH", "LIBTORCH_USE_PYTORCH", "LIBTORCH_INCLUDE", "LIBTORCH_LIB"] {
            cargo.env_remove(variable);
        }
        cargo
    };
    run(cargo().args(["update", "tch", "torch-sys"]))?;
    exec(cargo().args(["xtask", "test"]).args(arguments))
}
