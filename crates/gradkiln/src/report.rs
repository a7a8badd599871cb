//! `report.html` for a folder that exists.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gradkiln_backend::internal::write_atomically;
use gradkiln_report::learning_rate_page;
use gradkiln_train::LrCurve;

use crate::files::{REPORT, SEARCH};
use crate::run::report_again;
use crate::tuning::{open_study, write_study_report};
use crate::{Registry, Result};

/// A report that has been written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The file.
    pub path: PathBuf,
    /// What it lacks, and why.
    pub warnings: Vec<String>,
}

/// Writes `report.html`, one file that needs no network, into the folder of a run or a search.
pub fn write_report(folder: impl AsRef<Path>) -> Result<Report> {
    write_report_with(folder, Registry::shared_builtin())
}

/// As [`write_report`], for a run that names a job, network or optimizer of your own.
pub fn write_report_with(
    folder: impl AsRef<Path>,
    registry: impl Into<Arc<Registry>>,
) -> Result<Report> {
    let folder = folder.as_ref();
    let warning = if folder.join(SEARCH).exists() {
        let (study, watched) = open_study(folder)?;
        write_study_report(folder, &study, &watched)?;
        None
    } else {
        report_again(folder, &registry.into())?
    };
    Ok(Report { path: folder.join(REPORT), warnings: Vec::from_iter(warning) })
}

/// Plots what [`Trainer::find_lr`](gradkiln_train::Trainer::find_lr) found, as one HTML file.
pub fn write_lr_plot(curve: &LrCurve, path: impl AsRef<Path>) -> Result<()> {
    let page = learning_rate_page(&curve.lrs, [&curve.losses, &curve.smoothed], curve.suggestion);
    Ok(write_atomically(path.as_ref(), page.as_bytes())?)
}
