//! `report.html`: gathers what a run or a study has, and hands it to `page`.

mod run;
mod scores;
mod study;

use std::path::{Path, PathBuf};

pub(crate) use run::write_run_report;
pub(crate) use study::write_study_report;

use crate::Result;
use crate::tuning::{STUDY_FILE, open_study};

pub(crate) const REPORT: &str = "report.html";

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
    let folder = folder.as_ref();
    let warning = if folder.join(STUDY_FILE).exists() {
        let (study, watched) = open_study(folder)?;
        write_study_report(folder, &study, &watched)?;
        None
    } else {
        run::report_again(folder)?
    };
    Ok(Report { path: folder.join(REPORT), warnings: Vec::from_iter(warning) })
}

fn title_of(folder: &Path) -> String {
    let whole = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    whole.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
