//! Getting libtorch for a build, and the `.libtorch` link through which plain `cargo` finds it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use super::{Error, Fetcher, Flavor};
use crate::{Libtorch, Release};

/// The name of the link, in a workspace's root.
pub const LINK: &str = ".libtorch";
/// A file in the target folder, which names the libtorch that the link led to during its builds.
const STAMP: &str = "libtorch-root";
/// The first is compiled against libtorch. Cleaning the second reruns each build script that links.
const STALE_PACKAGES: [&str; 2] = ["torch-sys", "gradkiln-fetch"];

/// Gets libtorch with a fetcher. Where no flavor is given, NVIDIA's driver decides.
#[derive(Debug)]
pub struct Setup(Fetcher);

impl Setup {
    /// With the settings of the environment. It reports on standard error.
    pub fn from_env() -> Result<Self, Error> {
        Ok(Self(Fetcher::from_env()?.verbose(true)))
    }

    /// The libtorch that `LIBTORCH` or `LIBTORCH_USE_PYTORCH` chooses, even if that is an error.
    /// With neither, that of [`find_or_download`](Self::find_or_download).
    pub fn libtorch(&self, release: Release, flavor: Option<Flavor>) -> Result<Libtorch, Error> {
        match Libtorch::from_env(Some(release)).map_err(|error| Error::Setup(error.to_string()))? {
            Some(chosen) if flavor == Some(Flavor::Cuda) && !chosen.has_cuda() => {
                Err(Error::Setup(format!(
                    "the libtorch in {} has no CUDA: unset LIBTORCH and LIBTORCH_USE_PYTORCH, or \
                     point them at a CUDA build",
                    chosen.root().display()
                )))
            }
            Some(chosen) => Ok(chosen),
            None => self.find_or_download(release, flavor),
        }
    }

    /// A libtorch from the first of these: the cache, an installed PyTorch of the right version,
    /// the official wheels, the official zip.
    pub fn find_or_download(
        &self,
        release: Release,
        flavor: Option<Flavor>,
    ) -> Result<Libtorch, Error> {
        self.0.libtorch(release, flavor)
    }

    /// Points the link `.libtorch` in `workspace` at the [`libtorch`](Self::libtorch) that its lock file
    /// needs, for `.cargo/config.toml` to name. With no `flavor`, a link keeps the one that it has.
    ///
    /// Cargo cannot see that a link has moved, so this cleans what was built in `target_dir` against
    /// another libtorch. If the user has chosen one in the environment, it is only checked.
    pub fn link(
        &self,
        workspace: &Path,
        target_dir: &Path,
        flavor: Option<Flavor>,
    ) -> Result<Libtorch, Error> {
        let release = Release::locked_in(workspace).unwrap_or(Release::DEFAULT);
        if is_set_by_user(workspace) {
            self.0.reporter.say("The environment names libtorch, so no link is made: keep it set");
            return self.libtorch(release, flavor);
        }
        let (link, stamp) = (workspace.join(LINK), target_dir.join(STAMP));
        let libtorch = match (Libtorch::at(&link, None), flavor) {
            (Ok(linked), None) if linked.release() == release => linked,
            (Ok(outdated), None) => {
                let same = if outdated.has_cuda() { Flavor::Cuda } else { Flavor::Cpu };
                self.find_or_download(release, Some(same))?
            }
            _ => self.find_or_download(release, flavor)?,
        };

        // In this order, a kill at any point leaves the rest to be done by the next run.
        let root = link_destination(libtorch.root());
        let link_target = link.read_link().ok().map(|_| link_destination(&link));
        let stamped = fs::read_to_string(&stamp).ok().map(PathBuf::from);
        let built_against = stamped.as_ref().or(link_target.as_ref());
        if built_against.is_some_and(|previous| *previous != root) {
            self.0.reporter.say("libtorch has changed, so what links to it will be built again");
            clean(workspace)?;
        }
        if link_target.as_ref() != Some(&root) {
            set_link(&link, &root).map_err(unwritable(&link))?;
        }
        if stamped.as_ref() != Some(&root) {
            fs::create_dir_all(target_dir).map_err(unwritable(target_dir))?;
            fs::write(&stamp, root.to_string_lossy().as_bytes()).map_err(unwritable(&stamp))?;
        }
        Ok(libtorch)
    }
}

/// Not `Error::io`, whose advice is about the cache.
fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Setup(format!("cannot write {}: {cause}", path.display()))
}

/// Under `cargo run`, the workspace's own `[env]` entry shows up as `LIBTORCH` too.
fn is_set_by_user(workspace: &Path) -> bool {
    let is_link = |path: &Path| {
        let folder = path.parent().and_then(|parent| parent.canonicalize().ok());
        path.ends_with(LINK) && folder == workspace.canonicalize().ok()
    };
    env::var_os("LIBTORCH_USE_PYTORCH").is_some()
        || env::var_os("LIBTORCH").is_some_and(|path| !is_link(path.as_ref()))
}

/// Where `path` leads, even if nothing is there any more.
fn link_destination(path: &Path) -> PathBuf {
    let resolved = path.canonicalize().or_else(|_| path.read_link());
    resolved.unwrap_or_else(|_| path.to_owned())
}

fn clean(workspace: &Path) -> Result<(), Error> {
    // Cargo refuses to clean a package that the workspace does not use.
    let lock_file = fs::read_to_string(workspace.join("Cargo.lock")).unwrap_or_default();
    let packages: Vec<String> = (STALE_PACKAGES.iter())
        .filter(|name| lock_file.contains(&format!("name = \"{name}\"")))
        .map(|name| format!("--package={name}"))
        .collect();
    if packages.is_empty() {
        return Ok(());
    }
    for profile in ["dev", "release"] {
        let output = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
            .args(["clean", "--quiet", "--profile", profile])
            .args(&packages)
            .current_dir(workspace)
            .output();
        let problem = match output {
            Ok(output) if output.status.success() => continue,
            Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
            Err(error) => format!("cargo did not start: {error}"),
        };
        return Err(Error::Setup(format!(
            "cannot remove what was built against the previous libtorch: {problem}. \
             Run `cargo clean`, and then this again"
        )));
    }
    Ok(())
}

/// The rename replaces an old link at once, and refuses to replace a real folder.
#[cfg(unix)]
fn set_link(link: &Path, root: &Path) -> io::Result<()> {
    let staged = link.with_added_extension(std::process::id().to_string());
    std::os::unix::fs::symlink(root, &staged)?;
    fs::rename(&staged, link).inspect_err(|_| drop(fs::remove_file(&staged)))
}

/// A junction, since a symbolic link takes special rights on Windows.
#[cfg(windows)]
fn set_link(link: &Path, root: &Path) -> io::Result<()> {
    if link.is_symlink() {
        fs::remove_dir(link)?;
    }
    // `mklink` takes a forward slash for an option, and does not know the `\\?\` form.
    let plain = |path: &Path| path.to_string_lossy().trim_start_matches(r"\\?\").replace('/', r"\");
    let output = Command::new("cmd")
        .args(["/C", "mklink", "/J"])
        .args([plain(link), plain(root)])
        .output()?;
    let problem = String::from_utf8_lossy(&output.stderr);
    if output.status.success() { Ok(()) } else { Err(io::Error::other(problem)) }
}
