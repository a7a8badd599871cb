//! An LSTM puts the spaces back in lines of text: `cargo run --release --example tagger TEXT_FILE`.

use gradkiln::data::{Collated, Padded, samplers::ByLength};
use gradkiln::metrics::{Accuracy, PredictionKind, Problem};
use gradkiln::models::layers::{Embedding, Linear, Lstm, RecurrentOptions};
use gradkiln::models::losses::IGNORED;
use gradkiln::optim::rules::AdamW;
use gradkiln::prelude::*;

/// The letters of a line without its spaces, and for each a 1 if it starts a word.
type Line = (Vec<i64>, Vec<i64>);

fn tag(line: &str) -> Line {
    let words = line.split_whitespace().take(20).flat_map(|word| word.bytes().enumerate());
    words.map(|(at, letter)| (i64::from(letter.to_ascii_lowercase()), i64::from(at == 0))).unzip()
}

fn loader(lines: Vec<Line>) -> TaskResult<Loader<(Padded, Padded)>> {
    let sampler = ByLength::new(lines.iter().map(|line| line.0.len()), 16)?;
    let padded = Collated::new(lines, |lines: &[&Line], _| {
        let letters = Padded::new(lines.iter().map(|line| Tensor::from_slice(&line.0)), 0)?;
        let tags =
            Padded::new(lines.iter().map(|line| Tensor::from_slice(&line.1)), IGNORED as f64)?;
        Ok((letters.per_position(), tags))
    });
    Ok(Loader::with_sampler(padded, sampler)?)
}

struct Tagger {
    params: Params,
    embed: Embedding,
    lstm: Lstm,
    head: Linear,
}

impl Task for Tagger {
    type Batch = (Padded, Padded);

    fn params(&self) -> &Params {
        &self.params
    }

    fn step(&mut self, (letters, tags): &Self::Batch, cx: &mut Context) -> TaskResult<Tensor> {
        let vectors = letters.values.apply(&self.embed);
        let (features, _) = self.lstm.forward_padded(&vectors, &letters.lengths, cx.is_training());
        let logits = features.apply(&self.head);
        let problem = Problem::multiclass(PredictionKind::Logits).ignore_index(IGNORED);
        cx.log("accuracy", &Accuracy::new(problem), (&logits, &tags.values))?;
        Ok(cross_entropy(&logits, &tags.values))
    }
}

fn main() -> TaskResult<()> {
    let text = std::fs::read_to_string(std::env::args().nth(1).ok_or("give a text file")?)?;
    let mut train = Vec::from_iter(text.lines().map(tag).filter(|line| !line.0.is_empty()));
    let val = train.split_off(train.len() * 9 / 10);
    let (train, val) = (loader(train)?, loader(val)?);

    gradkiln::tch::manual_seed(0);
    let mut params = Params::new(DeviceChoice::Auto.resolve()?);
    let embed = Embedding::new(params.scope("embed"), 256, 32)?;
    let lstm =
        Lstm::new(params.scope("lstm"), 32, 64, RecurrentOptions::default().bidirectional(true))?;
    let head = Linear::new(params.scope("head"), 128, 2)?;
    let mut optimizer = Optimizer::builder(AdamW::default()).lr(1e-2).build(&params)?;

    let mut trainer = Trainer::new().max_epochs(8).sink(Terminal::new());
    let summary = trainer
        .fit(&mut Tagger { params, embed, lstm, head }, &mut optimizer, &train, &val)?
        .finish()?;
    println!("accuracy {:.3}", summary.value("val/accuracy")?);
    Ok(())
}
