//! Finding out in a moment what `torch-sys` would find out after the download.

use std::env;
use std::process::Command;

use super::Error;
use super::setup::SetupError;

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
    if runs([compiler.as_str()].into_iter()) || runs(compiler.split_whitespace()) {
        Ok(())
    } else {
        Err(SetupError::NoCompiler { compiler }.into())
    }
}

fn runs<'a>(mut words: impl Iterator<Item = &'a str>) -> bool {
    words.next().is_some_and(|program| {
        let output = Command::new(program).args(words).arg("--version").output();
        output.is_ok_and(|output| output.status.success())
    })
}
