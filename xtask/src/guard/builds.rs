//! Building the benchmarks of both sides.
//!
//! Both are built in one folder, one after the other, as after a `git checkout`. So what they have in
//! common is compiled once, and equal sources give equal programs, down to where each loop lies.
//!
//! They share the checkout's target folder, and with it the compiled dependencies. But cargo names a
//! member's outputs by its path within the workspace, and would take the copy's for the checkout's.
//! It does keep them apart for each `RUSTC_WORKSPACE_WRAPPER`, so this program is made one.

use std::env;

use anyhow::{Context, Result};

use super::criterion::Criterion;
use crate::executables::Executables;
use crate::files;
use crate::process::say;
use crate::snapshot::Snapshot;
use crate::workspace::Workspace;

const WRAPPING: &str = "XTASK_WRAPS_RUSTC";

/// Whether cargo has started this program, with a compiler's command line as its arguments.
pub(crate) fn is_wrapping_rustc() -> bool {
    env::var_os(WRAPPING).is_some()
}

/// The commit's program, and the working tree's as it is at this moment.
pub(super) fn build_both<'a>(workspace: &'a Workspace, commit: &str) -> Result<[Criterion<'a>; 2]> {
    let old = Snapshot::of_commit(workspace.root(), commit)?;
    let new = Snapshot::of_working_tree(workspace.root())?;
    Ok([build(workspace, &old, "old", commit)?, build(workspace, &new, "new", "the working tree")?])
}

fn build<'a>(
    workspace: &'a Workspace,
    sources: &Snapshot,
    side: &str,
    title: &str,
) -> Result<Criterion<'a>> {
    say(&format!("Building {title}"));
    let folder = workspace.target("against/source");
    sources.mirror_into(&folder)?;

    let mut cargo = workspace.cargo();
    cargo.args(["bench", "--no-run", "--package", "gradkiln-benches", "--bench", "criterion"]);
    cargo.arg("--manifest-path").arg(folder.join("Cargo.toml"));
    cargo.arg("--target-dir").arg(workspace.target_dir());
    cargo.env("RUSTC_WORKSPACE_WRAPPER", env::current_exe()?).env(WRAPPING, "1");
    let built = (Executables::build(&mut cargo).and_then(|all| all.path("bench", "criterion")))
        .with_context(|| format!("cannot build the benchmarks of {title}"))?;

    // Where Windows finds libtorch's DLLs.
    let program = workspace.release_program(&format!("criterion-{side}"));
    files::copy(&built, &program)?;
    Ok(Criterion { workspace, program })
}
