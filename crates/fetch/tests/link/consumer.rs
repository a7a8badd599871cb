//! A package with every kind of target, which asks for the libraries that `torch-sys` asks for.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::layout::write;

const MANIFEST: &str = r#"
[package]
name = "consumer"
edition = "2024"

[build-dependencies]
gradkiln-fetch = { path = "helper" }

[workspace]
"#;

/// The helper's sources with no features. Its own manifest would send cargo to the registry.
const HELPER_MANIFEST: &str = concat!(
    "[package]\nname = 'gradkiln-fetch'\nedition = '2024'\n",
    "[features]\ndownload = []\n",
    "[lib]\npath = '",
    env!("CARGO_MANIFEST_DIR"),
    "/src/lib.rs'\n"
);

const BUILD_SCRIPT: &str = r#"
fn main() {
    gradkiln_fetch::link_libtorch();
    let has_cuda = gradkiln_fetch::Libtorch::for_build().is_ok_and(|libtorch| libtorch.has_cuda());
    for library in has_cuda.then_some("torch_cuda").into_iter().chain(["torch_cpu", "torch", "gomp"]) {
        println!("cargo::rustc-link-lib={library}");
    }
}"#;

const LIBRARY: &str = r#"
unsafe extern "C" {
    safe fn is_bundled_openmp() -> i32;
    safe fn has_cuda() -> i32;
}

/// ```
/// assert_eq!(consumer::loaded(), "EXPECTED");
/// ```
pub fn loaded() -> &'static str {
    assert_eq!(is_bundled_openmp(), 1);
    if has_cuda() == 1 { "bundled OpenMP, CUDA" } else { "bundled OpenMP" }
}"#;

const PROGRAM: &str = r#"
fn main() {
    print!("{}", consumer::loaded());
}

#[test]
fn loads() {
    assert_eq!(consumer::loaded(), "EXPECTED");
}"#;

pub(crate) struct Consumer(TempDir);

impl Consumer {
    /// Its own tests pass if what they have loaded is `expected`.
    pub(crate) fn new(expected: &str) -> Self {
        let consumer = Self(tempfile::tempdir().unwrap());
        write(consumer.path("Cargo.toml"), MANIFEST);
        write(consumer.path("helper/Cargo.toml"), HELPER_MANIFEST);
        write(consumer.path("build.rs"), BUILD_SCRIPT);
        write(consumer.path("src/lib.rs"), &LIBRARY.replace("EXPECTED", expected));
        for file in ["src/main.rs", "tests/a.rs", "examples/b.rs", "benches/c.rs"] {
            write(consumer.path(file), &PROGRAM.replace("EXPECTED", expected));
        }
        consumer
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub(crate) fn cargo(&self, line: &str) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        let kept = |name: &str| ["PATH", "HOME"].contains(&name) || name.starts_with("RUSTUP_");
        cargo
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(kept)));
        cargo.env("CARGO_TARGET_DIR", self.path("target")).current_dir(self.0.path());
        cargo.args(line.split(' ')).args(["--offline", "--quiet"]);
        cargo
    }

    /// A built program, to be run from another folder with no environment at all.
    pub(crate) fn program(&self, in_target: &str) -> Command {
        let mut program = Command::new(self.path("target").join(in_target));
        program.env_clear().current_dir("/");
        program
    }
}

/// The standard output of a command that has to succeed.
#[track_caller]
pub(crate) fn success(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:#?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The standard error of a command that has to fail.
#[track_caller]
pub(crate) fn failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success(), "{output:#?}");
    String::from_utf8(output.stderr).unwrap()
}
