//! A run's model as ONNX.

use std::path::Path;

use gradkiln_backend::{Device, GradMode, Kind, Onnx, Params, Random, Tensor};
use gradkiln_data::inputs::card::{CHECKSUM_KEY, READS};
use gradkiln_models::transformers::{Padded, Transformer};

use super::Model;
use crate::Result;
use crate::job::Card;
use crate::jobs::{Predictor, Signature, for_each_fold};

/// The size of the made-up batch that the export is traced and checked on.
const ROWS: i64 = 7;
const LENGTH: i64 = 23;

impl Model {
    pub(super) fn write_onnx(&self, predictor: &Predictor, card: &Card, path: &Path) -> Result<()> {
        let export = |params: &Params| Onnx::new(params).metadata(CHECKSUM_KEY, &card.checksum());
        let Some(transformer) = self.network.transformer() else {
            let signature = &predictor.pipeline.signature;
            let kind = predictor.pipeline.input.kind(signature);
            let example = example(signature, kind);
            let has_free_length =
                kind == Kind::Int64 && signature.input[0] >= Onnx::MIN_FREE_LENGTH;
            let export =
                export(&predictor.params).input("input", &example).free_length(has_free_length);
            return Ok(export.write(path, |inputs| predictor.answer(&inputs[0]))?);
        };

        let (params, forward) = merged(transformer, predictor)?;
        let (config, mut export) = (transformer.config(), export(&params).free_length(true));
        let is_of_pairs = card.entries[READS]["texts"]["columns"].get(1).is_some();
        let inputs = text_example(config.vocabulary(), LENGTH.min(config.context() as i64));
        for (name, example) in &inputs[..2 + usize::from(is_of_pairs && config.has_token_types())] {
            export = export.input(name, example);
        }
        Ok(export.write(path, |inputs| {
            forward(Padded::new(&inputs[0], &inputs[1]).token_types(inputs.get(2)))
        })?)
    }
}

type Forward<'a> = Box<dyn Fn(Padded) -> Tensor + 'a>;

/// A copy of a text model with its adapters merged.
fn merged<'a>(
    transformer: &Transformer,
    predictor: &'a Predictor,
) -> Result<(Params, Forward<'a>)> {
    let (_no_grad, mut params) = (GradMode::set(false), Params::new(Device::Cpu));
    let copy_weights = |params: &Params| {
        let pairs =
            params.parameters().filter_map(|it| Some((it, predictor.params.get(it.name())?)));
        pairs.for_each(|(new, old)| new.tensor().shallow_clone().copy_(old.tensor()));
    };
    if transformer.config().is_decoder() {
        let mut decoder = transformer.decoder(&mut params)?;
        copy_weights(&params);
        decoder.merge_adapters();
        return Ok((params, Box::new(move |batch| decoder.forward_padded(batch))));
    }
    let Signature { folds, head, .. } = &predictor.pipeline.signature;
    let mut encoders =
        for_each_fold(*folds, &mut params, |it| transformer.encoder(it, head.outputs))?;
    copy_weights(&params);
    encoders.iter_mut().for_each(|encoder| encoder.merge_adapters());
    let forward = move |batch: Padded| {
        let outputs = Vec::from_iter(encoders.iter().map(|encoder| encoder.forward_padded(batch)));
        predictor.pipeline.objective.decode(predictor.combine(&outputs))
    };
    Ok((params, Box::new(forward)))
}

/// From 0 up to 1, without a draw from libtorch's generator.
fn uniform(shape: &[i64]) -> Tensor {
    let (shape, mut random) = ([&[ROWS], shape].concat(), Random::new(0, "export", 0, 0));
    let values = (0..shape.iter().product()).map(|_: i64| random.uniform());
    Tensor::from_slice(&Vec::from_iter(values)).view(&shape[..])
}

/// Inputs like real ones: bytes, pixels or numbers, or a table's rows with a missing number.
fn example(Signature { input, columns, head, .. }: &Signature, kind: Kind) -> Tensor {
    if kind == Kind::Int64 {
        return (uniform(&[input[0].min(LENGTH)]) * head.outputs).to_kind(kind);
    }
    let Some(columns) = columns else { return uniform(input).to_kind(kind) };
    let numbers = uniform(&[columns.numbers.len() as i64]) * 6.0 - 3.0;
    drop(numbers.get(1).slice(0, 0, 1, 1).fill_(f64::NAN));
    let tokens = columns.texts.iter().flat_map(|text| vec![text.buckets; text.length as usize]);
    let counts = Vec::from_iter(columns.categories.iter().copied().chain(tokens));
    let indices = (uniform(&[counts.len() as i64]) * Tensor::from_slice(&counts)).floor();
    Tensor::cat(&[numbers, indices], 1).to_kind(kind)
}

/// Rows of unequal length.
fn text_example(vocabulary: i64, length: i64) -> [(&'static str, Tensor); 3] {
    let places = Tensor::arange(length, (Kind::Int64, Device::Cpu));
    let ends = uniform(&[1]) * length + 1.0;
    let inputs = [
        ("input_ids", uniform(&[length]) * vocabulary),
        ("attention_mask", places.lt_tensor(&ends)),
        ("token_type_ids", places.gt_tensor(&(ends / 2.0))),
    ];
    inputs.map(|(name, values)| (name, values.to_kind(Kind::Int64)))
}
