//! A density over the unit cube: one kernel for each trial, and a broad one as the prior.

use multiversion::multiversion;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::axis::Axis;
use super::math::{log_sum_exp, normal_sf};
use crate::Distribution;
use crate::scale::Scale;
use crate::seed::Generator;

/// A kernel's minimum width is about this, shared among the kernels, down to `MIN_WIDTH`.
const WIDTH_BUDGET: f64 = 0.6;
const MIN_WIDTH: f64 = 0.01;
const NO_KERNEL: u32 = u32::MAX;

/// Stored by axis, in single precision, so that the loops over kernels are vectorised.
pub(super) struct Mixture {
    weights: Vec<f64>,
    /// The logarithm of each kernel's weighted density at its centre, up to a shared constant.
    log_peaks: Vec<f32>,
    factors: Vec<Factor>,
}

/// The kernels along one axis. The prior's comes last.
enum Factor {
    /// Gaussians, cut off at 0 and 1.
    Range { scale: Scale, centres: Vec<f32>, inverse_widths: Vec<f32> },
    /// A trial's own option has the weight `1 + smoothing`, and any other has `smoothing`.
    Options { count: usize, centres: Vec<f32>, smoothing: f64 },
}

impl Mixture {
    pub(super) fn fit(
        axes: &[&Axis],
        trials: &[usize],
        weights: impl Iterator<Item = f64>,
    ) -> Self {
        let weights: Vec<_> = weights.chain([1.0]).collect();
        let log_total = weights.iter().sum::<f64>().ln();
        let mut log_peaks = vec![-log_total as f32; weights.len()];
        let mut peaks = weights.clone();
        let (mut factors, mut kernels) = (Vec::new(), vec![NO_KERNEL; axes[0].observations.len()]);
        (0..).zip(trials).for_each(|(kernel, &trial)| kernels[trial] = kernel);
        // Logarithms are slow, and a product over this many axes cannot overflow.
        for axes in axes.chunks(32) {
            factors.extend(axes.iter().map(|axis| match &axis.distribution {
                Distribution::Choice(all) => Factor::options(axis, all.len(), trials, &mut peaks),
                _ => Factor::range(axis, trials, &kernels, &mut peaks),
            }));
            for (log_peak, peak) in log_peaks.iter_mut().zip(&mut peaks) {
                *log_peak += std::mem::replace(peak, 1.0).ln() as f32;
            }
        }
        Self { weights, log_peaks, factors }
    }

    pub(super) fn sample(&self, generator: &mut Generator) -> Vec<f64> {
        let mut remaining = generator.random::<f64>() * self.weights.iter().sum::<f64>();
        let is_drawn = |weight: &f64| {
            remaining -= weight;
            remaining < 0.0
        };
        let kernel = self.weights.iter().position(is_drawn).unwrap_or(0);
        self.factors.iter().map(|factor| factor.sample(kernel, generator)).collect()
    }

    pub(super) fn log_density(&self, point: &[f64]) -> f32 {
        log_density(self, point)
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn log_density(mixture: &Mixture, point: &[f64]) -> f32 {
    let mut terms = mixture.log_peaks.clone();
    for (factor, &position) in mixture.factors.iter().zip(point) {
        factor.add_log_kernel(position as f32, &mut terms);
    }
    log_sum_exp(terms)
}

/// Turns variances into inverse widths, and multiplies each peak by its cut-off Gaussian's.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn normalise(centres: &[f32], variances: &mut [f32], peaks: &mut [f64]) {
    for ((peak, centre), variance) in peaks.iter_mut().zip(centres).zip(variances) {
        let inverse_width = variance.sqrt().recip();
        let inside =
            1.0 - normal_sf(centre * inverse_width) - normal_sf((1.0 - centre) * inverse_width);
        *peak *= f64::from(inverse_width / inside);
        *variance = inverse_width;
    }
}

impl Factor {
    /// `kernels` has, by trial number, the index among `trials`.
    fn range(axis: &Axis, trials: &[usize], kernels: &[u32], peaks: &mut [f64]) -> Self {
        let widths = widths(axis, kernels, trials.len());
        let observations = trials.iter().map(|&trial| &axis.observations[trial]);
        let (mut centres, mut inverse_widths) = (vec![0.5; peaks.len()], vec![1.0; peaks.len()]);
        let each = centres.iter_mut().zip(&mut inverse_widths).zip(observations.zip(widths));
        for ((centre, variance), (observation, width)) in each {
            *centre = observation.position as f32;
            // A discrete value is spread over its cell, which adds a uniform variable's variance.
            *variance = (width * width + observation.cell.powi(2) * (1.0 / 12.0)) as f32;
        }
        normalise(&centres, &mut inverse_widths, peaks);
        Self::Range { scale: axis.distribution.scale(), centres, inverse_widths }
    }

    fn options(axis: &Axis, count: usize, trials: &[usize], peaks: &mut [f64]) -> Self {
        let smoothing = 1.0 / peaks.len() as f64;
        let own = (1.0 + smoothing) / (1.0 + count as f64 * smoothing);
        for (kernel, peak) in peaks.iter_mut().enumerate() {
            *peak *= if kernel < trials.len() { own } else { 1.0 / count as f64 };
        }
        let centres =
            trials.iter().map(|&trial| axis.observations[trial].position as f32).collect();
        Self::Options { count, centres, smoothing }
    }

    /// A position that is exactly a value's, so that a candidate is judged as it would be tried.
    fn sample(&self, kernel: usize, generator: &mut Generator) -> f64 {
        match self {
            // At least a third of the draws are inside, as no width is much over 1.
            Self::Range { scale, centres, inverse_widths } => loop {
                let offset: f64 = generator.sample(StandardNormal);
                let position =
                    f64::from(centres[kernel]) + offset / f64::from(inverse_widths[kernel]);
                if (0.0..=1.0).contains(&position) {
                    break scale.position_of(scale.raw_at(position));
                }
            },
            &Self::Options { count, ref centres, smoothing } => {
                let stays = generator.random::<f64>() * (1.0 + count as f64 * smoothing) < 1.0;
                match centres.get(kernel) {
                    Some(&centre) if stays => centre.into(),
                    _ => (generator.random_range(0..count) as f64 + 0.5) / count as f64,
                }
            }
        }
    }

    /// Adds to each term the logarithm of its kernel at `position`, relative to the kernel's peak.
    #[inline(always)]
    fn add_log_kernel(&self, position: f32, terms: &mut [f32]) {
        match self {
            Self::Range { centres, inverse_widths, .. } => {
                for ((term, centre), inverse_width) in
                    terms.iter_mut().zip(centres).zip(inverse_widths)
                {
                    let distance = (position - centre) * inverse_width;
                    *term -= 0.5 * distance * distance;
                }
            }
            Self::Options { count, centres, smoothing } => {
                let (penalty, half_cell) =
                    ((1.0 + 1.0 / smoothing).ln() as f32, 0.5 / *count as f32);
                for (term, centre) in terms.iter_mut().zip(centres) {
                    *term -= if (position - centre).abs() < half_cell { 0.0 } else { penalty };
                }
            }
        }
    }
}

/// For each of the `count` kernels, the distance to the farther of its two neighbours, or else the
/// least width. A lone kernel's neighbours are the ends of the axis.
fn widths(axis: &Axis, kernels: &[u32], count: usize) -> Vec<f64> {
    let least = (WIDTH_BUDGET / (count + 2) as f64).max(MIN_WIDTH);
    let mut widths = vec![least; count];
    let mut members = (axis.sorted.iter().map(|&(position, trial)| (position, kernels[trial])))
        .filter(|member| member.1 != NO_KERNEL);
    let Some(mut previous) = members.next() else { return widths };
    if count == 1 {
        return vec![previous.0.max(1.0 - previous.0)];
    }
    for member in members {
        let gap = member.0 - previous.0;
        if gap > least {
            let [lower, upper] = [previous.1, member.1].map(|kernel| kernel as usize);
            (widths[lower], widths[upper]) = (gap.max(widths[lower]), gap);
        }
        previous = member;
    }
    widths
}
