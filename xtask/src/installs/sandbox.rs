//! A new user's machine: a folder outside the checkout, with an empty cache and none of our variables.

use std::env::{self, consts::EXE_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{fs, iter};

use anyhow::{Context, Result};

use crate::files;
use crate::process::{output, run, say};
use crate::snapshot::{Snapshot, git};
use crate::workspace::Workspace;

pub(super) struct Sandbox<'a> {
    workspace: &'a Workspace,
    home: PathBuf,
}

impl<'a> Sandbox<'a> {
    /// Commits the working tree to a git repository in it, which the routes install from.
    pub(super) fn new(workspace: &'a Workspace) -> Result<Self> {
        let home = env::temp_dir().join(format!("gradkiln-installs-{}", process::id()));
        fs::create_dir(&home).with_context(|| format!("cannot create {}", home.display()))?;
        let repository = home.join("repository");
        Snapshot::of_working_tree(workspace.root())?.mirror_into(&repository)?;
        let author = ["user.name=xtask", "user.email=", "commit.gpgsign=false"];
        let commit = ["commit", "--quiet", "--no-verify", "--message=The working tree"];
        run(git(&repository).args(["init", "--quiet"]))?;
        run(git(&repository).args(["add", "--all"]))?;
        run(git(&repository).args(author.iter().flat_map(|key| ["-c", key])).args(commit))?;
        Ok(Self { workspace, home })
    }

    pub(super) fn home(&self) -> &Path {
        &self.home
    }

    /// Where `cargo install` puts a program.
    pub(super) fn installed(&self, name: &str) -> PathBuf {
        self.home.join("cargo/bin").join(format!("{name}{EXE_SUFFIX}"))
    }

    /// Where `cargo build --release` puts a program. All builds share one target folder.
    pub(super) fn built(&self, name: &str) -> PathBuf {
        self.home.join("target/release").join(format!("{name}{EXE_SUFFIX}"))
    }

    /// Runs a command of a README, in which `URL` stands for the repository.
    pub(super) fn run_step(&self, folder: &Path, words: &[&str]) -> Result<()> {
        say(&format!("$ {}", words.join(" ")));
        let repository = self.home.join("repository").to_string_lossy().replace('\\', "/");
        let url = format!("file:///{}", repository.trim_start_matches('/'));
        let users_path = env::var_os("PATH").unwrap_or_default();
        let path = iter::once(self.home.join("cargo/bin")).chain(env::split_paths(&users_path));

        let mut command = self.workspace.command(words[0]);
        command.args(words[1..].iter().map(|&word| if word == "URL" { &url } else { word }));
        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with("LIBTORCH") || name == "LD_LIBRARY_PATH" {
                command.env_remove(name);
            }
        }
        run(command
            .current_dir(folder)
            .env("PATH", env::join_paths(path)?)
            .env("CARGO_INSTALL_ROOT", self.home.join("cargo"))
            .env("CARGO_TARGET_DIR", self.home.join("target"))
            .env("GRADKILN_CACHE", self.home.join("cache")))
    }

    /// The standard output of a program that is started with no environment variable.
    pub(super) fn run_without_env(
        &self,
        program: &Path,
        arguments: &[&str],
        folder: &Path,
    ) -> Result<String> {
        say(&format!("$ env -i {} {}", program.display(), arguments.join(" ")));
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder).env_clear();
        // Windows' own libraries need this one.
        command.envs(env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
        Ok(String::from_utf8_lossy(&output(&mut command)?).into_owned())
    }

    pub(super) fn remove(self) -> Result<()> {
        files::remove(&self.home)
    }
}
