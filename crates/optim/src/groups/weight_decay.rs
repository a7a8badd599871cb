use gradkiln_backend::{Params, options};

use super::patterns::exceptions;
use super::{Group, add_to_group, empty_group};
use crate::Result;
use crate::error::non_negative;

options! {
    /// Keeps weight decay off biases and norm scales, as timm's `param_groups_weight_decay`.
    ///
    /// The groups are `no_decay`, `decay`, `no_decay_fallback` and `decay_fallback`. Empty groups
    /// and frozen parameters are left out.
    pub struct WeightDecayGroups {
        /// The weight decay of the parameters that get any.
        weight_decay: f64 = 1e-5,
        /// Whether tensors of at most one dimension, and names that end in `.bias`, get none.
        weight_decay_exclude_1d: bool = true,
        /// Shell patterns of further parameters without decay, on top of the model's hints.
        no_weight_decay_list: Vec<String> = Vec::new(),
        /// Shell patterns of the parameters that Muon hands to AdamW, such as the model's
        /// [`Hints::fallback`](crate::Hints::fallback).
        fallback_list: Vec<String> = Vec::new(),
        /// Whether the listed and hinted parameters without decay go to AdamW too.
        fallback_no_weight_decay: bool = false,
    }
}

impl WeightDecayGroups {
    /// Sorts the trainable parameters into groups.
    pub fn build(&self, params: &Params) -> Result<Vec<Group>> {
        non_negative("weight_decay", self.weight_decay)?;
        let lists = [&self.no_weight_decay_list[..], &self.fallback_list];
        let (no_decay, fallback) = exceptions(params, lists, self.fallback_no_weight_decay)?;

        let mut groups = Vec::new();
        for param in params.parameters().filter(|param| param.is_trainable()) {
            let is_1d = param.tensor().dim() <= 1 || param.name().ends_with(".bias");
            let is_exempt = (self.weight_decay_exclude_1d && is_1d) || no_decay.contains(param);
            let decay = (!is_exempt && self.weight_decay > 0.0).then_some(self.weight_decay);
            add_to_group(&mut groups, empty_group("", decay, fallback.contains(param)), param);
        }
        groups.sort_by_key(|group| (group.use_fallback, group.weight_decay != Some(0.0)));
        Ok(groups)
    }
}
