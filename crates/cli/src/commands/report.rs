use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use gradkiln::Registry;

use crate::output::{Result, note, print};

#[derive(Args)]
#[command(after_help = "Example:\n  gradkiln report runs/001-convnet")]
pub(crate) struct Report {
    /// The folder of a run or of a search
    run: PathBuf,
}

impl Report {
    pub(super) fn run(self, registry: &Arc<Registry>) -> Result {
        let report = gradkiln::write_report_with(&self.run, registry.clone())?;
        report.warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
        print(&report.path.display().to_string())
    }
}
