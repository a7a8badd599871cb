use std::path::PathBuf;

use clap::Args;
use gradkiln::{Error, Registry};

use crate::model_flags::ModelFlags;
use crate::output::{Result, finish_output, note};
use crate::process_flags::OneProcess;
use crate::reading_flags::ReadingFlags;

#[derive(Args)]
#[command(
    after_help = "Example:\n  gradkiln predict runs/001-tabm later.csv --keep id > predictions.csv"
)]
pub(crate) struct Predict {
    /// The run folder
    run: PathBuf,

    /// A table, an NPZ file, an image, or a folder of images
    path: String,

    /// Pass this column of a table through
    #[arg(long, value_name = "COLUMN")]
    keep: Vec<String>,

    /// Pass through the columns that training left out as identifiers
    #[arg(long)]
    keep_ids: bool,

    #[command(flatten)]
    reading: ReadingFlags,

    #[command(flatten)]
    one_process: OneProcess,

    #[command(flatten)]
    model: ModelFlags,
}

impl Predict {
    pub(super) fn run(self, registry: &Registry) -> Result {
        self.one_process.check("`predict` runs in one process, which uses every core")?;
        let model = self.model.open(&self.run, registry)?;
        let predictions = model.predict(self.reading.inputs(&self.path))?;
        predictions.notes().iter().for_each(|text| note(text));
        let mut keep = if self.keep_ids { predictions.identifiers() } else { Vec::new() };
        if self.keep_ids && keep.is_empty() {
            note("warning: `--keep-ids` finds no column that training left out as an identifier");
        }
        keep.retain(|&name| !self.keep.iter().any(|kept| kept == name));
        keep.extend(self.keep.iter().map(String::as_str));
        match predictions.write_csv(std::io::stdout().lock(), &keep) {
            Err(Error::Output(cause)) => finish_output(Err(cause)),
            outcome => Ok(outcome?),
        }
    }
}
