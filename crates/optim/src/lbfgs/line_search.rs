//! The strong Wolfe line search: algorithms 3.5 and 3.6 of Nocedal and Wright's *Numerical
//! Optimization*, with the constants and safeguards that give PyTorch's iterates.

use gradkiln_backend::Tensor;

/// `c1`: the fraction of the predicted decrease that a point must reach.
const DECREASE: f64 = 1e-4;
/// `c2`: the fraction of the initial slope that may remain at a point.
const FLATNESS: f64 = 0.9;

/// The loss at some length along the line.
pub(super) struct Probe {
    pub(super) length: f64,
    pub(super) loss: f64,
    pub(super) slope: f64,
    pub(super) grad: Tensor,
}

impl Clone for Probe {
    fn clone(&self) -> Self {
        Self { grad: self.grad.shallow_clone(), ..*self }
    }
}

/// Searches from `length`, with at most `budget` probes after the first, and no finer than
/// `resolution`. Returns a point that meets the conditions, or else the lowest end of the bracket.
pub(super) fn strong_wolfe<E>(
    origin: Probe,
    length: f64,
    resolution: f64,
    budget: u64,
    mut probe: impl FnMut(f64) -> Result<Probe, E>,
) -> Result<Probe, E> {
    let is_too_high =
        |point: &Probe| point.loss > origin.loss + DECREASE * point.length * origin.slope;
    let is_flat = |point: &Probe| point.slope.abs() <= -FLATNESS * origin.slope;

    // Go further until a minimum lies between two probes.
    let (mut near, mut far) = (origin.clone(), probe(length)?);
    let mut probes = 0;
    loop {
        if probes == budget {
            near = origin.clone();
            break;
        }
        if is_too_high(&far) || (probes > 1 && far.loss >= near.loss) {
            break;
        }
        if is_flat(&far) {
            return Ok(far);
        }
        if far.slope >= 0.0 {
            break;
        }
        let shortest = far.length + 0.01 * (far.length - near.length);
        let next = cubic_minimum(&near, &far, shortest, far.length * 10.0);
        near = std::mem::replace(&mut far, probe(next)?);
        probes += 1;
    }

    let by_loss = |a: Probe, b: Probe| if b.loss < a.loss { (b, a) } else { (a, b) };
    let (mut low, mut high) = by_loss(near, far);
    let mut was_near_end = false;
    for _ in probes..budget {
        let (start, end) = (low.length.min(high.length), low.length.max(high.length));
        if end - start < resolution {
            break;
        }
        // Probes next to an end barely shrink the bracket, so two in a row are not allowed.
        let mut next = cubic_minimum(&low, &high, start, end);
        let (margin, gap) = (0.1 * (end - start), (end - next).min(next - start));
        let must_move = gap < margin && (was_near_end || gap <= 0.0);
        was_near_end = gap < margin && !must_move;
        if must_move {
            next = if end - next < next - start { end - margin } else { start + margin };
        }

        let point = probe(next)?;
        if is_too_high(&point) || point.loss >= low.loss {
            (low, high) = by_loss(low, point);
        } else if is_flat(&point) {
            return Ok(point);
        } else if point.slope * (high.length - low.length) >= 0.0 {
            (low, high) = (point, low);
        } else {
            low = point;
        }
    }
    Ok(low)
}

/// The minimum, within `lower..=upper`, of the cubic through both probes' losses and slopes.
fn cubic_minimum(a: &Probe, b: &Probe, lower: f64, upper: f64) -> f64 {
    let (left, right) = if a.length <= b.length { (a, b) } else { (b, a) };
    let width = right.length - left.length;
    let bend = left.slope + right.slope - 3.0 * (right.loss - left.loss) / width;
    let root = (bend * bend - left.slope * right.slope).sqrt();
    let minimum = right.length
        - width * (right.slope + root - bend) / (right.slope - left.slope + 2.0 * root);
    if minimum.is_nan() { lower.midpoint(upper) } else { minimum.max(lower).min(upper) }
}
