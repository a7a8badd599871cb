//! Piecewise-linear embeddings of numbers (Gorishniy et al., 2022).

use gradkiln_backend::{Device, Kind, Module, Result, Scope, Tensor, kernels};

use super::{NumberColumn, filled, normal};

/// How fast the bends are learnt, beside the slopes.
const BEND_GAIN: f64 = 3.0;
/// The rows from which a repeated value learns at half speed what sets it apart from its neighbours.
const HALF_GAIN_COUNT: f64 = 10.0;
/// The linear term levels off near this many standard deviations.
const SOFT_CLIP: f64 = 3.0;

/// Maps `[N, F]` to `[N, F, width]`: a line, plus a curve through learned vectors at the knots.
/// A missing number has a vector of its own.
#[derive(Debug)]
pub(crate) struct NumberEmbedding {
    /// `[F, K, width]`. The curve is their running sum, so it stays smooth where data is thin.
    steps: Tensor,
    /// `[F, K, width]`, for values that mean something of their own, as a round price may.
    spikes: Tensor,
    /// `[F, 1, width]` each.
    slope: Tensor,
    missing: Tensor,
    knots: Knots,
}

/// Constants, with each column padded to the `K` knots of the longest.
#[derive(Debug)]
struct Knots {
    /// `[F, K]`.
    values: Tensor,
    /// `[F]` each: the outer knots, the start of the last interval, and the column's number.
    lowest: Tensor,
    highest: Tensor,
    last_interval: Tensor,
    column: Tensor,
    /// `[F, K, 1]` each, and 0 in the padding. A column's shares add up to 1.
    shares: Tensor,
    step_gains: Tensor,
    spike_gains: Tensor,
}

impl Knots {
    fn new(columns: &[NumberColumn], device: Device) -> Result<Self> {
        let longest = columns.iter().map(|column| column.knots.len()).max().unwrap_or(0);
        let padded = |fill: f32, of: fn(&NumberColumn) -> Vec<f32>| {
            let pad = |column| of(column).into_iter().chain(std::iter::repeat(fill)).take(longest);
            let values = Tensor::f_from_slice(&Vec::from_iter(columns.iter().flat_map(pad)))?;
            values.f_view([-1, longest as i64])?.f_to_device(device)
        };
        let values = padded(f32::MAX, |column| column.knots.clone())?;
        let is_knot = padded(0.0, |column| vec![1.0; column.knots.len()])?;
        let counts = padded(0.0, |column| column.counts.iter().map(|&it| it as f32).collect())?;
        let lengths = is_knot.sum_dim_intlist(1, true, None);
        let last = lengths.to_kind(Kind::Int64) - 1;
        Ok(Self {
            lowest: values.select(1, 0).contiguous(),
            highest: values.gather(1, &last, false).squeeze_dim(1),
            last_interval: last.squeeze_dim(1) - 1,
            column: Tensor::f_arange(columns.len() as i64, (Kind::Int64, device))?,
            shares: (&is_knot / &lengths).unsqueeze(2),
            step_gains: (is_knot * BEND_GAIN / lengths.sqrt()).unsqueeze(2),
            spike_gains: ((&counts - 1.0).relu() / (counts + HALF_GAIN_COUNT)).unsqueeze(2),
            values,
        })
    }

    /// The interval of each number, and how far along it the number is.
    fn locate(&self, numbers: &Tensor) -> (Tensor, Tensor) {
        let inside = numbers.clamp_tensor(Some(&self.lowest), Some(&self.highest));
        // A trace of one row would leave out `contiguous`, which then has nothing to do.
        let by_column = inside.tr().reshape([-1]).view([self.values.size()[0], -1]);
        let above = by_column.searchsorted(&self.values, false, true, "right", None::<Tensor>);
        let interval = (above.tr() - 1).minimum(&self.last_interval);
        let position = &interval + &self.column * self.values.size()[1];
        let (start, end) = (self.values.take(&position), self.values.take(&(position + 1)));
        (interval, (inside - &start) / (end - start))
    }
}

impl NumberEmbedding {
    pub(crate) fn new(mut scope: Scope, columns: &[NumberColumn], width: i64) -> Result<Self> {
        let count = columns.len() as i64;
        let slope = scope.parameter("slope", &normal(&[count, 1, width], 0.3)?)?;
        let knots = Knots::new(columns, slope.device())?;
        let zeros = filled(&[count, knots.values.size()[1], width], 0.0)?;
        let (steps, spikes) =
            (scope.parameter("steps", &zeros)?, scope.parameter("spikes", &zeros)?);
        let missing = scope.parameter("missing", &filled(&[count, 1, width], 0.0)?)?;
        Ok(Self { steps, spikes, slope, missing, knots })
    }

    /// For each column, the vector at each knot, the slope, and the vector of a missing number.
    fn table(&self) -> Tensor {
        let Knots { shares, step_gains, spike_gains, .. } = &self.knots;
        let curve = (&self.steps * step_gains).cumsum(1, None);
        let mean = (&curve * shares).sum_dim_intlist(1, true, None);
        let at_knots = curve - mean + &self.spikes * spike_gains;
        Tensor::cat(&[&at_knots, &self.slope, &(&self.missing * 2.0)], 1).flatten(0, 1)
    }
}

impl Module for NumberEmbedding {
    fn forward(&self, numbers: &Tensor) -> Tensor {
        let is_missing = numbers.isnan();
        let numbers = numbers.masked_fill(&is_missing, 0.0);
        let (interval, along) = self.knots.locate(&numbers);
        let linear = &numbers / ((&numbers / SOFT_CLIP).square() + 1.0).sqrt();

        let knots = self.knots.values.size()[1];
        let first = &self.knots.column * (knots + 2);
        let (lower, other) = (interval + &first, is_missing.to_kind(Kind::Int64) + first + knots);
        let indices = Tensor::stack(&[&lower, &(&lower + 1), &other], 2);
        let weights = [(1.0 - &along, 0.0), (along, 0.0), (linear, 1.0)]
            .map(|(weight, if_missing): (Tensor, f64)| weight.masked_fill(&is_missing, if_missing));
        kernels::embedding_bag(&self.table(), &indices, &Tensor::stack(&weights, 2))
    }
}
