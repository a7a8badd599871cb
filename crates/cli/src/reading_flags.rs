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

    /// Leave out broken images, and list them
    #[arg(long)]
    skip_broken: bool,
}

impl ReadingFlags {
    pub(crate) fn inputs(&self, source: &str) -> Inputs {
        let inputs = Inputs::from(source).skip_broken(self.skip_broken).verbose(true);
        match self.decimal_mark {
            Some(Mark::Point) => inputs.decimal_mark(DecimalMark::Point),
            Some(Mark::Comma) => inputs.decimal_mark(DecimalMark::Comma),
            None => inputs,
        }
    }
}
