//! How promising a point is, and the search for the most promising one.

use std::f64::consts::{SQRT_2, TAU};

use rand::RngExt;
use rand_distr::StandardNormal;

use super::descent::minimize;
use super::layout::Layout;
use super::process::Process;
use crate::hypervolume::Undominated;
use crate::seed::Generator;

/// So many candidates are drawn anywhere, and as many near the best trials.
const CANDIDATES: usize = 150;
/// The best of each kind that are then refined.
const REFINED: usize = 3;
const MAX_OPTIONS: u64 = 32;

/// A logarithm to maximize, from the beliefs of some processes.
pub(super) struct Term {
    processes: Vec<Process>,
    goal: Goal,
}

enum Goal {
    /// The expected improvement on this value.
    Improvement(f64),
    /// The chance to be below this value.
    Feasibility(f64),
    /// `doubt` scales the deviations.
    Hypervolume { region: Undominated, doubt: f64 },
}

impl Term {
    /// On what is believed of the best `feasible` points, which noise may have made look better.
    /// There is a process for each objective.
    ///
    /// With several, a trial either `widens` the front or refines it. If all sought its ends, they
    /// would be spent on the corners of the space, where the least is known.
    pub(super) fn improvement(
        processes: Vec<Process>,
        feasible: &[Vec<f64>],
        widens: bool,
    ) -> Option<Self> {
        let points = feasible.iter().chain(&processes.first()?.expected);
        let means = points.map(|point| Vec::from_iter(processes.iter().map(|it| it.mean(point))));
        let goal = match &processes[..] {
            [_] => Goal::Improvement(means.flatten().fold(f64::INFINITY, f64::min)),
            several => {
                let reference = several.iter().map(|process| {
                    let means = feasible.iter().take(10).map(|point| process.mean(point));
                    if widens { process.beyond } else { means.fold(f64::MIN, f64::max) + 0.5 }
                });
                let region = Undominated::new(means.collect(), &Vec::from_iter(reference));
                Goal::Hypervolume { region, doubt: if widens { 1.0 } else { 0.3 } }
            }
        };
        Some(Self { processes, goal })
    }

    pub(super) fn feasibility(process: Process) -> Self {
        Self { goal: Goal::Feasibility(process.zero), processes: vec![process] }
    }

    /// Its value for these means and deviations, and its derivatives by them.
    fn of(&self, beliefs: &[[f64; 2]]) -> (f64, Vec<[f64; 2]>) {
        let limit = match &self.goal {
            Goal::Improvement(limit) | Goal::Feasibility(limit) => limit,
            Goal::Hypervolume { region, doubt } => {
                let doubted = |&[mean, deviation]: &[f64; 2]| [mean, deviation * doubt];
                let (gain, slopes) =
                    region.improvement(&Vec::from_iter(beliefs.iter().map(doubted)));
                let gain = gain.max(f64::MIN_POSITIVE);
                return (
                    gain.ln(),
                    slopes.iter().map(|it| doubted(it).map(|it| it / gain)).collect(),
                );
            }
        };
        let [mean, deviation] = beliefs[0];
        let lead = (limit - mean) / deviation;
        // Both relative to the density, in the tail by their series, as all three underflow there.
        let (log_density, inverse) = (-lead * lead / 2.0 - TAU.ln() / 2.0, 1.0 / (lead * lead));
        let (log_unit, density, chance, gain) = if lead < -25.0 {
            let gain = inverse * (1.0 - 3.0 * inverse + 15.0 * inverse * inverse);
            (log_density, 1.0, (gain - 1.0) / lead, gain)
        } else {
            let (density, chance) = (log_density.exp(), libm::erfc(-lead / SQRT_2) / 2.0);
            (0.0, density, chance, density + lead * chance)
        };
        let (value, slopes) = match self.goal {
            Goal::Feasibility(_) => (chance, [-density, -lead * density].map(|it| it / deviation)),
            _ => (gain * deviation, [-chance, density]),
        };
        (log_unit + value.ln(), vec![slopes.map(|slope| slope / value)])
    }
}

pub(super) struct Acquisition<'a> {
    pub layout: &'a Layout<'a>,
    pub terms: Vec<Term>,
}

type Scored = (f64, Vec<f64>);

impl Acquisition<'_> {
    /// Lower is better. With its derivatives along the `axes`.
    fn cost(&self, point: &[f64], axes: &[usize]) -> (f64, Vec<f64>) {
        let (mut cost, mut gradient) = (0.0, vec![0.0; axes.len()]);
        for term in &self.terms {
            let posteriors = Vec::from_iter(term.processes.iter().map(|it| it.posterior(point)));
            let beliefs = Vec::from_iter(posteriors.iter().map(|it| [it.mean, it.deviation]));
            let (value, slopes) = term.of(&beliefs);
            cost -= value;
            for ((process, posterior), by) in term.processes.iter().zip(posteriors).zip(slopes) {
                let along = process.gradient(point, axes, posterior, by);
                gradient.iter_mut().zip(along).for_each(|(sum, slope)| *sum -= slope);
            }
        }
        (if cost.is_nan() { f64::INFINITY } else { cost }, gradient)
    }

    fn scored(&self, wanted: impl FnMut(usize) -> f64) -> Scored {
        let point = self.layout.follow(wanted);
        (self.cost(&point, &[]).0, point)
    }

    /// `leaders` are the points of the best trials, best first.
    pub(super) fn maximize(&self, leaders: &[Vec<f64>], generator: &mut Generator) -> Vec<f64> {
        let far = Vec::from_iter((0..CANDIDATES).map(|_| self.scored(|_| generator.random())));
        let near = leaders.iter().cycle().take(CANDIDATES).map(|leader| {
            let (radius, share) =
                (10_f64.powf(generator.random_range(-2.0..-0.4)), generator.random_range(0.1..1.0));
            self.scored(|axis| match leader[axis] {
                position if !position.is_nan() && !generator.random_bool(share) => position,
                position if position.is_nan() || self.layout.is_choice[axis] => generator.random(),
                position => position + radius * generator.sample::<f64, _>(StandardNormal),
            })
        });
        let starts = [near.collect(), far].map(|mut candidates: Vec<Scored>| {
            candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
            candidates.into_iter().take(REFINED)
        });
        let refined = starts.into_iter().flatten().map(|start| self.refine(start, generator));
        refined.min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1).unwrap_or_default()
    }

    /// By the gradient along the ranges, and then by trying other values on each discrete axis, in turns.
    fn refine(&self, mut best: Scored, generator: &mut Generator) -> Scored {
        let Layout { scales, is_choice, .. } = self.layout;
        let spare = Vec::from_iter((0..self.layout.len()).map(|_| generator.random::<f64>()));
        let consider = |best: &mut Scored, wanted: &[f64]| {
            let other =
                self.scored(|axis| if wanted[axis].is_nan() { spare[axis] } else { wanted[axis] });
            (other.0 < best.0).then(|| *best = other).is_some()
        };
        for _ in 0..4 {
            let is_smooth = |&axis: &usize| {
                !is_choice[axis] && scales[axis].count().is_none_or(|count| count > MAX_OPTIONS)
            };
            let (smooth, discrete): (Vec<_>, Vec<_>) =
                self.layout.free_axes(&best.1).into_iter().partition(is_smooth);
            if !smooth.is_empty() {
                let mut point = best.1.clone();
                let mut at = |positions: &[f64]| {
                    smooth
                        .iter()
                        .zip(positions)
                        .for_each(|(&axis, &position)| point[axis] = position);
                    point.clone()
                };
                let start = smooth.iter().map(|&axis| best.1[axis]).collect();
                let (_, positions) = minimize(
                    start,
                    |_| (0.0, 1.0),
                    (30, 1e-3),
                    |positions| self.cost(&at(positions), &smooth),
                );
                consider(&mut best, &at(&positions));
            }
            let mut has_moved = false;
            for axis in discrete {
                let (scale, mut wanted) = (scales[axis], best.1.clone());
                for index in 0..scale.count().unwrap_or(0) {
                    wanted[axis] = scale.position_of(scale.nth(index));
                    has_moved |= wanted[axis] != best.1[axis] && consider(&mut best, &wanted);
                }
            }
            if !has_moved {
                break;
            }
        }
        best
    }
}
