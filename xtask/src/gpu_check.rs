//! `gpu-check`: a small bundle that tests and times the CUDA build wherever PyTorch is installed.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use gradkiln_fetch::Libtorch;
use gradkiln_fetch::setup::{Flavor, Setup};

use crate::dist::{relocate, tarball};
use crate::executables::Executables;
use crate::process::{exec, run, say};
use crate::workspace::{Workspace, forget_users_libtorch};
use crate::{files, python};

const NAME: &str = "gradkiln-gpu-check";
const MAX_MEBIBYTES: f64 = 64.0;
/// The folders of the peer benchmark, and the suffixes of the files that it needs from them.
const PEER_FILES: [(&str, &[&str]); 2] =
    [("benches/peers", &[".py", ".cpp"]), ("crates/gradkiln/sample", &[".gz", "LICENSE"])];

pub(crate) fn check(workspace: &Workspace, build_only: bool) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "`gpu-check` works only on Linux");
    let bundle = workspace.target("gpu-check").join(NAME);
    let (programs, libtorch) = build(workspace)?;
    assemble(workspace, &programs, &libtorch, &bundle)?;
    pack(&bundle)?;
    if build_only {
        return Ok(());
    }
    let python = match env::var_os("PYTHON") {
        Some(python) => python.into(),
        None => python::interpreter(workspace, "peers")?,
    };
    exec(workspace.command("sh").arg(bundle.join("run")).env("PYTHON", python))
}

/// A checkout that is set up for the CPU stays so: the CUDA build gets a target folder of its own.
fn build(workspace: &Workspace) -> Result<(Executables, Libtorch)> {
    let mut cargo = workspace.cargo();
    cargo.args(["build", "--release", "--workspace", "--bin", "gradkiln", "--test", "gpu"]);
    let mut libtorch = workspace.set_up(None)?;
    // An installed PyTorch has CUDA, but not the headers that graphs and NCCL need.
    if libtorch.cuda_headers().is_none() {
        libtorch = Setup::from_env()?.find_or_download(libtorch.release(), Some(Flavor::Cuda))?;
        forget_users_libtorch(&mut cargo).env("LIBTORCH", libtorch.root());
        cargo.arg("--target-dir").arg(workspace.target("cuda"));
    }
    Ok((Executables::build(&mut cargo)?, libtorch))
}

fn assemble(
    workspace: &Workspace,
    programs: &Executables,
    libtorch: &Libtorch,
    bundle: &Path,
) -> Result<()> {
    files::remove(bundle)?;
    let mut copies = vec![(bundle.join("bin/gradkiln"), programs.path("bin", "gradkiln")?)];
    for (package, tests) in programs.in_each_package("test", "gpu")? {
        copies.push((bundle.join("tests").join(package), tests));
    }
    for (program, built) in copies {
        files::copy(&built, &program)?;
        run(Command::new("strip").arg(&program))?;
        // The bundle has no `lib`, so even here the libraries are the ones that its script finds.
        relocate::to_sibling_lib(&program, libtorch.lib_dir())?;
    }
    for (folder, suffixes) in PEER_FILES {
        for file in files::list(&workspace.path(folder))? {
            let name = files::name(&file);
            if suffixes.iter().any(|suffix| name.ends_with(suffix)) {
                files::copy(&file, &bundle.join(folder).join(name))?;
            }
        }
    }
    files::copy(&workspace.path("xtask/gpu-check.sh"), &bundle.join("run"))
}

fn pack(bundle: &Path) -> Result<()> {
    let mut entries: Vec<(PathBuf, PathBuf)> = Vec::new();
    let mut unpacked = 0.0;
    for file in files::walk(bundle)? {
        unpacked += mebibytes(&file)?;
        entries.push((file.strip_prefix(bundle)?.to_owned(), file));
    }
    let archive = tarball::pack(&bundle.with_file_name(""), NAME, &entries)?;
    let packed = mebibytes(&archive)?;
    ensure!(
        packed < MAX_MEBIBYTES,
        "{} takes {packed:.1} MiB, and has to stay under {MAX_MEBIBYTES}",
        archive.display()
    );
    say(&format!("Wrote {} ({packed:.1} MiB, and {unpacked:.1} unpacked)", archive.display()));
    Ok(())
}

fn mebibytes(file: &Path) -> Result<f64> {
    let metadata = file.metadata().with_context(|| format!("cannot read {}", file.display()))?;
    Ok(metadata.len() as f64 / f64::from(1 << 20))
}
