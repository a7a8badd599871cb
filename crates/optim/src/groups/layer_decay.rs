use gradkiln_backend::{Params, options};

use super::patterns::exceptions;
use super::{Group, add_to_group, empty_group, layers};
use crate::error::{at_least_one, fraction, non_negative, require};
use crate::{Error, Result};

options! {
    /// Layer-wise learning rate decay, as timm's `param_groups_layer_decay`.
    ///
    /// Layer `i` of `n` has the scale `max(min_scale, layer_decay^(n - 1 - i))`, and its groups are
    /// named `layer_<i>_<decay|no_decay>[_fallback]`. Layers come from the model's
    /// [`Hints`](crate::Hints), or else from counting tensors, with the head last.
    pub struct LayerDecayGroups {
        /// Each layer's scale over the next one's.
        layer_decay: f64 = 0.75,
        /// The minimum scale.
        min_scale: f64 = 0.0,
        /// Layers with a lower scale are frozen.
        no_opt_scale: f64 = 0.0,
        /// The weight decay of the parameters that get any.
        weight_decay: f64 = 0.05,
        /// Whether tensors of at most one dimension get none.
        weight_decay_exclude_1d: bool = true,
        /// Shell patterns of further parameters without decay, on top of the model's hints.
        no_weight_decay_list: Vec<String> = Vec::new(),
        /// Shell patterns of the parameters that Muon hands to AdamW, such as the model's
        /// [`Hints::fallback`](crate::Hints::fallback).
        fallback_list: Vec<String> = Vec::new(),
        /// Whether the listed and hinted parameters without decay go to AdamW too.
        fallback_no_weight_decay: bool = false,
        /// The number of tensors in a layer, for a model without layer patterns.
        tensors_per_layer: usize = 12,
        /// For such a model, the number of layers before the head to aim for instead.
        num_groups: Option<usize> = None,
    }
}

impl LayerDecayGroups {
    /// Sorts the trainable parameters into groups, and freezes those below `no_opt_scale`.
    pub fn build(&self, params: &Params) -> Result<Vec<Group>> {
        self.check()?;
        let lists = [&self.no_weight_decay_list[..], &self.fallback_list];
        let (no_decay, fallback) = exceptions(params, lists, self.fallback_no_weight_decay)?;
        let layers = match params.hints().layers.is_empty() {
            true => layers::by_count(params, self.tensors_per_layer, self.num_groups)?,
            false => layers::by_pattern(params)?,
        };
        let Some(&last @ 1..) = layers.iter().max() else {
            let problem = "layer decay would do nothing, as the model has only one layer";
            return Err(Error::Groups(problem.into()));
        };

        let mut groups = Vec::new();
        for (param, layer) in params.parameters().zip(layers).filter(|(it, _)| it.is_trainable()) {
            let scale = self.layer_decay.powf((last - layer) as f64).max(self.min_scale);
            if scale < self.no_opt_scale {
                param.set_trainable(false)?;
                continue;
            }
            let is_exempt = (self.weight_decay_exclude_1d && param.tensor().dim() <= 1)
                || no_decay.contains(param);
            let decay = (!is_exempt).then_some(self.weight_decay);
            let empty = empty_group(&format!("layer_{layer}_"), decay, fallback.contains(param));
            add_to_group(&mut groups, empty.lr_scale(scale), param);
        }
        Ok(groups)
    }

    fn check(&self) -> Result<()> {
        let decay = self.layer_decay;
        require(decay > 0.0 && decay <= 1.0, "layer_decay", decay, "above 0 and at most 1")?;
        fraction("min_scale", self.min_scale).and(fraction("no_opt_scale", self.no_opt_scale))?;
        at_least_one("tensors_per_layer", self.tensors_per_layer as u64)?;
        at_least_one("num_groups", self.num_groups.unwrap_or(1) as u64)?;
        non_negative("weight_decay", self.weight_decay)
    }
}
