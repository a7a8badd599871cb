use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;
use gradkiln::Registry;

use crate::model_flags::ModelFlags;
use crate::output::{Result, finish_output, note};

#[derive(Args)]
#[command(
    after_help = "Example:\n  gradkiln generate runs/001-byte-gpt --prompt ROMEO: --length 300"
)]
pub(crate) struct Generate {
    /// The run folder of a byte model
    run: PathBuf,

    /// The text to go on from, which is printed first
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    prompt: String,

    /// The number of bytes to write after it
    #[arg(long, value_name = "N", default_value_t = 500)]
    length: usize,

    /// 0 always takes the likeliest byte, and 1 samples from the model's own probabilities
    #[arg(long, default_value_t = 0.8, allow_negative_numbers = true)]
    temperature: f64,

    /// The seed for sampling
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    model: ModelFlags,
}

impl Generate {
    pub(super) fn run(self, registry: &Registry) -> Result {
        if self.model.batch_size.is_some_and(|size| size.get() > 1) {
            note("warning: `--batch-size` does nothing for one prompt");
        }
        let model = self.model.open(&self.run, registry)?;
        let written =
            model.generate(self.prompt.as_bytes(), self.temperature, self.seed)?.take(self.length);
        let mut out = std::io::stdout().lock();
        // A file gets the bytes alone, and a terminal its prompt back on a new line.
        let ending = out.is_terminal().then_some(b'\n');
        for byte in self.prompt.bytes().map(Ok).chain(written).chain(ending.map(Ok)) {
            if let Err(cause) = out.write_all(&[byte?]).and_then(|()| out.flush()) {
                return finish_output(Err(cause));
            }
        }
        Ok(())
    }
}
