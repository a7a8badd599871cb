//! Finding an installed PyTorch, and downloading wheels with pip.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use super::platform::Wheel;
use crate::download::cache::create_empty;
use crate::download::compiler::runs;
use crate::download::progress::Reporter;
use crate::download::remote::Failures;
use crate::libtorch::python_path;
use crate::{Error, Libtorch, Release};

const PYTHONS: [&str; 2] = ["python3", "python"];
const PIPS: [&[&str]; 4] =
    [&["python3", "-m", "pip"], &["python", "-m", "pip"], &["pip3"], &["pip"]];

/// The libtorch of an installed PyTorch of the right version. The import proves that it loads.
pub(super) fn installed_pytorch(release: Release) -> Option<Libtorch> {
    const PRINT_FOLDER: &str = "import torch; print(torch.__path__[0])";
    PYTHONS
        .iter()
        .find_map(|python| Libtorch::at(python_path(python, PRINT_FOLDER)?, Some(release)).ok())
}

/// The arguments that make any pip, under any Python, pick exactly this wheel.
pub(super) fn arguments_for(wheel: &Wheel) -> Vec<String> {
    let mut fields = wheel.file.trim_end_matches(".whl").split('-');
    let (name, version) = (fields.next().unwrap_or(""), fields.next().unwrap_or(""));
    let platforms = fields.next_back().unwrap_or("").split('.');
    let options = ["--no-deps", "--implementation=cp", "--python-version=3.12"].map(String::from);
    let options = options.into_iter().chain(platforms.map(|tag| format!("--platform={tag}")));
    // With `==`, a build such as `2.11.0+cpu` from an extra index would be preferred.
    options.chain([format!("{name}==={version}")]).collect()
}

/// Runs `pip download`, which knows the user's index, proxy and certificates.
///
/// It returns whether that worked, and if not, adds pip's reason to `failures`.
pub(super) fn pip_download(
    arguments: &[impl AsRef<str>],
    into: &Path,
    reporter: Reporter,
    failures: &mut Failures,
) -> Result<bool, Error> {
    let Some(words) = PIPS.into_iter().find(|words| runs(words)) else {
        failures.push("pip is not installed".into());
        return Ok(false);
    };
    // The system's temporary folder may be small, and pip passes everything through it.
    let scratch = into.with_file_name("pip-scratch");
    create_empty(&scratch)?;
    let mut pip = Command::new(words[0]);
    pip.args(&words[1..]).env("TMPDIR", &scratch);
    pip.args(["download", "--only-binary=:all:", "--no-input", "--disable-pip-version-check"]);
    pip.arg("--dest").arg(into).args(arguments.iter().map(AsRef::as_ref));
    pip.stdout(if reporter == Reporter::Terminal { io::stderr().into() } else { Stdio::null() });
    let output = pip.output();
    fs::remove_dir_all(&scratch).map_err(Error::io("delete", &scratch))?;
    let stderr = match output {
        Ok(output) if output.status.success() => return Ok(true),
        Ok(output) => String::from_utf8_lossy(&output.stderr).into_owned(),
        Err(error) => error.to_string(),
    };
    // No other source can help with that.
    if stderr.contains("No space left on device") {
        return Err(Error::io("write", into)(io::ErrorKind::StorageFull.into()));
    }
    let last = stderr.lines().rfind(|line| !line.trim().is_empty());
    failures.push(format!("pip failed: {}", last.unwrap_or("it gave no reason")));
    Ok(false)
}
