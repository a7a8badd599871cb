//! `check-installs`: every way to get gradkiln, tried as a new user would.

mod readme;
mod sandbox;

use std::fs::File;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use serde_json::Value;

use crate::process::{print, say};
use crate::workspace::Workspace;
use crate::{dist, files, sample};
use readme::Readme;
use sandbox::Sandbox;

/// Guessing gets 0.1 of the sample right, and a linear model about 0.8.
const MIN_ACCURACY: f64 = 0.75;
/// The package that each README has the user make.
const PROJECT: &str = "hello";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Route {
    Archive,
    Cli,
    Gradkiln,
    Optim,
    Metrics,
    Search,
}

impl Route {
    /// The search comes before anything has put libtorch in the cache.
    pub(crate) const ALL: [Self; 6] =
        [Self::Archive, Self::Search, Self::Cli, Self::Gradkiln, Self::Optim, Self::Metrics];

    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Each route but the archive is the README of the crate that it is named after.
    fn readme(self) -> Option<String> {
        (self != Self::Archive).then(|| format!("crates/{}/README.md", self.name()))
    }
}

/// A route that fails does not stop the others.
pub(crate) fn check(workspace: &Workspace, routes: &[Route]) -> Result<()> {
    let sandbox = Sandbox::new(workspace)?;
    let mut table = vec!["| install | result |\n|---|---|".to_owned()];
    let mut all_work = true;
    for &route in routes {
        say(&format!("\n== {}", route.name()));
        let outcome = try_route(workspace, &sandbox, route);
        all_work &= outcome.is_ok();
        let result = outcome.unwrap_or_else(|error| format!("**failed**: {error:#}"));
        say(&result);
        table.push(format!("| {} | {result} |", route.name()));
    }
    print(&table.join("\n"))?;
    ensure!(all_work, "an install failed; its files are in {}", sandbox.home().display());
    sandbox.remove()
}

fn try_route(workspace: &Workspace, sandbox: &Sandbox, route: Route) -> Result<String> {
    let Some(readme) = route.readme() else {
        return unpack_archive(workspace, sandbox);
    };
    let readme = Readme::read(&workspace.path(&readme))?;
    // Each project replaces the last, since `torch-sys` is compiled again for each folder.
    let project = sandbox.home().join(PROJECT);
    files::remove(&project)?;

    let (mut folder, mut last_output) = (sandbox.home().to_owned(), None);
    for command in readme.commands() {
        match command[..] {
            ["cd", into] => folder.push(into),
            ["gradkiln", "train"] => return train(sandbox, &sandbox.installed("gradkiln")),
            // `cargo run` would help the program to find its libraries.
            ["cargo", "run", "--release"] => {
                files::write(&project.join("src/main.rs"), readme.program())?;
                sample::unzip(&workspace.path(sample::FOLDER), &project.join("data"))?;
                sandbox.run_step(&folder, &["cargo", "build", "--release"])?;
                last_output =
                    Some(sandbox.run_without_env(&sandbox.built(PROJECT), &[], &folder)?);
            }
            _ => sandbox.run_step(&folder, &command)?,
        }
    }

    let output = last_output.context("the README runs nothing")?;
    let last_line = output.lines().last().context("the program printed nothing")?;
    if route == Route::Search {
        let lock_file = String::from_utf8(files::read(&project.join("Cargo.lock"))?)?;
        ensure!(!lock_file.contains("torch-sys"), "it depends on libtorch");
        return Ok(format!("{last_line}, with no libtorch"));
    }
    check_accuracy(last_line.strip_prefix("accuracy ").and_then(|number| number.parse().ok()))
}

fn unpack_archive(workspace: &Workspace, sandbox: &Sandbox) -> Result<String> {
    let archive = dist::build(workspace)?;
    let destination = sandbox.home().join("unpacked here, é");
    (File::open(&archive)
        .and_then(|file| tar::Archive::new(GzDecoder::new(file)).unpack(&destination)))
    .with_context(|| format!("cannot unpack {}", archive.display()))?;
    let folder = destination.join(files::name(&archive).trim_end_matches(".tar.gz"));
    let program = folder.join("bin").join(files::name(&sandbox.installed("gradkiln")));

    // This machine has the libtorch that it was built with, and others will not.
    if cfg!(target_os = "linux") {
        // Its status is that of the whole machine, which has no home folder here.
        let doctor = Command::new(&program).arg("doctor").env_clear().output();
        let doctor = doctor.with_context(|| format!("cannot run {}", program.display()))?;
        let output = String::from_utf8_lossy(&[doctor.stdout, doctor.stderr].concat()).into_owned();
        let libraries = folder.join("lib").canonicalize()?;
        ensure!(
            output.contains(&*libraries.to_string_lossy()),
            "its libtorch is not in use: {output}"
        );
    }
    train(sandbox, &program)
}

fn train(sandbox: &Sandbox, gradkiln: &Path) -> Result<String> {
    let summary = sandbox.run_without_env(gradkiln, &["train", "--json"], sandbox.home())?;
    let summary: Value = serde_json::from_str(&summary).context("its summary is not JSON")?;
    check_accuracy(summary["metrics"]["test/accuracy"].as_f64())
}

fn check_accuracy(accuracy: Option<f64>) -> Result<String> {
    let accuracy = accuracy.context("it reported no accuracy")?;
    ensure!(accuracy >= MIN_ACCURACY, "its accuracy on the sample is only {accuracy}");
    Ok(format!("trains the sample to {:.1}%", 100.0 * accuracy))
}
