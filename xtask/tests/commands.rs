//! What the xtask runs, in a checkout where a script stands in for every other program.

#![cfg(target_os = "linux")]

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/program");
const VERSION_HEADER: &str = "#define TORCH_VERSION_MAJOR 2\n#define TORCH_VERSION_MINOR 11\n#define TORCH_VERSION_PATCH 0\n";

struct Checkout(TempDir);

impl Checkout {
    /// A fresh clone, on a machine whose cache has libtorch.
    fn new() -> Self {
        let checkout = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        let libtorch = "cache/libtorch/2.11.0-cpu/torch";
        checkout.write(&format!("{libtorch}/include/torch/headeronly/version.h"), VERSION_HEADER);
        checkout.write(&format!("{libtorch}/lib/libtorch_cpu.so"), "");
        for program in ["bin/c++", "bin/cargo", "bin/python3", "target/release/gradkiln"] {
            symlink(STAND_IN, checkout.new_path(program)).unwrap();
        }
        fs::hard_link(env!("CARGO_BIN_EXE_xtask"), checkout.new_path("target/debug/xtask"))
            .unwrap();
        checkout
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(relative)
    }

    fn new_path(&self, relative: &str) -> PathBuf {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        self.path(relative)
    }

    fn write(&self, relative: &str, text: &str) {
        fs::write(self.new_path(relative), text).unwrap();
    }

    /// The xtask, with the environment that `cargo run` gives it.
    fn xtask(&self, line: &str) -> Command {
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
    fn take_log(&self) -> Vec<String> {
        let log = fs::read_to_string(self.path("log")).unwrap();
        self.write("log", "");
        let lines = log.lines().filter(|&line| line != "c++ --version");
        lines.map(|line| line.replace(self.path("").to_str().unwrap(), "")).collect()
    }

    fn log_of(&self, line: &str) -> Vec<String> {
        assert!(self.xtask(line).status().unwrap().success());
        self.take_log()
    }
}

#[test]
fn train_sets_up_builds_and_becomes_gradkiln_in_the_users_folder() {
    let checkout = Checkout::new();
    let mut train = checkout.xtask("train --epochs 2");
    let process = train.current_dir(checkout.path("bin")).stdout(Stdio::piped()).spawn().unwrap();
    let identity = format!("process {} in {}\n", process.id(), checkout.path("bin").display());
    let output = process.wait_with_output().unwrap();

    assert!(checkout.path(".libtorch/lib").exists());
    assert_eq!(
        checkout.take_log(),
        ["cargo build --release --package gradkiln-cli", "gradkiln train --epochs 2"]
    );
    assert_eq!(output.status.code(), Some(130));
    let seen = String::from_utf8(output.stdout).unwrap();
    assert!(
        seen.starts_with(&identity) && seen.contains("\nLD_LIBRARY_PATH=/users/own\n"),
        "{seen}"
    );
    for leak in ["\nCARGO_MANIFEST_DIR=", "\nCARGO_PKG_NAME=", "\nLIBTORCH="] {
        assert!(!seen.contains(leak), "{seen}");
    }
}

#[test]
fn after_a_failed_build_the_old_program_is_not_run() {
    let checkout = Checkout::new();
    let output = checkout.xtask("train").env("FAKE_CARGO_STATUS", "101").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(checkout.take_log(), ["cargo build --release --package gradkiln-cli"]);
}

#[test]
fn test_and_bench_pass_their_arguments_on() {
    let checkout = Checkout::new();
    assert_eq!(
        checkout.log_of("test adam -- --exact"),
        ["cargo test --workspace --all-features adam -- --exact"]
    );
    assert_eq!(checkout.log_of("bench adam"), ["cargo bench --package gradkiln-benches -- adam"]);
}

#[test]
fn the_peers_environment_is_made_again_only_when_the_requirements_change() {
    let steps = [
        "python3 -m venv --clear cache/peers",
        "python -m pip install --requirement benches/peers/requirements.txt",
        "cargo build --release --bins --package gradkiln-cli --package gradkiln-benches",
        "python benches/peers/compare.py --bin-dir target/release mlp",
    ];
    let checkout = Checkout::new();
    for (requirements, first_step) in [("torch", 0), ("torch", 2), ("torch\ntimm", 0)] {
        checkout.write("benches/peers/requirements.txt", requirements);
        assert_eq!(checkout.log_of("bench --peers mlp"), steps[first_step..]);
    }
}
