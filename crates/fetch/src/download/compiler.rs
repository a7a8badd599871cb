//! Checking for a C++ compiler before the download, and not after it as `torch-sys` would.

use std::env;
use std::process::Command;

use super::Error;

/// Fails, with the way to install one, unless the C++ compiler that a build would use runs.
pub fn check_compiler() -> Result<(), Error> {
    // Rust itself needs Visual C++ there, and a compiler for one target is for `cc` to pick.
    let is_per_target = |name: &str| name.starts_with("CXX_") || name.ends_with("_CXX");
    let mut variables = env::vars_os();
    if cfg!(target_env = "msvc")
        || variables.any(|(name, _)| name.to_str().is_some_and(is_per_target))
    {
        return Ok(());
    }
    let chosen = env::var("CXX").ok().filter(|cxx| !cxx.trim().is_empty());
    let compiler = chosen.unwrap_or_else(|| "c++".into());
    // `CXX` is either a path, which may have spaces, or a command such as `ccache g++`.
    if runs(&[&compiler]) || runs(&Vec::from_iter(compiler.split_whitespace())) {
        return Ok(());
    }
    Err(Error::Setup(format!(
        "a C++ compiler is needed, and `{compiler}` does not run: install one \
         (`apt install g++`, `dnf install gcc-c++` or `xcode-select --install`), or set CXX"
    )))
}

/// Whether this command, which is not empty, accepts `--version`.
pub(super) fn runs(words: &[&str]) -> bool {
    let output = Command::new(words[0]).args(&words[1..]).arg("--version").output();
    output.is_ok_and(|output| output.status.success())
}
