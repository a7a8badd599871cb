//! The embeddings and the blocks, which encoders and decoders have in common.

use gradkiln_backend::{Kind, Result, Tensor, gpu, kernels};

use super::block::Block;
use super::builder::Builder;
use super::cache::Cache;
use super::projection::Norm;
use super::spec::{Positions, Spec};
use super::tokens::{Padded, Pass, Tokens};

#[derive(Debug)]
pub(super) struct Stack {
    pub(super) spec: Spec,
    pub(super) tokens: Tensor,
    /// The table of learned positions, or the frequencies of rotary ones.
    positions: Tensor,
    types: Option<Tensor>,
    norm: Norm,
    blocks: Vec<Block>,
}

impl Stack {
    pub(super) fn new(builder: &mut Builder) -> Result<Self> {
        let (spec, device) = (builder.spec, builder.params.device());
        let Spec { names, sizes, .. } = spec;
        let mut table = |name, rows| {
            builder.tensor(&format!("{}.{name}.weight", names.base), &[rows, sizes.width])
        };
        Ok(Self {
            spec: spec.clone(),
            tokens: table(names.tokens, sizes.vocabulary)?,
            positions: match &spec.positions {
                Positions::Learned(first) => table(names.positions, first + sizes.context)?,
                Positions::Rotary(rope) => rope.frequencies(sizes.head_dim).f_to_device(device)?,
            },
            types: (spec.types > 0).then(|| table(names.types, spec.types)).transpose()?,
            norm: builder.norm(&format!("{}.{}", names.base, names.outer_norm), sizes.width)?,
            blocks: (0..sizes.layers as usize)
                .map(|index| Block::new(builder, index))
                .collect::<Result<_>>()?,
        })
    }

    pub(super) fn on_device(&self, indices: &[i64]) -> Tensor {
        gpu::indices(indices, self.tokens.device())
    }

    /// The last hidden states `[tokens, width]`, or only those of the tokens that are `kept`.
    pub(super) fn forward(
        &self,
        tokens: &Tokens,
        kept: Option<&[i64]>,
        train: bool,
        cache: Option<&mut Cache>,
    ) -> Tensor {
        let context = self.spec.sizes.context;
        let longest = tokens.positions.iter().max().map_or(0, |last| last + 1);
        assert!(
            longest <= context,
            "a sequence has {longest} tokens, and the model reads at most {context}"
        );

        let types = self.types.as_ref().map(|_| self.on_device(&tokens.segments));
        let [ids, positions] = [&tokens.ids, &tokens.positions].map(|it| self.on_device(it));
        let pass = Pass { train, lengths: &tokens.lengths, cache, ..Pass::default() };
        self.run([ids, positions], types, kept.map(|kept| self.on_device(kept)), pass)
    }

    /// The same for a padded batch, whose rows lie end to end.
    pub(super) fn forward_padded(&self, batch: Padded, kept: Option<Tensor>) -> Tensor {
        let positions = (batch.mask.cumsum(1, Kind::Int64) - 1).clamp_min(0);
        let mut mask = batch.mask.gt(0).unsqueeze(1).unsqueeze(1);
        if self.spec.is_decoder {
            let places = Tensor::arange(batch.ids.size()[1], (Kind::Int64, mask.device()));
            mask = mask.logical_and(&places.le_tensor(&places.unsqueeze(1)));
        }
        let flat = |it: &Tensor| it.flatten(0, 1);
        let pass = Pass { mask: Some(mask), ..Pass::default() };
        self.run([batch.ids, &positions].map(flat), batch.types.map(flat), kept, pass)
    }

    pub(super) fn merge_adapters(&mut self) {
        self.blocks.iter_mut().for_each(Block::merge_adapters);
    }

    fn run(
        &self,
        [ids, positions]: [Tensor; 2],
        types: Option<Tensor>,
        kept: Option<Tensor>,
        mut pass: Pass,
    ) -> Tensor {
        let (spec, train) = (&self.spec, pass.train);
        let look_up =
            |table: &Tensor, rows: &Tensor| Tensor::embedding(table, rows, -1, false, false);
        let mut hidden = look_up(&self.tokens, &ids);
        match (&self.types, types) {
            // RoBERTa has one type, whatever a tokenizer says of a pair.
            (Some(table), Some(types)) => {
                hidden += look_up(table, &types.clamp_max(spec.types - 1))
            }
            (Some(table), None) => hidden += table.get(0),
            (None, _) => {}
        }
        match spec.positions {
            Positions::Learned(first) => hidden += look_up(&self.positions, &(positions + first)),
            Positions::Rotary(_) => {
                let angles = positions.to_kind(Kind::Float).unsqueeze(1) * &self.positions;
                pass.angles = Some([angles.cos(), angles.sin()]);
            }
        }
        if !spec.is_decoder {
            hidden = hidden.apply(&self.norm);
        }
        hidden =
            kernels::dropout_add(&hidden, if train { spec.dropout.embeddings } else { 0.0 }, None);

        for (block, count) in self.blocks.iter().zip(1..) {
            let kept = kept.as_ref().filter(|_| count == self.blocks.len());
            hidden = block.forward(spec, &hidden, kept, &mut pass);
        }
        if spec.is_decoder { hidden.apply(&self.norm) } else { hidden }
    }
}
