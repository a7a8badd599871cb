use gradkiln_backend::{Kind, Random, Tensor};

use super::Model;
use crate::Result;
use crate::error::require;
use crate::jobs::argmax;

impl Model {
    /// The endless bytes that a byte model writes after `prompt`, or after a line break if that is
    /// empty. A `temperature` of 0 always takes the likeliest byte, and 1 samples from the model's own probabilities.
    pub fn generate(
        &self,
        prompt: &[u8],
        temperature: f64,
        seed: u64,
    ) -> Result<impl Iterator<Item = Result<u8>> + use<'_>> {
        let pipeline = &self.predictor.pipeline;
        require(
            pipeline.objective.answers().is_none(),
            format!("only a byte model can generate, and this one reads {pipeline}"),
        )?;
        require(
            temperature >= 0.0 && temperature.is_finite(),
            format!("the temperature must be at least 0, not {temperature}"),
        )?;

        let mut window: Vec<i64> = if prompt.is_empty() { b"\n" } else { prompt }
            .iter()
            .map(|&byte| byte.into())
            .collect();
        let mut random = Random::new(seed, "generate", 0, 0);
        Ok(std::iter::repeat_with(move || {
            window.drain(..window.len().saturating_sub(self.input_shape()[0] as usize));
            let logits = self.forward(&Tensor::f_from_slice(&window)?.f_unsqueeze(0)?)?;
            let logits = Vec::<f32>::try_from(
                logits.f_select(1, -1)?.f_reshape(-1)?.f_to_kind(Kind::Float)?,
            )?;
            let byte = draw(&logits, temperature, random.uniform());
            window.push(byte as i64);
            Ok(byte as u8)
        }))
    }
}

/// The index at the share `uniform` of the softmax's cumulative weight.
fn draw(logits: &[f32], temperature: f64, uniform: f64) -> usize {
    let best = argmax(&Vec::from_iter(logits.iter().map(|&logit| logit.into())));
    if temperature == 0.0 {
        return best;
    }
    let weights: Vec<_> =
        logits.iter().map(|logit| (f64::from(logit - logits[best]) / temperature).exp()).collect();
    let mut left = uniform * weights.iter().sum::<f64>();
    let is_reached = |weight: &f64| {
        left -= weight;
        left < 0.0
    };
    weights.iter().position(is_reached).unwrap_or(best)
}
