//! A language model's head and its loss, a few tokens at a time.

use super::{cross_entropy, linear};
use crate::{Kind, Tensor};

/// The most logits that exist at once: 32 MB.
const LOGITS: i64 = 1 << 23;
/// 256 MB, as a GPU would be done with less before the host had queued the next chunk.
const LOGITS_ON_GPU: i64 = 1 << 26;
/// With fewer tokens in a chunk, reading the weights would take longer than multiplying them.
const MIN_TOKENS: i64 = 128;

/// The mean cross-entropy of `hidden` `[N, D]` × `weight` `[V, D]`ᵀ against `labels` `[N]`, none of
/// which may be −100.
///
/// Each chunk's gradients are worked out with its loss, so the logits of the whole batch never
/// exist, on any device. It has no second derivative.
pub fn linear_cross_entropy(
    hidden: &Tensor,
    weight: &Tensor,
    labels: &Tensor,
    smoothing: f64,
) -> Tensor {
    let logits = if hidden.device().is_cuda() { LOGITS_ON_GPU } else { LOGITS };
    let (tokens, most) = (hidden.size()[0], (logits / weight.size()[0]).max(MIN_TOKENS));
    if tokens <= most {
        return cross_entropy(&linear(hidden, weight, None), labels, smoothing);
    }
    // A product wants a gradient only while gradients are recorded.
    let wanted = [hidden, weight].map(|it| (it.slice(0, 0, 1, 1) * 1.0).requires_grad());
    let (count, own_weight) =
        ((tokens + most - 1) / most, weight.detach().set_requires_grad(wanted[1]));
    let (mut total, mut hidden_grads) =
        (Tensor::zeros([], (Kind::Float, hidden.device())), Vec::new());
    for (rows, labels) in hidden.detach().chunk(count, 0).into_iter().zip(labels.chunk(count, 0)) {
        let rows = rows.detach().set_requires_grad(wanted[0]);
        // Of the sum, as the mean's gradients could underflow in half precision.
        let loss =
            cross_entropy(&linear(&rows, &own_weight, None), &labels, smoothing) * labels.size()[0];
        if loss.requires_grad() {
            loss.backward();
            hidden_grads.extend(wanted[0].then(|| rows.grad()));
        }
        total += loss.detach();
    }
    let grads =
        [wanted[0].then(|| Tensor::cat(&hidden_grads, 0)), wanted[1].then(|| own_weight.grad())];
    // Each term is 0, and has the gradient that was found.
    for (input, grad) in [hidden, weight].into_iter().zip(grads) {
        if let Some(product) = grad.map(|grad| (input * grad).sum(Kind::Float)) {
            total += &product - product.detach();
        }
    }
    total / tokens
}
