use std::collections::BTreeMap;
use std::path::Path;

use gradkiln_inputs::card::Reads;
use gradkiln_inputs::ndarray::ArrayView;
use gradkiln_inputs::photos::decode_in_memory;
use gradkiln_inputs::table::Table;
use gradkiln_inputs::text::Sequence;
use serde::Serialize;

use crate::batch::{self, Batch};
use crate::examples::{Examples, Reading};
use crate::files::Predictions;
use crate::model::{Model, input_columns};
use crate::prediction::Prediction;
use crate::{Error, Result};

/// An exported model. Any number of threads can use one at the same time.
#[derive(Debug)]
pub struct Predictor {
    model: Model,
}

impl Predictor {
    /// Opens `NAME.onnx`, and its card `NAME.json`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, card) = (path.as_ref(), &path.as_ref().with_extension("json"));
        let read = |path| std::fs::read(path).map_err(Error::unreadable(path));
        Ok(Self { model: Model::new((path, read(path)?), (card, &read(card)?))? })
    }

    /// From the contents of both files, as `include_bytes!` or a download gives them.
    pub fn from_bytes(onnx: &[u8], card: &[u8]) -> Result<Self> {
        Ok(Self {
            model: Model::new((Path::new("the model"), onnx), (Path::new("the card"), card))?,
        })
    }

    /// The columns that a row must have. A model of pictures or arrays has none.
    pub fn columns(&self) -> Vec<&str> {
        if let Reads::Table { encoding, .. } = &self.model.reads {
            input_columns(encoding)
        } else {
            Vec::new()
        }
    }

    /// For a map or a struct with a key for each of the [`columns`](Self::columns).
    ///
    /// A value is a number, a boolean, `None`, or text as the training table spelt it.
    pub fn predict_row(&self, row: &impl Serialize) -> Result<Prediction> {
        self.predict_rows(&[row]).map(only)
    }

    /// For any number of rows, which is faster than one at a time.
    pub fn predict_rows(&self, rows: &[impl Serialize]) -> Result<Vec<Prediction>> {
        let Reads::Table { encoding, texts } = &self.model.reads else {
            return self.model.wrong_kind("a row");
        };
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let table = Table::of_objects(rows, &self.columns())?;
        let examples = Examples::of_table(table, encoding, texts.as_ref(), &mut Vec::new())?;
        let batches =
            examples.batches(None).into_iter().map(|range| self.run(examples.batch(range)?));
        Ok(batches.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Notes on the values of `rows` that training did not prepare the model for: new categories,
    /// far outliers, and gaps in a column that had none.
    pub fn surprises(&self, rows: &[impl Serialize]) -> Result<Vec<String>> {
        match &self.model.reads {
            Reads::Table { .. } if rows.is_empty() => Ok(Vec::new()),
            Reads::Table { encoding, .. } => {
                Ok(encoding.surprises(&Table::of_objects(rows, &self.columns())?)?)
            }
            _ => self.model.wrong_kind("a row"),
        }
    }

    /// For a model with one column of text. A pair of texts is a row.
    pub fn predict_text(&self, text: &str) -> Result<Prediction> {
        match self.columns()[..] {
            [column] => self.predict_row(&BTreeMap::from([(column, text)])),
            _ => self.model.answers().and(self.model.wrong_kind("one text")),
        }
    }

    /// For the contents of a JPEG, PNG, WebP or BMP file of any size.
    pub fn predict_picture(&self, file: &[u8]) -> Result<Prediction> {
        let Reads::Images { preprocess } = &self.model.reads else {
            return self.model.wrong_kind("a picture");
        };
        let pixels = preprocess.apply(&decode_in_memory(file, preprocess.levels)?)?;
        self.run(batch::of_pixels(&pixels, &self.model.input)?).map(only)
    }

    /// For a model that learnt from an NPZ file: the values of one example, with any channels first.
    pub fn predict_numbers(&self, values: &[f64]) -> Result<Prediction> {
        let shape = [&[1], &self.model.input[..]].concat();
        match (&self.model.reads, values.iter().position(|value| !value.is_finite())) {
            (Reads::Arrays, Some(at)) => {
                Err(Error::BadInput(format!("number {} is not finite", at + 1)))
            }
            (Reads::Arrays, _) if values.len() == shape.iter().product::<usize>() => {
                let example = ArrayView::from_shape(shape, values)
                    .map_err(|it| Error::Runtime(it.to_string()))?;
                self.run(batch::of_array(example)?).map(only)
            }
            _ => self.model.wrong_kind(format!("a list of {} numbers", values.len())),
        }
    }

    /// For a table, an NPZ file, a picture, or a folder of pictures or of IDX or CIFAR files.
    pub fn predict_file(&self, path: impl AsRef<Path>, how: &Reading) -> Result<Predictions<'_>> {
        self.model.answers()?;
        let mut notes = Vec::new();
        let examples = Examples::read(&self.model, path.as_ref(), how, &mut notes)?;
        Predictions::new(&self.model, examples, notes)
    }

    /// For a decoder or a byte model: the natural logarithm of the probability of each token after the first.
    pub fn score_text(&self, text: &str) -> Result<Vec<f64>> {
        let (tokens, most) = match &self.model.reads {
            Reads::Corpus { max_length, tokenizer } => (tokenizer.encode(text, true)?, *max_length),
            Reads::Bytes => (text.bytes().map(u32::from).collect(), self.model.input[0]),
            _ => return self.model.wrong_kind("a text to score"),
        };
        let mut sequence = Sequence::default();
        sequence.ids = match tokens.len() {
            ..=1 => return Ok(Vec::new()),
            count if count <= most + 1 => tokens[..count - 1].into(),
            count => {
                return Err(Error::BadInput(format!(
                    "the text has {count} tokens, and the model scores at most {}",
                    most + 1
                )));
            }
        };
        // A short context is not free, and no logit depends on what follows it.
        if matches!(self.model.reads, Reads::Bytes) && most < 6 {
            sequence.ids.resize(most, 0);
        }
        let logits: Vec<f32> = self.model.graph.run(batch::of_sequences(&[sequence])?)?;
        let rows = logits.chunks(self.model.head.outputs as usize).zip(&tokens[1..]);
        Ok(rows.map(|(logits, &next)| log_probability(logits, next as usize)).collect())
    }

    fn run(&self, batch: Batch) -> Result<Vec<Prediction>> {
        let answers = self.model.answers()?;
        let rows = answers.values(&self.model.graph.run(batch)?);
        Ok(rows.iter().map(|values| Prediction::new(answers, values)).collect())
    }
}

fn only(predictions: Vec<Prediction>) -> Prediction {
    predictions.into_iter().next().unwrap_or(Prediction { answers: Vec::new() })
}

fn log_probability(logits: &[f32], token: usize) -> f64 {
    let largest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let sum: f64 = logits.iter().map(|logit| f64::from(logit - largest).exp()).sum();
    logits.get(token).map_or(f64::NEG_INFINITY, |logit| f64::from(logit - largest) - sum.ln())
}
