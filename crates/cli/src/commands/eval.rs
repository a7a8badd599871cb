use std::path::PathBuf;

use clap::Args;
use gradkiln::Registry;

use crate::model_flags::ModelFlags;
use crate::output::{Result, note, print, table};
use crate::process_flags::OneProcess;
use crate::reading_flags::ReadingFlags;

#[derive(Args)]
#[command(after_help = "Example:\n  gradkiln eval runs/001-tabm --data later.csv")]
pub(crate) struct Eval {
    /// The run folder
    run: PathBuf,

    /// A file or an image folder, or a data set, of which the test split is taken
    #[arg(long, value_name = "NAME|PATH")]
    data: String,

    /// Print one flat JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    reading: ReadingFlags,

    #[command(flatten)]
    one_process: OneProcess,

    #[command(flatten)]
    model: ModelFlags,
}

impl Eval {
    pub(super) fn run(self, registry: &Registry) -> Result {
        self.one_process.check("`eval` runs in one process, which uses every core")?;
        let evaluation =
            self.model.open(&self.run, registry)?.evaluate(self.reading.inputs(&self.data))?;
        evaluation.notes.iter().for_each(|text| note(text));
        print(&match self.json {
            true => format!("{:#}", serde_json::json!(evaluation.metrics)),
            false => table(&Vec::from_iter(
                evaluation.metrics.into_iter().map(|(name, value)| [name, format!("{value:.6}")]),
            )),
        })
    }
}
