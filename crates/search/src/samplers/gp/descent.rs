//! L-BFGS within a box.

use super::cholesky::{add_scaled, dot};

const HISTORY: usize = 8;

/// Follows `function`, which gives a value and its gradient, from `point` until a step gains less than `tolerance`.
pub(super) fn minimize(
    mut point: Vec<f64>,
    bounds: impl Fn(usize) -> (f64, f64),
    (max_steps, tolerance): (usize, f64),
    mut function: impl FnMut(&[f64]) -> (f64, Vec<f64>),
) -> (f64, Vec<f64>) {
    let (mut value, mut gradient) = function(&point);
    let mut history = Vec::<(Vec<f64>, Vec<f64>)>::new();
    for _ in 0..max_steps {
        let is_stuck = |axis: usize| {
            point[axis] == if gradient[axis] > 0.0 { bounds(axis).0 } else { bounds(axis).1 }
        };
        let freed = |values: &[f64]| {
            Vec::from_iter(
                values.iter().enumerate().map(|(axis, &it)| if is_stuck(axis) { 0.0 } else { it }),
            )
        };
        let (mut direction, width) = (freed(&gradient), bounds(0).1 - bounds(0).0);
        let pairs = history.iter().map(|(step, change)| (freed(step), freed(change)));
        precondition(
            &mut direction,
            &Vec::from_iter(pairs.filter(|(step, change)| dot(step, change) > 1e-14)),
            width,
        );

        let mut lengths = std::iter::successors(Some(1.0), |length| Some(length * 0.3)).take(8);
        let found = lengths.find_map(|length: f64| {
            let step_on = |axis: usize| {
                (point[axis] - length * direction[axis]).clamp(bounds(axis).0, bounds(axis).1)
            };
            let next = Vec::from_iter((0..point.len()).map(step_on));
            let outcome =
                (next != point && !next.iter().any(|it| it.is_nan())).then(|| function(&next))?;
            (outcome.0 < value).then_some((next, outcome))
        });
        let Some((next, (next_value, next_gradient))) = found else { break };
        let difference = |a: &[f64], b: &[f64]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a - b));
        history.push((difference(&next, &point), difference(&next_gradient, &gradient)));
        history.drain(..history.len().saturating_sub(HISTORY));
        let gain = value - next_value;
        (point, value, gradient) = (next, next_value, next_gradient);
        if gain < tolerance && history.len() > 2 {
            break;
        }
    }
    (value, point)
}

/// The two-loop recursion. With no history, the step is a twentieth of the box's `width`.
fn precondition(direction: &mut [f64], pairs: &[(Vec<f64>, Vec<f64>)], width: f64) {
    let mut shares = Vec::new();
    for (step, change) in pairs.iter().rev() {
        shares.push(dot(step, direction) / dot(step, change));
        add_scaled(direction, -shares[shares.len() - 1], change);
    }
    let scale =
        pairs.last().map_or(width / 20.0 / dot(direction, direction).sqrt(), |(step, change)| {
            dot(step, change) / dot(change, change)
        });
    direction.iter_mut().for_each(|it| *it *= scale);
    for ((step, change), share) in pairs.iter().zip(shares.into_iter().rev()) {
        add_scaled(direction, share - dot(change, direction) / dot(step, change), step);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_the_end_of_rosenbrocks_valley_and_of_a_box() {
        let valley = |at: &[f64]| {
            let (x, wall) = (at[0], at[1] - at[0] * at[0]);
            (
                100.0 * wall * wall + (1.0 - x).powi(2),
                vec![-400.0 * wall * x - 2.0 * (1.0 - x), 200.0 * wall],
            )
        };
        for (high, expected) in [(2.0, [1.0, 1.0]), (0.5, [0.5, 0.25])] {
            let (_, found) =
                super::minimize(vec![-0.5, 0.0], |_| (-2.0, high), (500, 1e-14), valley);
            assert!(
                found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-4),
                "{found:?}"
            );
        }
    }
}
