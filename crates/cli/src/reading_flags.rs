//! The flags on how to read data for a trained model.

use clap::{Args, ValueEnum};
use gradkiln::Inputs;
use gradkiln::data::table::DecimalMark;

#[derive(Clone, Copy, ValueEnum)]
enum Mark {
    Point,
    Comma,
}

#[derive(Args)]
pub(crate) struct ReadingFlags {
    /// How a table writes its numbers, for when that is ambiguous
    #[arg(long, value_name = "MARK")]
    decimal_mark: Option<Mark>,

    /// The names of the columns of a table without a header; by default those of training
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    columns: Vec<String>,

    /// Leave out broken images, and list them
    #[arg(long)]
    skip_broken: bool,
}

impl ReadingFlags {
    pub(crate) fn inputs(&self, source: &str) -> Inputs {
        let mut inputs = Inputs::from(source).skip_broken(self.skip_broken).verbose(true);
        if !self.columns.is_empty() {
            inputs = inputs.columns(&self.columns);
        }
        match self.decimal_mark {
            Some(Mark::Point) => inputs.decimal_mark(DecimalMark::Point),
            Some(Mark::Comma) => inputs.decimal_mark(DecimalMark::Comma),
            None => inputs,
        }
    }
}
