//! A machine with an empty cache and no Python, which may reach only the mirror that a test gives it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::layout::{VERSION_HEADER, version_header, write};

pub(crate) const CACHED_CPU: &str = "cache/libtorch/2.11.0-cpu/torch";
pub(crate) const CACHED_CUDA: &str = "cache/libtorch/2.11.0-cuda/torch";
pub(crate) const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

pub(crate) struct Machine(TempDir);

impl Machine {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(relative)
    }

    pub(crate) fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    /// Puts the files by which a libtorch is recognised into a folder, and returns that.
    pub(crate) fn libtorch(&self, folder: &str, version: &str, has_cuda: bool) -> PathBuf {
        let root = self.path(folder);
        write(root.join(VERSION_HEADER), &version_header(version));
        write(root.join("lib/libtorch_cpu.so"), "");
        if has_cuda {
            write(root.join("lib/libtorch_cuda.so"), "");
        }
        root
    }

    pub(crate) fn setup(&self, line: &str) -> Command {
        let mut setup = Command::new(env!("CARGO_BIN_EXE_gradkiln-setup"));
        let kept = |name: &str| name == "HOME" || name.starts_with("RUSTUP_");
        (setup.args(line.split(' ')).env_clear())
            .envs(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(kept)))
            .env("PATH", self.path("no programs"))
            .env("CXX", env!("CARGO"))
            .env("CARGO", Path::new(FIXTURES).join("cargo"))
            .env("CARGO_NET_OFFLINE", "true")
            .env("REAL_CARGO", env!("CARGO"))
            .env("REAL_PATH", env::var_os("PATH").unwrap())
            .env("FAKE_LOG", self.path("log"))
            .env("GRADKILN_CACHE", self.path("cache"))
            .env("GRADKILN_MIRROR_ONLY", "1");
        setup
    }

    pub(crate) fn install(&self) -> Command {
        self.setup("install gradkiln-cli")
    }

    /// Runs an `install`, and returns the `LIBTORCH` that it gave to cargo.
    #[track_caller]
    pub(crate) fn installs_with(&self, install: &mut Command) -> PathBuf {
        assert_succeeds(install);
        let log = self.read("log");
        log.lines()
            .last()
            .unwrap()
            .strip_prefix("cargo install gradkiln-cli --locked --force with ")
            .unwrap()
            .into()
    }
}

#[track_caller]
pub(crate) fn assert_succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:#?}");
}

#[track_caller]
pub(crate) fn assert_fails_with(command: &mut Command, parts: &[&str]) {
    let output = command.output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{complaints}");
    for part in parts {
        assert!(complaints.contains(part), "`{part}` is not in: {complaints}");
    }
}
