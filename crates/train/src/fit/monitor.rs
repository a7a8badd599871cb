//! The sizes of each parameter, its gradient and its update.

use std::collections::BTreeMap;

use gradkiln_backend::{GradMode, Kind, Params, State, Tensor};

use crate::Result;

/// Mean absolute values after a step that started from the weights `before`.
pub(super) fn sizes(params: &Params, before: &State) -> Result<BTreeMap<String, f64>> {
    let _no_grad = GradMode::set(false);
    let mut sizes = BTreeMap::new();
    for param in params.parameters() {
        let (name, weight) = (param.name(), param.tensor());
        let update = weight.f_sub(before.tensor(name)?)?;
        let tensors: [(_, Option<Tensor>); 3] = [
            ("weight", Some(weight.shallow_clone())),
            ("grad", param.grad()),
            ("update", Some(update)),
        ];
        for (kind, tensor) in tensors {
            if let Some(tensor) = tensor {
                sizes.insert(
                    format!("{kind}/{name}"),
                    f64::try_from(tensor.f_abs()?.f_mean(Kind::Double)?)?,
                );
            }
        }
    }
    Ok(sizes)
}
