//! The search distribution of CMA-ES over the unit cube, with Hansen's default rates.
//!
//! A Cholesky factor stands in for the symmetric square root of the covariance, which spares an
//! eigendecomposition (Krause, Arbonès and Igel, 2016).

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::seed::Generator;

type Matrix = Vec<Vec<f64>>;

pub(super) struct Strategy {
    mean: Vec<f64>,
    step: f64,
    /// Both matrices hold only their lower triangle.
    covariance: Matrix,
    factor: Matrix,
    step_path: Vec<f64>,
    covariance_path: Vec<f64>,
    generation: i32,
}

impl Strategy {
    pub(super) fn new(dimensions: usize, step: f64) -> Self {
        let row = |i| (0..=i).map(|j| f64::from(i == j)).collect();
        let identity: Matrix = (0..dimensions).map(row).collect();
        Self {
            mean: vec![0.5; dimensions],
            step,
            covariance: identity.clone(),
            factor: identity,
            step_path: vec![0.0; dimensions],
            covariance_path: vec![0.0; dimensions],
            generation: 0,
        }
    }

    /// A point inside the cube or, if many draws miss it, the last draw.
    pub(super) fn sample(&self, generator: &mut Generator) -> Vec<f64> {
        let mut point = Vec::new();
        for _ in 0..100 {
            let normal: Vec<f64> =
                self.mean.iter().map(|_| generator.sample(StandardNormal)).collect();
            let rows = self.mean.iter().zip(&self.factor);
            point = rows.map(|(mean, row)| mean + self.step * dot(row, &normal)).collect();
            if point.iter().all(|position| (0.0..=1.0).contains(position)) {
                break;
            }
        }
        point
    }

    /// The next generation's strategy, from the better half of this one's points, best first.
    /// `None` once the distribution has collapsed.
    pub(super) fn evolve(mut self, parents: &[&[f64]], population: usize) -> Option<Self> {
        let n = self.mean.len() as f64;
        let weights = recombination_weights(parents.len(), population);
        let mu_eff = 1.0 / dot(&weights, &weights);
        let step_rate = (mu_eff + 2.0) / (n + mu_eff + 5.0);
        let damping = 1.0 + step_rate + 2.0 * (((mu_eff - 1.0) / (n + 1.0)).sqrt() - 1.0).max(0.0);
        let path_rate = (4.0 + mu_eff / n) / (n + 4.0 + 2.0 * mu_eff / n);
        let rank_one = 2.0 / ((n + 1.3).powi(2) + mu_eff);
        let rank_mu = 2.0 * (mu_eff - 1.75 + 1.0 / mu_eff) / ((n + 2.0).powi(2) + mu_eff);
        let rank_mu = rank_mu.min(1.0 - rank_one);
        let expected_length = n.sqrt() * (1.0 - 1.0 / (4.0 * n) + 1.0 / (21.0 * n * n));

        let moves: Matrix = parents.iter().map(|parent| self.move_to(parent)).collect();
        let average = |term: &dyn Fn(&[f64]) -> f64| -> f64 {
            moves.iter().zip(&weights).map(|(step, weight)| weight * term(step)).sum()
        };
        let shift: Vec<_> = (0..self.mean.len()).map(|i| average(&|step| step[i])).collect();

        self.generation += 1;
        let whitened = self.whiten(&shift);
        update_path(&mut self.step_path, step_rate, mu_eff, &whitened);
        let length = dot(&self.step_path, &self.step_path).sqrt() / expected_length;
        // While the step is growing fast, the covariance does not stretch as well.
        let warm_up = (1.0 - (1.0 - step_rate).powi(2 * self.generation)).sqrt();
        let is_steady = length / warm_up < 1.4 + 2.0 / (n + 1.0);
        let path_gain = if is_steady { mu_eff } else { 0.0 };
        update_path(&mut self.covariance_path, path_rate, path_gain, &shift);

        let unspent = if is_steady { 0.0 } else { rank_one * path_rate * (2.0 - path_rate) };
        for (i, row) in self.covariance.iter_mut().enumerate() {
            for (j, entry) in row.iter_mut().enumerate() {
                *entry = (1.0 - rank_one - rank_mu + unspent) * *entry
                    + rank_one * self.covariance_path[i] * self.covariance_path[j]
                    + rank_mu * average(&|step| step[i] * step[j]);
            }
        }
        self.factor = cholesky(&self.covariance)?;
        self.mean.iter_mut().zip(&shift).for_each(|(mean, shift)| *mean += self.step * shift);
        self.step *= (step_rate / damping * (length - 1.0)).min(1.0).exp();

        let widest = self.factor.iter().map(|row| dot(row, row)).fold(0.0, f64::max).sqrt();
        (self.step * widest > 1e-12).then_some(self)
    }

    /// The move from the mean to `point`, in steps. A point that this distribution did not draw
    /// (enqueued, rounded, or a slow worker's) may be far out, so its length is capped (Hansen, 2011).
    fn move_to(&self, point: &[f64]) -> Vec<f64> {
        let n = self.mean.len() as f64;
        let step: Vec<_> = point.iter().zip(&self.mean).map(|(x, m)| (x - m) / self.step).collect();
        let whitened = self.whiten(&step);
        let cap = ((n.sqrt() + 2.0 * n / (n + 2.0)) / dot(&whitened, &whitened).sqrt()).min(1.0);
        step.iter().map(|component| component * cap).collect()
    }

    /// Solves `factor × x = vector`.
    fn whiten(&self, vector: &[f64]) -> Vec<f64> {
        let mut solution = Vec::with_capacity(vector.len());
        for (i, row) in self.factor.iter().enumerate() {
            solution.push((vector[i] - dot(row, &solution)) / row[i]);
        }
        solution
    }
}

fn recombination_weights(parents: usize, population: usize) -> Vec<f64> {
    let weight = |rank| ((population + 1) as f64 / 2.0 / rank as f64).ln();
    let total: f64 = (1..=parents).map(weight).sum();
    (1..=parents).map(|rank| weight(rank) / total).collect()
}

/// Decays an evolution path, and adds the latest shift of the mean.
fn update_path(path: &mut [f64], rate: f64, mu_eff: f64, shift: &[f64]) {
    let gain = (rate * (2.0 - rate) * mu_eff).sqrt();
    for (path, shift) in path.iter_mut().zip(shift) {
        *path = (1.0 - rate) * *path + gain * shift;
    }
}

fn cholesky(matrix: &Matrix) -> Option<Matrix> {
    let mut factor = Matrix::with_capacity(matrix.len());
    for (i, entries) in matrix.iter().enumerate() {
        let mut row = Vec::with_capacity(i + 1);
        for (j, earlier) in factor.iter().enumerate() {
            row.push((entries[j] - dot(earlier, &row)) / earlier[j]);
        }
        let pivot = entries[i] - dot(&row, &row);
        row.push((pivot > 0.0).then(|| pivot.sqrt())?);
        factor.push(row);
    }
    Some(factor)
}

/// Sums over the shorter of the two, which is what a triangular row needs.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
