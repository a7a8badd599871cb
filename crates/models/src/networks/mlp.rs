use gradkiln_backend::tch::nn;
use gradkiln_backend::{LayerPattern, ModuleT, Params, Result, options};

use super::{Architecture, mark_head};
use crate::checks;
use crate::layers::{Activation, Linear};

options! {
    /// One hidden layer: `ln1`, ReLU, `ln2`.
    pub struct Mlp {
        /// The number of hidden units.
        hidden_dim: i64 = 100,
        /// The dropout probability for hidden units.
        dropout: f64 = 0.0,
    }
}

impl Architecture for Mlp {
    fn build(&self, params: &mut Params, input: &[i64], outputs: i64) -> Result<Box<dyn ModuleT>> {
        let dropout = checks::dropout(self.dropout)?;
        checks::size("hidden_dim", self.hidden_dim)?;
        let ln1 = Linear::new(params.scope("ln1"), input.iter().product(), self.hidden_dim)?;
        let ln2 = Linear::new(params.scope("ln2"), self.hidden_dim, outputs)?;
        params.hints_mut().layers = vec![LayerPattern::new("ln1")];
        mark_head(params, "ln2");
        Ok(Box::new(nn::func_t(move |inputs, train| {
            let hidden = ln1.forward_activation(&inputs.flatten(1, -1), Activation::Relu);
            hidden.dropout(dropout, train).apply(&ln2)
        })))
    }
}
