//! A language model on a folder of text files of any size. Kill it, and the same command goes on:
//! `cargo run --release --example stream SHARDS_FOLDER RUN_FOLDER [STEPS]`.

use std::io::{BufReader, ErrorKind, Read};
use std::path::Path;

use gradkiln::data::{self, Stream};
use gradkiln::models::networks::{Architecture, ByteGpt};
use gradkiln::optim::{rules::AdamW, schedules::Cosine};
use gradkiln::prelude::*;
use gradkiln::train::{Checkpoints, Every, sinks::JsonLines};

const CONTEXT: i64 = 64;
type Window = [u8; CONTEXT as usize + 1];

fn windows(path: &Path) -> data::Result<impl Iterator<Item = data::Result<Window>> + use<>> {
    let (mut file, mut window) = (BufReader::new(std::fs::File::open(path)?), [0; _]);
    Ok(std::iter::from_fn(move || match file.read_exact(&mut window) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => None,
        read => Some(read.map(|()| window).map_err(Into::into)),
    }))
}

struct NextByte {
    params: Params,
    network: Box<dyn ModuleT>,
}

impl Task for NextByte {
    type Batch = Tensor;

    fn params(&self) -> &Params {
        &self.params
    }

    fn step(&mut self, bytes: &Tensor, cx: &mut Context) -> TaskResult<Tensor> {
        let logits = self.network.forward_t(&bytes.narrow(1, 0, CONTEXT), cx.is_training());
        Ok(cross_entropy(&logits, &bytes.narrow(1, 1, CONTEXT)))
    }
}

fn main() -> TaskResult<()> {
    let arguments = Vec::from_iter(std::env::args());
    let [_, shards, run, steps @ ..] = &arguments[..] else {
        return Err("give the two folders".into());
    };
    let steps = steps.first().map_or(Ok(2000), |steps| steps.parse())?;

    let files = std::fs::read_dir(shards)?
        .map(|entry| Ok(entry?.path()))
        .collect::<TaskResult<Vec<_>>>()?;
    let collate = |windows: Vec<Window>, _| Ok(Tensor::from_slice2(&windows).to_kind(Kind::Int64));
    let train = Loader::streamed(Stream::of_files(files, windows, collate)?, 16)?.shuffled(0);

    gradkiln::tch::manual_seed(0);
    let mut params = Params::new(DeviceChoice::Auto.resolve()?);
    let network =
        ByteGpt::default().num_layers(2).dropout(0.1).build(&mut params, &[CONTEXT], 256)?;
    let optimizer = Optimizer::builder(AdamW::default()).lr(3e-3).schedule(Cosine::new(steps));
    let (mut optimizer, mut task) = (optimizer.build(&params)?, NextByte { params, network });

    let mut trainer = Trainer::new()
        .max_steps(steps)
        .log_every(5)
        .checkpoints(
            Checkpoints::new(format!("{run}/checkpoints")).every(Every::Steps(20)).resume(true),
        )
        .sink(JsonLines::open(format!("{run}/metrics.jsonl"))?)
        .sink(Terminal::new());
    trainer.fit(&mut task, &mut optimizer, &train, None)?.finish()?;
    Ok(task.params.save(format!("{run}/model.safetensors"))?)
}
