//! One or two columns of a table, as the tokens of a pretrained encoder.

use std::sync::Arc;

use gradkiln_backend::{Device, Tensor};
use gradkiln_data::inputs::card::Texts;
use gradkiln_data::table::Table;
use gradkiln_data::text::{Sequence, Sequences};
use gradkiln_data::{Dataset, Draw};

use crate::Result;
use crate::job::{Budget, Mapped, TextModel};
use crate::jobs::tensors::INPUT;
use crate::jobs::{Examples, NamedTensors};
use crate::recipe::settings::Data;

const DEFAULT_LENGTH: usize = 512;

/// The steps that a new head and the encoder below it need, as far as the epochs allow.
const STEPS: usize = 2000;
const EPOCHS: [usize; 2] = [3, 10];

pub(super) fn fit(model: &TextModel, data: &Data) -> Result<Texts> {
    let max_length = model.max_length(data.max_length, DEFAULT_LENGTH)?;
    Ok(Texts { columns: data.texts().into(), max_length, tokenizer: model.tokenizer()? })
}

/// A small table gets smaller batches, for more steps.
pub(super) fn budget(rows: usize) -> Budget {
    let batch_size = if rows < 2000 { 16 } else { 32 };
    let epochs = (STEPS * batch_size / rows.max(1)).clamp(EPOCHS[0], EPOCHS[1]) as u64;
    Budget { batch_size, epochs, ..Budget::default() }
}

/// The mean number of tokens, by a sample of the `rows`.
pub(super) fn typical_length(texts: &Texts, table: &Table, rows: &[usize]) -> Result<usize> {
    let sample = Vec::from_iter(rows.iter().copied().step_by(rows.len() / 500 + 1));
    let sequences = texts.tokenize(table, &sample, &mut Vec::new())?;
    Ok(sequences.iter().map(|it| it.ids.len()).sum::<usize>() / sample.len().max(1))
}

/// Rows differ in length, so the examples hold their `keys`, and each batch gets its tokens by those.
pub(super) struct Tokenized {
    /// Each row's index, and a checksum by which a resumed run notices other texts.
    pub(super) keys: Tensor,
    sequences: Arc<Sequences>,
}

impl Tokenized {
    pub(super) fn new(sequences: Vec<Sequence>) -> Result<Self> {
        let keys = (0..).zip(&sequences).flat_map(|(index, it)| [index, i64::from(it.checksum(0))]);
        let keys = Tensor::f_from_slice(&Vec::from_iter(keys))?.f_view([-1, 2])?;
        Ok(Self { keys, sequences: Arc::new(sequences.into()) })
    }

    pub(super) fn replace_keys(self, Examples { dataset, origin }: Examples) -> Examples {
        let sequences = self.sequences;
        let look_up = move |batch: NamedTensors| {
            let indices = Vec::<i64>::try_from(batch[INPUT].select(1, 0).to_device(Device::Cpu));
            let indices = Vec::from_iter(indices.into_iter().flatten().map(|index| index as usize));
            let (tokens, _) =
                sequences.batch(&indices, Draw::default()).expect("the keys are these rows'");
            batch.with(INPUT, tokens)
        };
        Examples { dataset: Mapped::boxed(dataset, look_up), origin }
    }
}
