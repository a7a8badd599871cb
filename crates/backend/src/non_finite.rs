//! Where a NaN or an infinity comes from.

use std::collections::HashMap;

use crate::intercept::{Arguments, Listen, SeenTensor, listen, tensors_of};
use crate::{GradMode, Param, Params, Result, Tensor};

/// Runs `forward`, and says in words where its result stops being finite, if it does.
///
/// It follows the values that reach the result, so a mask's harmless infinities are not blamed.
pub fn non_finite_origin(
    params: &[Param],
    forward: impl FnOnce() -> Option<Tensor>,
) -> Result<Option<String>> {
    let names =
        params.iter().map(|it| (it.tensor().data_ptr().addr(), it.name().to_owned())).collect();
    let mut watcher = Watcher { names, ..Watcher::default() };
    // `alias` shows the result to the watcher.
    let result = listen(&mut watcher, || forward().map(|result| result.alias()))?;
    Ok(result.and(watcher.latest))
}

/// Names the parameters that are not finite, if there are any.
pub fn non_finite_parameters(params: &Params) -> Option<String> {
    let _no_grad = GradMode::set(false);
    let broken = Vec::from_iter(
        params.parameters().filter(|it| fault(it.tensor()).is_some()).map(Param::name),
    );
    Some(match broken[..] {
        [] => return None,
        [only] => format!(
            "the parameter `{only}` is not finite: look at its gradient and its learning rate"
        ),
        [.., last] => format!(
            "{} parameters are not finite, and the last in the model is `{last}`: look at the gradients from there on, and at the learning rate",
            broken.len()
        ),
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Infinity,
    Nan,
}

impl Fault {
    fn name(self) -> &'static str {
        if self == Self::Nan { "NaN" } else { "infinity" }
    }
}

fn fault(tensor: &Tensor) -> Option<Fault> {
    let any = |flags: Result<Tensor, _>| {
        flags.and_then(|it| bool::try_from(it.f_any()?)).unwrap_or(false)
    };
    match tensor.is_floating_point() {
        true if any(tensor.f_isnan()) => Some(Fault::Nan),
        true if any(tensor.f_isinf()) => Some(Fault::Infinity),
        _ => None,
    }
}

#[derive(Default)]
struct Watcher {
    /// Of the parameters, by address.
    names: HashMap<usize, String>,
    /// The layer whose tensors were used last.
    layer: Option<String>,
    /// The origin of what is not finite in each storage.
    origins: HashMap<usize, String>,
    /// The operation under way with its place, and the worst of its arguments with its origin.
    call: (String, Option<(Fault, String)>),
    /// The origin of the latest result, unless that is finite.
    latest: Option<String>,
}

impl Watcher {
    fn name_of(&self, seen: &SeenTensor) -> Option<&String> {
        self.names.get(&seen.tensor.data_ptr().addr())
    }

    fn origin_of(&self, seen: &SeenTensor, call: &str) -> Option<(Fault, String)> {
        let fault = fault(&seen.tensor)?;
        let origin = match (self.name_of(seen), self.origins.get(&seen.storage)) {
            (Some(name), _) => format!("`{name}` holds {}", fault.name()),
            (None, Some(origin)) => origin.clone(),
            (None, None) => {
                format!("the batch or a constant holds {}, which reaches {call}", fault.name())
            }
        };
        Some((fault, origin))
    }
}

impl Listen for Watcher {
    fn start(&mut self, name: &str, _is_composite: bool, arguments: Arguments<SeenTensor>) -> bool {
        let own = tensors_of(&arguments).find_map(|seen| self.name_of(seen));
        let own =
            own.map(|name| name.rsplit_once('.').map_or(&**name, |(layer, _)| layer).to_owned());
        let place = match (&own, &self.layer) {
            (Some(layer), _) => format!("in the layer `{layer}`"),
            (None, Some(layer)) => format!("after the layer `{layer}`"),
            (None, None) => "before the first layer".into(),
        };
        let call = format!("`{}` {place}", name.trim_start_matches("aten::"));
        // An earlier pass may have spoilt a running mean, so what this pass has computed comes first.
        let faults = tensors_of(&arguments).filter_map(|seen| {
            Some((self.origins.contains_key(&seen.storage), self.origin_of(seen, &call)?))
        });
        let worst =
            faults.max_by_key(|(is_computed, (fault, _))| (*is_computed, *fault)).map(|it| it.1);
        // New memory holds anything.
        self.call = (if name.contains("empty") { String::new() } else { call }, worst);
        self.layer = own.or(self.layer.take());
        false
    }

    fn end(&mut self, results: Arguments<SeenTensor>) {
        let (call, worst) = std::mem::take(&mut self.call);
        self.latest = None;
        for seen in tensors_of(&results).filter(|_| !call.is_empty()) {
            let Some(fault) = fault(&seen.tensor) else { continue };
            let origin = match &worst {
                Some((before, origin)) if *before >= fault => origin.clone(),
                Some((_, origin)) => format!("{origin}, and then {call} gives NaN"),
                None => format!("{call} gives {}", fault.name()),
            };
            self.origins.insert(seen.storage, origin.clone());
            self.latest = Some(origin);
        }
    }
}
