//! What the inputs of a table's row are.

use gradkiln_backend::{Error, Result, Tensor};
use serde::{Deserialize, Serialize};

const MIN_KNOTS: usize = 8;
const MAX_KNOTS: usize = 128;

/// A row is one `f32` for each number, then the index of each category, then the tokens of each text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Columns {
    /// Standardised numbers, of which a missing one is NaN.
    pub numbers: Vec<NumberColumn>,
    /// How many indices each category has.
    pub categories: Vec<i64>,
    /// Bags of tokens.
    pub texts: Vec<TextColumn>,
}

/// Where the embedding of a number may bend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NumberColumn {
    /// Two or more values, in ascending order.
    pub knots: Vec<f32>,
    /// How many training rows have exactly each of them.
    pub counts: Vec<u32>,
}

/// A text as `length` tokens below `buckets`, padded with 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the sentence above names both")]
pub struct TextColumn {
    pub buckets: i64,
    pub length: i64,
}

impl TextColumn {
    /// One with these sizes.
    pub fn new(buckets: i64, length: i64) -> Self {
        Self { buckets, length }
    }
}

impl Columns {
    /// Numbers alone, with knots that suit the training `rows` `[N, F]`.
    pub fn of_numbers(rows: &Tensor) -> Result<Self> {
        let (count, _) = rows.size2()?;
        let most = ((0.6 * (count as f64).sqrt()) as usize).clamp(MIN_KNOTS, MAX_KNOTS);
        let column =
            |values: &Tensor| Ok(NumberColumn::of(values.f_contiguous()?.try_into()?, most));
        let numbers = rows.f_unbind(1)?.iter().map(column).collect::<Result<_>>()?;
        Ok(Self { numbers, ..Self::default() })
    }

    /// For `count` numbers of which nothing is known but that they are standardised.
    pub fn standardised(count: usize) -> Self {
        let knots = Vec::from_iter((-8..=8).map(|step| step as f32 * 0.375));
        let column = NumberColumn { counts: vec![0; knots.len()], knots };
        Self { numbers: vec![column; count], ..Self::default() }
    }

    /// The number of embeddings that a row gets.
    pub fn count(&self) -> usize {
        self.numbers.len() + self.categories.len() + self.texts.len()
    }

    /// A stored description may be damaged.
    pub(crate) fn check(&self) -> Result<()> {
        let is_whole = |NumberColumn { knots, counts }: &NumberColumn| {
            knots.len() >= 2 && knots.len() == counts.len() && knots.is_sorted_by(|a, b| a < b)
        };
        let sizes = self.texts.iter().flat_map(|text| [&text.buckets, &text.length]);
        let are_sizes = sizes.chain(&self.categories).all(|size| (1..=1 << 24).contains(size));
        if self.count() > 0 && are_sizes && self.numbers.iter().all(is_whole) {
            return Ok(());
        }
        let reason = "the columns need ascending knots with a count each, and sizes from 1 to 2^24";
        Err(Error::BadArgument(reason.into()))
    }
}

impl NumberColumn {
    /// Quantiles in which a value counts as the root of its rows. So a column that is mostly zeros
    /// keeps its knots for the rest, and a frequent value tends to get its own.
    fn of(mut values: Vec<f32>, most: usize) -> Self {
        values.retain(|value| value.is_finite());
        values.sort_unstable_by(f32::total_cmp);
        let runs = Vec::from_iter(values.chunk_by(|a, b| a == b));
        let weight = |run: &[f32]| (run.len() as f64).sqrt();
        let per_knot = runs.iter().map(|run| weight(run)).sum::<f64>() / (most - 2) as f64;

        let (mut knots, mut counts, mut passed) = (Vec::new(), Vec::new(), 0.0);
        for (index, run) in runs.iter().enumerate() {
            let before = passed;
            passed += weight(run) / per_knot;
            let is_end = index == 0 || index + 1 == runs.len();
            if runs.len() <= most || is_end || passed.floor() > f64::floor(before) {
                knots.push(run[0]);
                counts.push(run.len() as u32);
            }
        }
        while knots.len() < 2 {
            knots.push(knots.last().map_or(0.0, |last| last + last.abs() + 1.0));
            counts.push(0);
        }
        Self { knots, counts }
    }
}
