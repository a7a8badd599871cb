use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

/// A random stream that is derived from where it is used, so no state needs saving or passing on.
///
/// The draws are defined here, on ChaCha's fixed output, so that a seed's split and order stay the
/// same in every release and on every machine.
#[derive(Clone, Debug)]
pub struct Random(ChaCha8Rng);

impl Random {
    /// The stream for one `purpose`, such as `"shuffle"`, at one epoch and index of a run.
    pub fn new(seed: u64, purpose: &str, epoch: u64, index: u64) -> Self {
        let purpose = u64::from(crc32c::crc32c(purpose.as_bytes()));
        let mut key = [0; 32];
        key.copy_from_slice([seed, purpose, epoch, index].map(u64::to_le_bytes).as_flattened());
        Self(ChaCha8Rng::from_seed(key))
    }

    /// A number in `0..bound`, or 0 if that is empty. The bias is under `bound / 2^64`.
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.0.next_u64()) * bound as u128) >> 64) as usize
    }

    /// A number in `0.0..1.0`.
    pub fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// A draw from Beta(`alpha`, `alpha`), or NaN unless `alpha` is positive and finite.
    #[doc(hidden)]
    pub fn beta(&mut self, alpha: f64) -> f64 {
        if !(alpha > 0.0 && alpha.is_finite()) {
            return f64::NAN;
        }
        // Gamma(alpha) is Gamma(alpha + 1) times U^(1/alpha), which underflows without logarithms.
        let gammas = (self.gamma(alpha + 1.0) / self.gamma(alpha + 1.0)).ln();
        let powers = ((1.0 - self.uniform()) / (1.0 - self.uniform())).ln() / alpha;
        1.0 / (1.0 + (gammas + powers).exp())
    }

    /// Marsaglia and Tsang's method, for a `shape` of at least 1.
    fn gamma(&mut self, shape: f64) -> f64 {
        let d = shape - 1.0 / 3.0;
        loop {
            let radius = (-2.0 * (1.0 - self.uniform()).ln()).sqrt();
            let normal = radius * (std::f64::consts::TAU * self.uniform()).cos();
            let v = (1.0 + normal / (9.0 * d).sqrt()).powi(3);
            if v > 0.0 && self.uniform().ln() < normal * normal / 2.0 + d * (1.0 - v + v.ln()) {
                return d * v;
            }
        }
    }

    /// Puts `items` in a uniformly random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    /// Seeds libtorch's generators, which initialisation and dropout draw from, from this stream.
    ///
    /// They are shared by the whole process, so runs that must repeat cannot share one.
    pub fn seed_libtorch(mut self) {
        tch::manual_seed((self.0.next_u64() >> 1) as i64);
    }
}
