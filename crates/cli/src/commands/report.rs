use std::path::PathBuf;

use clap::Args;

use crate::output::{Result, note, print};

#[derive(Args)]
#[command(after_help = "Example:\n  gradkiln report runs/001-convnet")]
pub(crate) struct Report {
    /// The folder of a run or of a search
    run: PathBuf,
}

impl Report {
    pub(super) fn run(self) -> Result {
        let report = gradkiln::write_report(&self.run)?;
        report.warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
        print(&report.path.display().to_string())
    }
}
