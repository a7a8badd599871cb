//! The frequencies of rotary positions.

use std::f64::consts::TAU;

use gradkiln_backend::{Device, Kind, Options, Tensor};

use super::keys::{Keys, Parsed};

#[derive(Clone, Debug)]
pub(super) struct Rope {
    theta: f64,
    /// What slows the waves down.
    factor: f64,
    /// Llama 3 slows only the waves that turn less than the first number of times in its original
    /// context, which is the last, and leaves those that turn more than the second.
    ramp: Option<[f64; 3]>,
}

impl Rope {
    pub(super) fn of(keys: Keys) -> Parsed<Self> {
        // Version 5 of `transformers` has the second name.
        let key =
            if keys.find("rope_scaling").is_some() { "rope_scaling" } else { "rope_parameters" };
        let options = keys.get(key, Options::new())?;
        let own = Keys(&options);
        [keys, own].into_iter().try_for_each(|keys| keys.fixed("partial_rotary_factor", 1.0))?;
        let (theta, factor) =
            (own.get("rope_theta", keys.get("rope_theta", 1e4)?)?, own.get("factor", 1.0)?);
        match own.get("rope_type", own.get("type", "default".to_owned())?)?.as_str() {
            "default" => Ok(Self { theta, factor: 1.0, ramp: None }),
            "linear" => Ok(Self { theta, factor, ramp: None }),
            "llama3" => {
                let (low, high) =
                    (own.get("low_freq_factor", 1.0)?, own.get("high_freq_factor", 4.0)?);
                let context = own.get("original_max_position_embeddings", 8192.0)?;
                Ok(Self { theta, factor, ramp: Some([low, high, context]) })
            }
            other => Err(format!(
                "`{key}` has the type `{other}`, and only default, linear and llama3 are implemented"
            )),
        }
    }

    /// The angle for one position, of each pair of a head's elements. It is rounded as in `transformers`.
    pub(super) fn frequencies(&self, head_dim: i64) -> Tensor {
        let exponents =
            Tensor::arange_start_step(0, head_dim, 2, (Kind::Float, Device::Cpu)) / head_dim;
        let plain = Tensor::pow_scalar(self.theta, &exponents).reciprocal();
        let Some([low, high, context]) = self.ramp else { return plain / self.factor };
        let kept = ((&plain * (context / TAU) - low) / (high - low)).clamp(0.0, 1.0);
        (1.0 - &kept) * &plain / self.factor + kept * plain
    }
}
