//! A checkout in which a script stands in for the programs that the xtask runs.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

pub(crate) const LIBTORCH: &str = "cache/libtorch/2.11.0-cpu/torch";
const FAKE_PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/program");
const VERSION_HEADER: &str = "#define TORCH_VERSION_MAJOR 2\n#define TORCH_VERSION_MINOR 11\n#define TORCH_VERSION_PATCH 0\n";

pub(crate) struct Checkout(TempDir);

impl Checkout {
    /// A fresh clone, on a machine whose cache has libtorch.
    pub(crate) fn new() -> Self {
        let checkout = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        checkout.write(&format!("{LIBTORCH}/include/torch/headeronly/version.h"), VERSION_HEADER);
        checkout.write(&format!("{LIBTORCH}/lib/libtorch_cpu.so"), "");
        for program in
            ["bin/c++", "bin/cargo", "bin/nvidia-smi", "bin/python3", "target/release/gradkiln"]
        {
            symlink(FAKE_PROGRAM, checkout.new_path(program)).unwrap();
        }
        fs::hard_link(env!("CARGO_BIN_EXE_xtask"), checkout.new_path("target/debug/xtask"))
            .unwrap();
        checkout
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(relative)
    }

    fn new_path(&self, relative: &str) -> PathBuf {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        self.path(relative)
    }

    pub(crate) fn write(&self, relative: &str, text: &str) {
        fs::write(self.new_path(relative), text).unwrap();
    }

    /// The xtask, with the environment that `cargo run` gives it.
    pub(crate) fn xtask(&self, line: &str) -> Command {
        let mut xtask = Command::new(self.path("target/debug/xtask"));
        (xtask.args(line.split(' ')).env_clear())
            .env("PATH", format!("{}:{}", self.path("bin").display(), env::var("PATH").unwrap()))
            .env("CARGO_MANIFEST_DIR", self.path("xtask"))
            .env("CARGO_PKG_NAME", "xtask")
            .env("LD_LIBRARY_PATH", format!("{}:/users/own", self.path("target/debug").display()))
            .env("LIBTORCH", self.path(".libtorch"))
            .env("GRADKILN_CACHE", self.path("cache"))
            .env("GRADKILN_MIRROR_ONLY", "1")
            .env("FAKE_LOG", self.path("log"));
        xtask
    }

    /// The programs run since the last call, with the checkout's path left out.
    pub(crate) fn take_log(&self) -> Vec<String> {
        let log = fs::read_to_string(self.path("log")).unwrap();
        self.write("log", "");
        let lines =
            log.lines().filter(|line| !line.starts_with("c++") && !line.starts_with("nvidia-smi"));
        lines.map(|line| line.replace(self.path("").to_str().unwrap(), "")).collect()
    }

    pub(crate) fn log_of(&self, line: &str) -> Vec<String> {
        assert!(self.xtask(line).status().unwrap().success());
        self.take_log()
    }
}

/// The standard output and error of a command that has to end with this status.
#[track_caller]
pub(crate) fn expect_status(status: i32, command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert_eq!(output.status.code(), Some(status), "{out}{err}");
    (out, err)
}
