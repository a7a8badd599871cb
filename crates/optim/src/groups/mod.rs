//! Parameter groups: by hand, or as timm builds them for weight decay and layer decay.

mod layer_decay;
mod layers;
mod patterns;
mod weight_decay;

use gradkiln_backend::{Param, Params};

pub use layer_decay::LayerDecayGroups;
pub use patterns::matching;
pub use weight_decay::WeightDecayGroups;

use crate::error::non_negative;
use crate::{AnyRule, Error, Result};

/// Parameters that share their settings. What a group leaves out is the optimizer's.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Group {
    /// The name by which the optimizer finds it.
    pub name: String,
    /// Its parameters.
    pub params: Vec<Param>,
    /// Its own learning rate.
    pub lr: Option<f64>,
    /// What multiplies its learning rate, with any schedule or none.
    pub lr_scale: f64,
    /// Its own weight decay.
    pub weight_decay: Option<f64>,
    /// Whether it goes to the fallback optimizer, as Muon's heads and embeddings go to AdamW.
    pub use_fallback: bool,
    /// Its own optimizer, or the same one with other options.
    pub rule: Option<AnyRule>,
}

impl Group {
    /// A group with no settings of its own.
    pub fn new<'a>(name: impl Into<String>, params: impl IntoIterator<Item = &'a Param>) -> Self {
        let (name, params) = (name.into(), params.into_iter().cloned().collect());
        let (lr, weight_decay, rule) = (None, None, None);
        Self { name, params, lr, lr_scale: 1.0, weight_decay, use_fallback: false, rule }
    }

    /// A group of the parameters that [`matching`] finds.
    pub fn matching(
        name: impl Into<String>,
        params: &Params,
        patterns: &[impl AsRef<str>],
    ) -> Result<Self> {
        Ok(Self::new(name, matching(params, patterns)?))
    }

    setters! {
        /// With its own learning rate.
        lr: f64,
        /// With its learning rate multiplied.
        lr_scale: f64,
        /// With its own weight decay.
        weight_decay: f64,
        /// Sent to the fallback optimizer, or not.
        use_fallback: bool,
    }

    /// With its own optimizer.
    pub fn rule(self, rule: impl Into<AnyRule>) -> Self {
        Self { rule: Some(rule.into()), ..self }
    }

    /// Checks its settings, and that it can join `others`.
    pub(crate) fn check(&self, others: &[Group]) -> Result<()> {
        let refuse = |reason: String| Err(Error::Groups(format!("`{}` {reason}", self.name)));
        let key = |setting| format!("{}.{setting}", self.name);
        non_negative(&key("lr"), self.lr.unwrap_or(0.0))?;
        non_negative(&key("lr_scale"), self.lr_scale)?;
        non_negative(&key("weight_decay"), self.weight_decay.unwrap_or(0.0))?;
        if self.params.is_empty() {
            return refuse("has no parameters".into());
        }
        if others.iter().any(|other| other.name == self.name) {
            return refuse("is the name of two groups".into());
        }
        for (index, param) in self.params.iter().enumerate() {
            let name = param.name();
            let earlier = others.iter().map(|other| (&other.name, &other.params[..]));
            for (group, params) in earlier.chain([(&self.name, &self.params[..index])]) {
                if params.iter().any(|other| other.is_same(param)) {
                    return refuse(format!("has `{name}`, which is already in `{group}`"));
                }
                // State is saved by name.
                if params.iter().any(|other| other.name() == name) {
                    return refuse(format!(
                        "has a second tensor named `{name}`, after the one in `{group}`"
                    ));
                }
            }
        }
        Ok(())
    }
}

/// `members` as the groups `all` and `fallback`, of which the second has those among `listed`.
/// An empty group is left out.
#[doc(hidden)]
pub fn split_off_fallback<'a>(
    members: impl Iterator<Item = &'a Param>,
    listed: &[&Param],
) -> Vec<Group> {
    let (second, main): (Vec<_>, Vec<_>) =
        members.partition(|param| listed.iter().any(|other| other.is_same(param)));
    let both = [Group::new("all", main), Group::new("fallback", second).use_fallback(true)];
    both.into_iter().filter(|group| !group.params.is_empty()).collect()
}

/// Adds `param` to the group that has the name of `empty`, which becomes that group if it is new.
fn add_to_group(groups: &mut Vec<Group>, empty: Group, param: &Param) {
    match groups.iter_mut().find(|group| group.name == empty.name) {
        Some(group) => group.params.push(param.clone()),
        None => groups.push(Group { params: vec![param.clone()], ..empty }),
    }
}

/// An empty group named `{prefix}{decay|no_decay}[_fallback]`.
fn empty_group(prefix: &str, weight_decay: Option<f64>, use_fallback: bool) -> Group {
    let decay = if weight_decay.is_some() { "decay" } else { "no_decay" };
    let name = format!("{prefix}{decay}{}", if use_fallback { "_fallback" } else { "" });
    Group::new(name, []).weight_decay(weight_decay.unwrap_or(0.0)).use_fallback(use_fallback)
}
