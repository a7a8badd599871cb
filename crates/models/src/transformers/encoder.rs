use gradkiln_backend::{Kind, ModuleT, Result, Tensor, kernels};

use super::builder::Builder;
use super::spec::Nonlinearity;
use super::stack::Stack;
use super::tokens::{Padded, Tokens};
use crate::checks;

/// Maps a batch of tokens to `[N, outputs]`, by a head on each row's first token.
#[derive(Debug)]
pub struct Encoder {
    stack: Stack,
    /// The weight and the bias of each.
    hidden: [Tensor; 2],
    classifier: [Tensor; 2],
    activation: Nonlinearity,
}

impl Encoder {
    pub(super) fn new(builder: &mut Builder, outputs: i64) -> Result<Self> {
        let (hidden, activation, classifier) =
            builder.spec.names.head.expect("an encoder has a head");
        let (width, outputs) = (builder.spec.sizes.width, checks::size("outputs", outputs)?);
        Ok(Self {
            stack: Stack::new(builder)?,
            hidden: builder.head(hidden, [width, width], false)?,
            classifier: builder.head(classifier, [outputs, width], true)?,
            activation,
        })
    }

    /// Adds any adapters to the weights that they adapt. It then runs faster, and trains no further.
    pub fn merge_adapters(&mut self) {
        self.stack.merge_adapters();
    }

    /// The outputs for a padded batch, outside training.
    pub fn forward_padded(&self, batch: Padded) -> Tensor {
        let (rows, length) = batch.ids.size2().expect("a padded batch is `[N, T]`");
        let starts = Tensor::arange(rows, (Kind::Int64, batch.ids.device())) * length;
        let firsts = starts + batch.mask.to_kind(Kind::Float).argmax(1, false);
        self.head(&self.stack.forward_padded(batch, Some(firsts)), false)
    }

    fn head(&self, pooled: &Tensor, train: bool) -> Tensor {
        let [before, after] = self.stack.spec.dropout.head;
        let linear = |inputs: Tensor, [weight, bias]: &[Tensor; 2]| {
            kernels::linear(&inputs, weight, Some(bias))
        };
        let hidden = linear(pooled.dropout(before, train), &self.hidden).apply(&self.activation);
        linear(hidden.dropout(after, train), &self.classifier)
    }
}

impl ModuleT for Encoder {
    fn forward_t(&self, batch: &Tensor, train: bool) -> Tensor {
        let tokens = Tokens::of(batch, false);
        let firsts = (0..).zip(&tokens.positions).filter(|(_, position)| **position == 0);
        let firsts = Vec::from_iter(firsts.map(|(index, _)| index));
        self.head(&self.stack.forward(&tokens, Some(&firsts), train, None), train)
    }
}
