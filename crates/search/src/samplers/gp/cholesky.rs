//! The Cholesky factor of a covariance matrix, which grows a row at a time.

use multiversion::multiversion;

/// The rows of the lower triangle.
#[derive(Clone, Default)]
pub(super) struct Cholesky(Vec<Vec<f64>>);

/// Its sums are in one order on every processor.
#[inline(always)]
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, rest_of_a), (b, rest_of_b)) =
        (a[..length].as_chunks::<8>(), b[..length].as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        lanes = std::array::from_fn(|lane| lanes[lane] + a[lane] * b[lane]);
    }
    let halves: [f64; 4] = std::array::from_fn(|lane| lanes[lane] + lanes[lane + 4]);
    let rest: f64 = rest_of_a.iter().zip(rest_of_b).map(|(a, b)| a * b).sum();
    (halves[0] + halves[2]) + (halves[1] + halves[3]) + rest
}

#[inline(always)]
pub(super) fn add_scaled(sum: &mut [f64], factor: f64, values: &[f64]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

#[multiversion(targets("x86_64+avx2"))]
fn solve_lower(rows: &[Vec<f64>], values: &mut [f64]) {
    for (index, row) in rows.iter().enumerate() {
        values[index] = (values[index] - dot(&row[..index], values)) / row[index];
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn solve_upper(rows: &[Vec<f64>], values: &mut [f64]) {
    for (index, row) in rows.iter().enumerate().rev() {
        let value = values[index] / row[index];
        add_scaled(values, -value, &row[..index]);
        values[index] = value;
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn inverse(rows: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let mut of_factor = Vec::<Vec<f64>>::new();
    let mut inverse = Vec::from_iter(rows.iter().map(|row| vec![0.0; row.len()]));
    for (index, row) in rows.iter().enumerate() {
        let mut new = vec![0.0; index + 1];
        new[index] = 1.0 / row[index];
        for (earlier, entry) in of_factor.iter().zip(row) {
            add_scaled(&mut new, -entry / row[index], earlier);
        }
        for (sums, &entry) in inverse.iter_mut().zip(&new) {
            add_scaled(sums, entry, &new);
        }
        of_factor.push(new);
    }
    inverse
}

impl Cholesky {
    /// Adds a variable by its `covariances` with the earlier ones, and its `variance`.
    /// What the others leave of that variance is at least its `noise`, whatever rounding says.
    pub(super) fn push(&mut self, mut covariances: Vec<f64>, variance: f64, noise: f64) {
        self.solve_lower(&mut covariances);
        covariances.push(((variance - dot(&covariances, &covariances)).max(0.0) + noise).sqrt());
        self.0.push(covariances);
    }

    pub(super) fn solve_lower(&self, values: &mut [f64]) {
        solve_lower(&self.0, values);
    }

    pub(super) fn solve_upper(&self, values: &mut [f64]) {
        solve_upper(&self.0, values);
    }

    /// The lower triangle of the covariance matrix's inverse.
    pub(super) fn inverse(&self) -> Vec<Vec<f64>> {
        inverse(&self.0)
    }

    pub(super) fn half_log_determinant(&self) -> f64 {
        self.0.iter().map(|row| row[row.len() - 1].ln()).sum()
    }
}
