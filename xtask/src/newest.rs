//! `test --newest`: the tests, with the `tch` that a new project gets.

use std::ffi::OsString;

use anyhow::Result;

use crate::process::{exec, run};
use crate::snapshot::Snapshot;
use crate::workspace::{Workspace, forget_users_libtorch};

/// Runs them in a copy with its own target folder, so that the checkout keeps its lock file and builds.
pub(crate) fn test(workspace: &Workspace, arguments: &[OsString]) -> Result<()> {
    let source = workspace.target("newest/source");
    Snapshot::of_working_tree(workspace.root())?.mirror_into(&source)?;
    let cargo = || {
        let mut cargo = workspace.cargo();
        cargo.current_dir(&source).env("CARGO_TARGET_DIR", workspace.target("newest/target"));
        forget_users_libtorch(&mut cargo);
        cargo
    };
    run(cargo().args(["update", "tch", "torch-sys"]))?;
    exec(cargo().args(["xtask", "test"]).args(arguments))
}
