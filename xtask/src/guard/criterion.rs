//! One short measurement from a criterion program.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::files;
use crate::process::quiet_output;
use crate::workspace::Workspace;

/// Many short runs beat a few long ones, since each process has a speed of its own.
const QUICK_RUN: [&str; 5] = [
    "--warm-up-time=0.05",
    "--measurement-time=0.2",
    "--sample-size=10",
    "--nresamples=100",
    "--noplot",
];

pub(super) struct Criterion<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) program: PathBuf,
}

impl Criterion<'_> {
    pub(super) fn list(&self, filter: Option<&OsStr>) -> Result<Vec<String>> {
        let listing = quiet_output(self.command().arg("--list").args(filter))?;
        let names = listing.lines().filter_map(|line| line.strip_suffix(": benchmark"));
        Ok(names.map(String::from).collect())
    }

    /// The nanoseconds of one iteration.
    pub(super) fn time(&self, name: &str) -> Result<f64> {
        files::remove(&self.home())?;
        quiet_output(self.command().args(QUICK_RUN).args(["--exact", name]))?;
        let results = files::walk(&self.home())?;
        let samples = (results.iter().find(|path| path.ends_with("new/sample.json")))
            .with_context(|| format!("criterion saved no samples of `{name}`"))?;
        lower_quartile(&files::read(samples)?)
            .with_context(|| format!("cannot understand {}", samples.display()))
    }

    fn command(&self) -> Command {
        let mut command = self.workspace.command(&self.program);
        command.arg("--bench").env("CRITERION_HOME", self.home());
        command.current_dir(self.workspace.path("benches"));
        command
    }

    fn home(&self) -> PathBuf {
        self.workspace.target("against/criterion")
    }
}

/// Not the median, since whatever disturbs a sample makes it slower.
fn lower_quartile(samples: &[u8]) -> Option<f64> {
    let samples: Value = serde_json::from_slice(samples).ok()?;
    let totals = samples["times"].as_array()?.iter().zip(samples["iters"].as_array()?);
    let mut times: Vec<f64> = totals
        .map(|(time, count)| Some(time.as_f64()? / count.as_f64()?))
        .collect::<Option<_>>()?;
    times.sort_by(f64::total_cmp);
    times.get(times.len() / 4).copied().filter(|time| time.is_normal() && *time > 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_per_iteration_and_is_never_made_up() {
        let samples = br#"{"iters": [1.0, 2.0, 3.0, 4.0], "times": [90.0, 14.0, 15.0, 32.0]}"#;
        assert_eq!(lower_quartile(samples), Some(7.0));
        for bad in [r#"{"iters": [], "times": []}"#, r#"{"iters": [0], "times": [1]}"#, "{}", ""] {
            assert_eq!(lower_quartile(bad.as_bytes()), None, "{bad}");
        }
    }
}
