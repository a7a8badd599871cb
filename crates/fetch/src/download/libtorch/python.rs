//! What the user's Python can do for us, if there is one.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use super::platform::Wheel;
use crate::Libtorch;
use crate::download::progress::Reporter;

const PYTHONS: [&str; 2] = ["python3", "python"];
const PIPS: [&[&str]; 4] =
    [&["python3", "-m", "pip"], &["python", "-m", "pip"], &["pip3"], &["pip"]];

/// The libtorch of an installed PyTorch of the right version. The import proves that it loads.
pub(super) fn installed_pytorch() -> Option<Libtorch> {
    const PRINT_FOLDER: &str = "import torch; print(torch.__path__[0])";
    PYTHONS.iter().find_map(|python| {
        let mut command = Command::new(python);
        let output = command.args(["-X", "utf8", "-c", PRINT_FOLDER]).output();
        let output = output.ok().filter(|output| output.status.success())?;
        Libtorch::at(String::from_utf8_lossy(&output.stdout).lines().last()?).ok()
    })
}

/// The arguments that make any pip, under any Python, pick exactly this wheel.
pub(super) fn arguments_for(wheel: &Wheel) -> Vec<String> {
    let mut fields = wheel.file.trim_end_matches(".whl").split('-');
    let (name, version) = (fields.next(), fields.next());
    // With `==`, a build such as `2.11.0+cpu` from an extra index would be preferred.
    let requirement = format!("{}==={}", name.unwrap_or(""), version.unwrap_or(""));
    let platforms = fields.next_back().unwrap_or("").split('.');
    ["--no-deps", "--implementation=cp", "--python-version=3.12"]
        .map(String::from)
        .into_iter()
        .chain(platforms.map(|tag| format!("--platform={tag}")))
        .chain([requirement])
        .collect()
}

/// Runs `pip download`, which knows the user's index, proxy and certificates. An error is the reason.
pub(super) fn pip_download(
    arguments: &[impl AsRef<str>],
    into: &Path,
    reporter: Reporter,
) -> Result<(), String> {
    let mut pip = find_pip().ok_or("pip is not installed")?;
    pip.args(["download", "--only-binary=:all:", "--no-input"])
        .arg("--disable-pip-version-check")
        .arg("--dest")
        .arg(into)
        .args(arguments.iter().map(AsRef::as_ref))
        .stdout(match reporter {
            Reporter::Terminal => Stdio::from(io::stderr()),
            Reporter::Silent | Reporter::Log => Stdio::null(),
        });
    let output = (pip.output()).map_err(|error| format!("pip did not start: {error}"))?;
    if output.status.success() {
        return Ok(());
    }
    let complaints = String::from_utf8_lossy(&output.stderr);
    let last = complaints.lines().rfind(|line| !line.trim().is_empty());
    Err(format!("pip failed: {}", last.unwrap_or("it gave no reason")))
}

fn find_pip() -> Option<Command> {
    let command = |words: &[&str]| {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]);
        command
    };
    let runs = |words: &&[&str]| {
        let output = command(words).arg("--version").output();
        output.is_ok_and(|output| output.status.success())
    };
    PIPS.into_iter().find(runs).map(command)
}
