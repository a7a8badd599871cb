//! Texts, prompts and conversations, for a pretrained decoder.

use std::path::Path;

use gradkiln_data::text::{Corpus, Sequence, Sequences, Tokenizer, pack};
use gradkiln_data::{DataKind, Split, split_by_group, split_by_order};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Fitted, Input, InputKind, NewData, Parts, READS, Request, from_card};
use crate::job::{Card, Mapped, TextModel};
use crate::jobs::examples::Numbered;
use crate::jobs::signature::LANGUAGE;
use crate::jobs::tensors::{INPUT, LABELS};
use crate::jobs::{Examples, Head, NamedTensors, Signature, TrainingData};
use crate::{Error, Result};

const DEFAULT_LENGTH: usize = 512;

/// By default. More would cost time in every epoch, and tell no more.
const MAX_VALIDATION_TOKENS: f64 = 50_000.0;

/// With fewer documents, the end of the file validates.
const MIN_DOCUMENTS: usize = 10;

pub(super) const CORPUS: InputKind = InputKind {
    name: "corpus",
    noun: "texts for a decoder",
    keys: &["data.max_length"],
    is_bytes: false,
    recognises: |probe| {
        probe.network_is_decoder && matches!(probe.format, DataKind::Bytes | DataKind::Table)
    },
    base_recipe: |_| Ok("language"),
    fit,
    from_card: from_card::<CorpusInput>,
};

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename = "corpus")]
struct CorpusInput {
    max_length: usize,
    tokenizer: Tokenizer,
}

/// Adds what a run would store of the input, for a decoder that has had none.
pub(crate) fn describe_untrained(card: &mut Card, model: &TextModel) -> Result<()> {
    let (input, signature) = CorpusInput::of(model, None)?;
    card.set(READS, input);
    card.set_fields(&signature);
    Ok(())
}

fn fit(request: &Request) -> Result<(Fitted, Parts)> {
    let (data, path) = (&request.settings.data, request.source.path(request.data.verbose)?);
    let model =
        request.text_model.ok_or(Error::BadInput("texts need a pretrained decoder".into()))?;
    let (input, signature) = CorpusInput::of(model, data.max_length)?;
    let corpus = input.read_corpus(&path)?;

    let tokens: usize = corpus.examples.iter().map(|example| example.ids.len()).sum();
    let most = if data.val.is_none() { MAX_VALIDATION_TOKENS / tokens as f64 } else { 1.0 };
    let split =
        data.val_fraction().map(|share| hold_out(&corpus, share.min(most), request.settings.seed));
    let advice =
        "it has one example, so none can be held out: give `--val none`, or a lower `--max-length`";
    let split = split.transpose().map_err(|_| Error::bad_file(&path, advice))?;
    let mut training = TrainingData::of_all(corpus.examples.len(), split);
    let trained =
        corpus.examples.iter().flat_map(|it| &it.labels).filter(|&&label| label >= 0).count();
    training.notes =
        [&corpus.notes[..], &[format!("{tokens} tokens, of which {trained} count in the loss")]]
            .concat();

    let row = if corpus.is_plain { input.max_length } else { tokens / corpus.examples.len() };
    model.check_batch(request.settings.train.batch_size.or(1).saturating_mul(row).min(tokens))?;
    let parts = input.parts(corpus, &training)?;
    Ok((Fitted::new(json!(input), signature, training), parts))
}

/// Whole documents if there are enough, so that no copy or other part of one is trained on.
fn hold_out(corpus: &Corpus, share: f64, seed: u64) -> gradkiln_data::Result<Split> {
    let documents = std::collections::HashSet::<_>::from_iter(&corpus.documents).len();
    if documents >= MIN_DOCUMENTS || (documents > 1 && !corpus.is_plain) {
        return split_by_group(&corpus.documents, share, seed);
    }
    split_by_order(&Vec::from_iter((0..corpus.examples.len()).map(|index| index as f64)), share)
}

impl CorpusInput {
    fn of(model: &TextModel, max_length: Option<usize>) -> Result<(Self, Signature)> {
        let max_length = model.max_length(max_length, DEFAULT_LENGTH)?;
        let signature = Signature::new(
            vec![2, max_length as i64],
            Head::new(LANGUAGE, model.config.vocabulary()),
        );
        Ok((Self { max_length, tokenizer: model.tokenizer()? }, signature))
    }

    fn read_corpus(&self, path: &Path) -> Result<Corpus> {
        Ok(Corpus::read(path, &self.tokenizer, self.max_length)?)
    }

    fn examples(&self, sequences: Vec<Sequence>, is_plain: bool) -> Examples {
        let rows =
            Sequences::from(if is_plain { pack(sequences, self.max_length) } else { sequences });
        let name = |(input, labels)| NamedTensors::from([(INPUT, input), (LABELS, labels)]);
        Examples { dataset: Mapped::boxed(Box::new(rows), name), origin: Box::new(Numbered) }
    }

    fn parts(&self, mut corpus: Corpus, training: &TrainingData) -> Result<Parts> {
        let (train, val) = training.split(corpus.examples.len())?;
        let mut take = |indices: Vec<usize>| {
            let sequences =
                indices.into_iter().map(|index| std::mem::take(&mut corpus.examples[index]));
            self.examples(sequences.collect(), corpus.is_plain)
        };
        Ok(Parts::new(take(train), val.map(take)))
    }
}

impl Input for CorpusInput {
    fn describe(&self, _size: &str) -> String {
        format!("rows of up to {} tokens", self.max_length)
    }

    fn reload(&self, request: &Request, fitted: &Fitted) -> Result<Parts> {
        self.parts(self.read_corpus(&request.source.path(request.data.verbose)?)?, &fitted.training)
    }

    fn read(&self, new: &NewData, notes: &mut Vec<String>) -> Result<Option<Examples>> {
        if !matches!(new.source.format(), Ok(DataKind::Bytes | DataKind::Table)) {
            return Ok(None);
        }
        let mut corpus = self.read_corpus(&new.source.path(new.data.verbose)?)?;
        notes.append(&mut corpus.notes);
        Ok(Some(self.examples(corpus.examples, corpus.is_plain)))
    }

    fn tokenizer(&self) -> Option<&Tokenizer> {
        Some(&self.tokenizer)
    }
}
