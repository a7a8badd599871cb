//! Choosing the next token from its logits.

use gradkiln_backend::{Kind, Random, Tensor, options};

use crate::Result;
use crate::error::require;

options! {
    /// How each token is chosen. The limits apply in this order, as in `transformers`.
    pub struct Sampling {
        /// 0 always takes the likeliest token, and 1 samples from the model's own probabilities.
        temperature: f64 = 0.8,
        /// Only this many of the likeliest tokens can be chosen.
        top_k: Option<usize> = None,
        /// Only the fewest likeliest tokens that together have this probability can be chosen.
        top_p: f64 = 1.0,
        /// It fixes the choices.
        seed: u64 = 0,
    }
}

impl Sampling {
    /// Returns a function from logits to a token.
    pub(super) fn sampler(&self) -> Result<impl FnMut(&Tensor) -> Result<usize> + use<>> {
        let Self { temperature, top_k, top_p, seed } = *self;
        require(
            temperature >= 0.0 && temperature.is_finite(),
            format!("the temperature must be at least 0, not {temperature}"),
        )?;
        require(top_k != Some(0), "top-k must be at least 1")?;
        require(
            top_p > 0.0 && top_p <= 1.0,
            format!("top-p must be above 0 and at most 1, not {top_p}"),
        )?;
        let (sampling, mut random) = (self.clone(), Random::new(seed, "generate", 0, 0));
        Ok(move |logits: &Tensor| {
            let logits = Vec::<f32>::try_from(logits.f_reshape(-1)?.f_to_kind(Kind::Float)?)?;
            Ok(sampling.draw(&logits, random.uniform()))
        })
    }

    /// The token at the share `uniform` of the cumulative weight.
    fn draw(&self, logits: &[f32], uniform: f64) -> usize {
        let likelier = |a: &usize, b: &usize| logits[*b].total_cmp(&logits[*a]);
        let best = (0..logits.len()).min_by(likelier).unwrap_or(0);
        if self.temperature == 0.0 {
            return best;
        }
        let weight =
            |token: &usize| (f64::from(logits[*token] - logits[best]) / self.temperature).exp();
        // The place of the first token at which the weights reach a `share` of their sum.
        let reaching = |tokens: &[usize], share: f64| {
            let mut left = share * tokens.iter().map(weight).sum::<f64>();
            tokens.iter().position(|token| {
                left -= weight(token);
                left < 0.0
            })
        };
        let mut tokens = Vec::from_iter(0..logits.len());
        if self.top_k.is_some() || self.top_p < 1.0 {
            tokens.sort_by(likelier);
            tokens.truncate(self.top_k.unwrap_or(usize::MAX));
            tokens.truncate(reaching(&tokens, self.top_p).map_or(usize::MAX, |last| last + 1));
        }
        reaching(&tokens, uniform).map_or(best, |place| tokens[place])
    }
}

#[cfg(test)]
mod tests {
    use super::Sampling;

    #[test]
    fn each_token_is_drawn_by_its_share_of_those_that_are_left() {
        let logits = [0.1_f32, 0.4, 0.2, 0.3].map(f32::ln);
        let plain = || Sampling::default().temperature(1.0);
        for (sampling, expected) in [
            (plain(), [21, 84, 42, 63]),
            (plain().temperature(0.5), [7, 112, 28, 63]),
            (plain().temperature(0.0), [0, 210, 0, 0]),
            (plain().top_k(Some(2)), [0, 120, 0, 90]),
            (plain().top_p(0.6), [0, 120, 0, 90]),
            (plain().top_k(Some(2)).top_p(0.5), [0, 210, 0, 0]),
        ] {
            let mut counts = [0; 4];
            (0..210).for_each(|step| {
                counts[sampling.draw(&logits, (f64::from(step) + 0.5) / 210.0)] += 1
            });
            assert_eq!(counts, expected, "{sampling:?}");
        }
    }
}
