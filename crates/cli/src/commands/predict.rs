use std::path::PathBuf;

use clap::Args;
use gradkiln::{Error, Registry};

use super::open_model;
use crate::output::{Result, finish_output, note};
use crate::process_flags::OneProcess;
use crate::reading_flags::ReadingFlags;

#[derive(Args)]
#[command(
    after_help = "Example:\n  gradkiln predict runs/001-mlp later.csv --keep id > predictions.csv"
)]
pub(crate) struct Predict {
    /// The run folder
    run: PathBuf,

    /// A table, an NPZ file, an image, or a folder of images
    path: String,

    /// Pass this column of a table through
    #[arg(long, value_name = "COLUMN")]
    keep: Vec<String>,

    #[command(flatten)]
    reading: ReadingFlags,

    #[command(flatten)]
    one_process: OneProcess,
}

impl Predict {
    pub(super) fn run(self, registry: &Registry) -> Result {
        self.one_process.check("`predict` runs in one process, which uses every core")?;
        let model = open_model(&self.run, registry)?;
        let predictions = model.predict(self.reading.inputs(&self.path))?;
        predictions.notes().iter().for_each(|text| note(text));
        match predictions.write_csv(std::io::stdout().lock(), &self.keep) {
            Err(Error::Output(cause)) => finish_output(Err(cause)),
            outcome => Ok(outcome?),
        }
    }
}
