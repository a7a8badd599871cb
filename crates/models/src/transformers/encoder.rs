use gradkiln_backend::{ModuleT, Result, Tensor, kernels};

use super::builder::Builder;
use super::spec::Nonlinearity;
use super::stack::Stack;
use super::tokens::Tokens;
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
}

impl ModuleT for Encoder {
    fn forward_t(&self, batch: &Tensor, train: bool) -> Tensor {
        let tokens = Tokens::of(batch, false);
        let firsts = (0..).zip(&tokens.positions).filter(|(_, position)| **position == 0);
        let firsts = Vec::from_iter(firsts.map(|(index, _)| index));
        let [before, after] = self.stack.spec.dropout.head;
        let linear = |inputs: Tensor, [weight, bias]: &[Tensor; 2]| {
            kernels::linear(&inputs, weight, Some(bias))
        };
        let pooled = self.stack.forward(&tokens, Some(&firsts), train, None);
        let hidden = linear(pooled.dropout(before, train), &self.hidden).apply(&self.activation);
        linear(hidden.dropout(after, train), &self.classifier)
    }
}
