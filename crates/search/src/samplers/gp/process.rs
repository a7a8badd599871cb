//! A Gaussian process with a Matérn 5/2 kernel, fitted by its marginal likelihood.

use multiversion::multiversion;

use super::cholesky::{Cholesky, dot};
use super::descent::minimize;
use super::targets::median;

/// The latest fit of each process. It only saves time: a fit follows from the trials alone.
#[derive(Debug, Clone, Default)]
pub(super) struct Fits(Vec<Fit>);

#[derive(Debug, Clone, Default)]
pub(super) struct Fit {
    /// The bits of what it was fitted to.
    data: Vec<u64>,
    warp: Option<f64>,
    /// The logarithms of each axis's length, of the signal's variance and of the noise's.
    logs: Vec<f64>,
}

impl Fits {
    pub(super) fn slot(&mut self, index: usize) -> &mut Fit {
        self.0.resize_with(self.0.len().max(index + 1), Fit::default);
        &mut self.0[index]
    }
}

/// A loss may be modelled by its logarithm, from so many times the median's distance below the least.
const WARPS: [Option<f64>; 3] = [None, Some(1.0), Some(0.05)];

pub(super) struct Process {
    is_choice: Vec<bool>,
    /// The positions of the points, axis by axis.
    columns: Vec<Vec<f64>>,
    inverse_squared_lengths: Vec<f64>,
    signal: f64,
    noise: f64,
    factor: Cholesky,
    /// The inverse of the covariances times the values. It has none for the points that are only expected.
    weights: Vec<f64>,
    /// Where a value of 0 lies among the standardised ones, if they are not warped.
    pub zero: f64,
    /// A little beyond the highest of the standardised values.
    pub beyond: f64,
    /// The points that are only expected.
    pub expected: Vec<Vec<f64>>,
}

impl Process {
    /// `None` if the values are all the same, and so tell nothing.
    pub(super) fn fit(
        is_choice: &[bool],
        points: Vec<Vec<f64>>,
        values: &[f64],
        may_warp: bool,
        fit: &mut Fit,
    ) -> Option<Self> {
        let first_other = values.iter().position(|&value| value != values[0])?;
        // The lengths are fitted again whenever there are a tenth more points.
        let steps = std::iter::successors(Some(1), |&count: &usize| Some(count + 1 + count / 10));
        let count = steps.take_while(|&count| count <= values.len()).last()?.max(first_other + 1);
        let (early_points, early_values) = (&points[..count], &values[..count]);
        let kinds = is_choice.iter().map(|&it| u64::from(it));
        let data = Vec::from_iter(
            early_points.iter().flatten().chain(early_values).map(|it| it.to_bits()).chain(kinds),
        );
        if fit.data != data {
            let warps = WARPS.into_iter().filter(|warp| may_warp || warp.is_none());
            let fits = warps.map(|warp| {
                let (values, _, log_slopes) = standardise(early_values, warp);
                let (cost, logs) = fit_logs(is_choice, early_points, &values);
                (cost - log_slopes, warp, logs)
            });
            let (_, warp, logs) = fits.min_by(|a, b| a.0.total_cmp(&b.0))?;
            *fit = Fit { data, warp, logs };
        }
        let (values, zero, _) = standardise(values, fit.warp);
        Some(Self { zero, ..Self::new(is_choice, &points, &values, &fit.logs, |_| {}) })
    }

    /// `keep_slopes` gets each point's derivatives of its covariances with the earlier ones by their squared distances.
    fn new(
        is_choice: &[bool],
        points: &[Vec<f64>],
        values: &[f64],
        logs: &[f64],
        mut keep_slopes: impl FnMut(Vec<f64>),
    ) -> Self {
        let axes = is_choice.len();
        let mut process = Self {
            is_choice: is_choice.into(),
            columns: vec![Vec::new(); axes],
            inverse_squared_lengths: logs[..axes].iter().map(|log| (-2.0 * log).exp()).collect(),
            signal: logs[axes].exp(),
            noise: logs[axes + 1].exp(),
            factor: Cholesky::default(),
            weights: values.into(),
            zero: 0.0,
            beyond: values.iter().copied().fold(0.0, f64::max) + 0.3,
            expected: Vec::new(),
        };
        points.iter().for_each(|point| keep_slopes(process.push(point)));
        process.factor.solve_lower(&mut process.weights);
        process.factor.solve_upper(&mut process.weights);
        process
    }

    fn push(&mut self, point: &[f64]) -> Vec<f64> {
        let (covariances, slopes) = self.covariances(point);
        self.factor.push(covariances, self.signal, self.noise);
        self.columns.iter_mut().zip(point).for_each(|(column, &position)| column.push(position));
        slopes
    }

    /// Believes that running trials will find what it predicts, so that there is nothing more to learn there.
    pub(super) fn expecting(mut self, points: &[Vec<f64>]) -> Self {
        points.iter().for_each(|point| drop(self.push(point)));
        Self { expected: points.into(), ..self }
    }

    fn covariances(&self, point: &[f64]) -> (Vec<f64>, Vec<f64>) {
        covariances(
            &self.columns,
            &self.is_choice,
            &self.inverse_squared_lengths,
            self.signal,
            point,
        )
    }

    pub(super) fn mean(&self, point: &[f64]) -> f64 {
        dot(&self.covariances(point).0, &self.weights)
    }

    pub(super) fn posterior(&self, point: &[f64]) -> Posterior {
        let (mut solved, slopes) = self.covariances(point);
        let mean = dot(&solved, &self.weights);
        self.factor.solve_lower(&mut solved);
        let deviation = (self.signal - dot(&solved, &solved)).max(1e-14).sqrt();
        Posterior { mean, deviation, solved, slopes }
    }

    /// The derivatives along the `axes` of a function that has these by the `posterior`'s mean and deviation.
    pub(super) fn gradient(
        &self,
        point: &[f64],
        axes: &[usize],
        Posterior { deviation, mut solved, mut slopes, .. }: Posterior,
        [by_mean, by_deviation]: [f64; 2],
    ) -> Vec<f64> {
        if !axes.is_empty() {
            self.factor.solve_upper(&mut solved);
            for (index, slope) in slopes.iter_mut().enumerate() {
                *slope *= by_mean * self.weights.get(index).unwrap_or(&0.0)
                    - by_deviation * solved[index] / deviation;
            }
        }
        let along = |&axis: &usize| {
            let gaps = self.columns[axis]
                .iter()
                .map(|other| point[axis] - if other.is_nan() { ABSENT } else { *other });
            2.0 * self.inverse_squared_lengths[axis]
                * gaps.zip(&slopes).map(|(gap, slope)| gap * slope).sum::<f64>()
        };
        axes.iter().map(along).collect()
    }
}

/// What a process believes of one point.
pub(super) struct Posterior {
    pub mean: f64,
    pub deviation: f64,
    solved: Vec<f64>,
    slopes: Vec<f64>,
}

/// A parameter that a branch lacks is taken to be in the middle of its range, or to have an option of its own.
const ABSENT: f64 = 0.5;

#[inline(always)]
fn squared_gap(a: f64, b: f64, is_choice: bool) -> f64 {
    let filled = |position: f64| {
        if !position.is_nan() {
            position
        } else if is_choice {
            -1.0
        } else {
            ABSENT
        }
    };
    let gap = filled(a) - filled(b);
    if is_choice && gap != 0.0 { 0.25 } else { gap * gap }
}

/// With each point in `columns`, and their derivatives by the squared distances.
#[multiversion(targets("x86_64+avx2"))]
fn covariances(
    columns: &[Vec<f64>],
    is_choice: &[bool],
    scales: &[f64],
    signal: f64,
    point: &[f64],
) -> (Vec<f64>, Vec<f64>) {
    let mut values = vec![0.0; columns[0].len()];
    for (((column, &is_choice), scale), &position) in
        columns.iter().zip(is_choice).zip(scales).zip(point)
    {
        for (sum, &other) in values.iter_mut().zip(column) {
            *sum += scale * squared_gap(position, other, is_choice);
        }
    }
    let mut slopes = values.clone();
    for (value, slope) in values.iter_mut().zip(&mut slopes) {
        let distance = (5.0 * *value).sqrt();
        let decay = signal * (-distance).exp();
        (*value, *slope) = (
            decay * (1.0 + distance + distance * distance / 3.0),
            -decay * (1.0 + distance) * (5.0 / 6.0),
        );
    }
    (values, slopes)
}

/// The values with a mean of 0 and a variance of 1, where 0 has gone, and the sum of the logarithms of that map's slopes.
fn standardise(values: &[f64], warp: Option<f64>) -> (Vec<f64>, f64, f64) {
    let (count, least) =
        (values.len() as f64, values.iter().copied().fold(f64::INFINITY, f64::min));
    let typical =
        median(values.iter().map(|value| value - least).filter(|&gap| gap > 0.0).collect())
            .unwrap_or(1.0);
    let scaled = values.iter().map(|value| ((value - least) / typical).min(1e100));
    let warped =
        Vec::from_iter(scaled.map(|value| warp.map_or(value, |offset| (value + offset).ln())));
    let mean = warped.iter().sum::<f64>() / count;
    let deviation = (warped.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
    let log_slopes = -count * (deviation.ln() + warp.map_or(0.0, |_| mean));
    (
        warped.iter().map(|value| (value - mean) / deviation).collect(),
        (-least / typical - mean) / deviation,
        log_slopes,
    )
}

/// The lowest negative log posterior, and the logarithms that have it.
fn fit_logs(is_choice: &[bool], points: &[Vec<f64>], values: &[f64]) -> (f64, Vec<f64>) {
    let axes = is_choice.len();
    // The centres and widths of normal priors. Points lie farther apart in more dimensions.
    let mut priors = vec![((0.25 * (axes as f64).sqrt()).ln(), 1.0); axes];
    priors.extend([(0.0, 2.0), (-7.0, 4.0)]);
    let bounds = |index: usize| if index <= axes { (-4.5, 7.0) } else { (-18.0, 1.0) };
    minimize(priors.iter().map(|prior| prior.0).collect(), bounds, (40, 0.02), |logs| {
        let (mut cost, mut gradient) = negative_log_likelihood(is_choice, points, values, logs);
        for ((log, (centre, width)), slope) in logs.iter().zip(&priors).zip(&mut gradient) {
            cost += ((log - centre) / width).powi(2) / 2.0;
            *slope += (log - centre) / width.powi(2);
        }
        (cost, gradient)
    })
}

/// Up to a constant, with its gradient.
#[multiversion(targets("x86_64+avx2"))]
fn negative_log_likelihood(
    is_choice: &[bool],
    points: &[Vec<f64>],
    values: &[f64],
    logs: &[f64],
) -> (f64, Vec<f64>) {
    let (mut slopes, axes) = (Vec::new(), is_choice.len());
    let process = Process::new(is_choice, points, values, logs, |row| slopes.push(row));
    let (weights, mut gradient, mut gaps) =
        (&process.weights, vec![0.0; axes + 2], vec![0.0; points.len()]);
    for (index, (inverse, slopes)) in process.factor.inverse().iter().zip(&mut slopes).enumerate() {
        gradient[axes + 1] += process.noise * (inverse[index] - weights[index].powi(2)) / 2.0;
        for ((slope, entry), weight) in slopes.iter_mut().zip(inverse).zip(weights) {
            *slope *= entry - weight * weights[index];
        }
        for (axis, column) in process.columns.iter().enumerate() {
            for (gap, &other) in gaps[..index].iter_mut().zip(column) {
                *gap = squared_gap(column[index], other, is_choice[axis]);
            }
            gradient[axis] -= 2.0 * process.inverse_squared_lengths[axis] * dot(slopes, &gaps);
        }
    }
    let misfit = dot(values, weights);
    // Scaling both variances scales the whole matrix.
    gradient[axes] = (points.len() as f64 - misfit) / 2.0 - gradient[axes + 1];
    (misfit / 2.0 + process.factor.half_log_determinant(), gradient)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOGS: [f64; 4] = [-1.0, 0.5, 0.3, -2.0];
    const VALUES: [f64; 4] = [1.0, -0.5, 0.25, 2.0];

    fn points() -> Vec<Vec<f64>> {
        vec![vec![0.1, 0.9], vec![0.4, 0.2], vec![0.8, 0.5], vec![0.3, 0.7]]
    }

    /// The figures are those of scikit-learn's `GaussianProcessRegressor` with `ConstantKernel * Matern(nu=2.5)`, and the noise as `alpha`.
    #[test]
    fn the_posterior_and_the_likelihood_are_scikit_learns() {
        let process = Process::new(&[false; 2], &points(), &VALUES, &LOGS, |_| {});
        let Posterior { mean, deviation, .. } = process.posterior(&[0.6, 0.6]);
        let cost = negative_log_likelihood(&[false; 2], &points(), &VALUES, &LOGS).0
            + 2.0 * std::f64::consts::TAU.ln();
        for (found, expected) in
            [mean, deviation, cost].into_iter().zip([0.17490596, 0.52230982, 9.52009661])
        {
            assert!((found - expected).abs() < 1e-7, "{found} is not {expected}");
        }
    }

    #[test]
    fn gradients_are_those_of_small_differences() {
        let process = Process::new(&[false; 2], &points(), &VALUES, &LOGS, |_| {})
            .expecting(&[vec![0.5, f64::NAN]]);
        let posterior = |at: &[f64]| {
            let posterior @ Posterior { mean, deviation, .. } = process.posterior(at);
            (mean * deviation, process.gradient(at, &[0, 1], posterior, [deviation, mean]))
        };
        let likelihood =
            |at: &[f64]| negative_log_likelihood(&[false, true], &points(), &VALUES, at);
        for (function, at) in [
            (&posterior as &dyn Fn(&[f64]) -> (f64, Vec<f64>), &[0.6, 0.6][..]),
            (&likelihood, &LOGS),
        ] {
            for (axis, slope) in function(at).1.into_iter().enumerate() {
                let mut moved = at.to_vec();
                moved[axis] += 1e-7;
                assert!(
                    ((function(&moved).0 - function(at).0) / 1e-7 - slope).abs() < 1e-5,
                    "{axis}: {slope}"
                );
            }
        }
    }
}
