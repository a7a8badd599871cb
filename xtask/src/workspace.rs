//! The checkout, and commands that behave in it as if the user had typed them.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use gradkiln_fetch::Libtorch;
use gradkiln_fetch::setup::{Flavor, LINK, Setup, check_compiler};

use crate::process::run;

/// Where `cargo run` adds this program's build folders for the dynamic loader.
const LOADER_PATHS: [&str; 2] = ["LD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"];
/// The starts of the names by which `cargo run` describes this package.
const PACKAGE_VARIABLES: [&str; 2] = ["CARGO_MANIFEST_", "CARGO_PKG_"];

/// Keeps a libtorch that the user has chosen in the environment from a build that needs another.
pub(crate) fn forget_users_libtorch(command: &mut Command) -> &mut Command {
    let variables = ["LIBTORCH", "LIBTORCH_USE_PYTORCH", "LIBTORCH_INCLUDE", "LIBTORCH_LIB"];
    variables.into_iter().fold(command, Command::env_remove)
}

pub(crate) struct Workspace {
    root: PathBuf,
    target_dir: PathBuf,
}

impl Workspace {
    pub(crate) fn current() -> Result<Self> {
        // The variable is right even if the checkout has moved since this program was built.
        let xtask =
            env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
        // This program is `xtask/xtask` in the target folder, however the user has configured that.
        let program = env::current_exe().context("cannot find the xtask's own program")?;
        let root = Path::new(&xtask).parent().context("the xtask is not in a workspace")?;
        let target_dir = program.ancestors().nth(2).context("the xtask has no target folder")?;
        Ok(Self { root: root.into(), target_dir: target_dir.into() })
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub(crate) fn target_dir(&self) -> &Path {
        &self.target_dir
    }

    pub(crate) fn target(&self, relative: &str) -> PathBuf {
        self.target_dir.join(relative)
    }

    pub(crate) fn release_program(&self, name: &str) -> PathBuf {
        self.target("release").join(name).with_extension(env::consts::EXE_EXTENSION)
    }

    /// Builds the command in release mode, and returns its path.
    pub(crate) fn build_gradkiln(&self) -> Result<PathBuf> {
        run(self.cargo().args(["build", "--release", "--package", "gradkiln-cli"]))?;
        Ok(self.release_program("gradkiln"))
    }

    /// Makes sure of a compiler and a libtorch. With both in place, it takes milliseconds.
    pub(crate) fn set_up(&self, flavor: Option<Flavor>) -> Result<Libtorch> {
        check_compiler()?;
        Ok(Setup::from_env()?.link(&self.root, &self.target_dir, flavor)?)
    }

    /// Cargo, in the user's folder, so that a relative `CARGO_TARGET_DIR` keeps its meaning.
    pub(crate) fn cargo(&self) -> Command {
        self.command(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
    }

    /// A command without what `cargo run` added to the environment.
    ///
    /// Some build scripts watch those variables, so a build here and a plain `cargo build` would
    /// otherwise each undo the other.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, value) in env::vars_os() {
            let name = name.to_str().unwrap_or_default();
            let is_link = name == "LIBTORCH" && value == self.path(LINK);
            if is_link || PACKAGE_VARIABLES.iter().any(|start| name.starts_with(start)) {
                command.env_remove(name);
            } else if LOADER_PATHS.contains(&name) {
                let is_cargos = |folder: &PathBuf| {
                    folder.starts_with(&self.target_dir)
                        || folder.iter().any(|part| part == "rustlib")
                };
                match env::join_paths(env::split_paths(&value).filter(|folder| !is_cargos(folder)))
                {
                    Ok(users) if !users.is_empty() => command.env(name, users),
                    _ => command.env_remove(name),
                };
            }
        }
        command
    }
}
