use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;
use gradkiln::data::text::Message;
use gradkiln::{Prompt, Registry, Sampling};

use crate::model_flags::ModelFlags;
use crate::output::{Failure, Result, finish_output, note};

#[derive(Args)]
#[command(after_help = "Examples:
  gradkiln generate runs/001-byte-gpt --prompt ROMEO: --length 300
  gradkiln generate hf:HuggingFaceTB/SmolLM2-135M-Instruct --chat --prompt 'What is Rust?'")]
pub(crate) struct Generate {
    /// The run folder of a byte model or a decoder; or a decoder, as hf:OWNER/NAME or a folder
    run: PathBuf,

    /// The text to go on from, which is printed first; with --chat, the user's message
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    prompt: String,

    /// Apply the decoder's chat template, and print only the answer
    #[arg(long)]
    chat: bool,

    /// The system message of the chat
    #[arg(long, value_name = "TEXT", requires = "chat")]
    system: Option<String>,

    /// The most bytes or tokens to write
    #[arg(long, value_name = "N", default_value_t = 500)]
    length: usize,

    /// End before this text, as at the model's own stop tokens; repeat the flag for several
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    stop: Vec<String>,

    /// 0 always takes the likeliest one, and 1 samples from the model's own probabilities
    #[arg(long, default_value_t = 0.8, allow_negative_numbers = true)]
    temperature: f64,

    /// Sample among this many of the likeliest
    #[arg(long, value_name = "N")]
    top_k: Option<usize>,

    /// Sample among the fewest likeliest that together have this probability
    #[arg(long, value_name = "P", default_value_t = 1.0)]
    top_p: f64,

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
        let sampling = Sampling::default()
            .temperature(self.temperature)
            .top_k(self.top_k)
            .top_p(self.top_p)
            .seed(self.seed);
        if !model.is_decoder() {
            if self.chat {
                return Err(Failure::new(2, "`--chat` needs a decoder with a chat template"));
            }
            let bytes = model.generate_bytes(self.prompt.as_bytes(), &sampling)?;
            return self.print(bytes.map(|byte| byte.map(|byte| vec![byte])));
        }
        let system = self.system.iter().map(|text| Message::new("system", text));
        let messages = Vec::from_iter(system.chain([Message::new("user", &self.prompt)]));
        let prompt = if self.chat { Prompt::Chat(&messages) } else { Prompt::Text(&self.prompt) };
        self.print(model.generate_text(prompt, &sampling)?.map(|text| text.map(String::into_bytes)))
    }

    /// Each piece as it comes, but for what may turn out to be the start of a stop text.
    fn print(&self, pieces: impl Iterator<Item = gradkiln::Result<Vec<u8>>>) -> Result {
        let mut out = std::io::stdout().lock();
        // A file gets the bytes alone, and a terminal its prompt back on a new line.
        let ending = if out.is_terminal() { "\n" } else { "" };
        let mut write = |bytes: &[u8]| out.write_all(bytes).and_then(|()| out.flush());
        let (mut outcome, mut held) =
            (write(if self.chat { b"" } else { self.prompt.as_bytes() }), Vec::new());
        for piece in pieces.take(self.length) {
            held.extend(piece?);
            let first = |matches: fn(&[u8], &[u8]) -> bool| {
                (0..held.len())
                    .find(|&at| self.stop.iter().any(|stop| matches(&held[at..], stop.as_bytes())))
            };
            if let Some(end) = first(|rest, stop| rest.starts_with(stop)) {
                held.truncate(end);
                break;
            }
            let clear = first(|rest, stop| stop.starts_with(rest)).unwrap_or(held.len());
            outcome = outcome.and_then(|()| write(held.drain(..clear).as_slice()));
            if outcome.is_err() {
                break;
            }
        }
        finish_output(outcome.and_then(|()| write(&[&held, ending.as_bytes()].concat())))
    }
}
