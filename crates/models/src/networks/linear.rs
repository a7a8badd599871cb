use gradkiln_backend::tch::nn;
use gradkiln_backend::{ModuleT, Params, Result, options};

use super::Architecture;
use crate::layers::Linear;

options! {
    /// Linear or logistic regression: `weight` and `bias`, both starting at zero.
    pub struct LinearModel {}
}

impl Architecture for LinearModel {
    fn build(&self, params: &mut Params, input: &[i64], outputs: i64) -> Result<Box<dyn ModuleT>> {
        let layer = Linear::zeros(params.root(), input.iter().product(), outputs)?;
        Ok(Box::new(nn::func(move |inputs| inputs.flatten(1, -1).apply(&layer))))
    }
}
