//! A vector for each column of a table's row.

use gradkiln_backend::{Kind, Module, Result, Scope, Tensor, kernels};

use super::number_embedding::NumberEmbedding;
use super::{Columns, TextColumn, filled, normal};

/// How fast categories and tokens are learnt. A token's vector is updated only when it occurs.
const CATEGORY_GAIN: f64 = 2.0;
const TOKEN_GAIN: f64 = 4.0;
/// How fast a column's scale is learnt, which lets the network mute those that are noise.
const GATE_GAIN: f64 = 3.0;
/// With more values, vectors start near zero, as a rare one would keep its random start.
const MAX_RANDOM_VALUES: i64 = 50;

/// Maps rows of [`Columns`] to `[N, embeddings, width]`.
#[derive(Debug)]
pub(crate) struct RowEmbedding {
    /// The logarithm of each embedding's scale.
    gates: Tensor,
    /// Each with the number of inputs that it reads.
    parts: Vec<(i64, Box<dyn Module>)>,
}

impl RowEmbedding {
    /// A text takes the room of this many other columns.
    pub(crate) const TEXT_EMBEDDINGS: i64 = 4;

    pub(crate) fn new(mut scope: Scope, columns: &Columns, width: i64) -> Result<Self> {
        columns.check()?;
        let gates = scope.parameter("gates", &filled(&[Self::embeddings(columns)], 0.0)?)?;
        let (Columns { numbers, categories, texts }, mut parts) = (columns, Vec::new());
        if !numbers.is_empty() {
            let part = NumberEmbedding::new(scope.scope("numbers"), numbers, width)?;
            parts.push((numbers.len() as i64, Box::new(part) as Box<dyn Module>));
        }
        if !categories.is_empty() {
            let part = CategoryEmbedding::new(scope.scope("categories"), categories, width)?;
            parts.push((categories.len() as i64, Box::new(part)));
        }
        for (index, &TextColumn { buckets, length }) in texts.iter().enumerate() {
            let zeros = filled(&[buckets, Self::TEXT_EMBEDDINGS * width], 0.0)?;
            let weight = scope.scope("texts").scope(index).take_parameter("weight", zeros)?;
            parts.push((length, Box::new(TextEmbedding { weight, width })));
        }
        Ok(Self { gates, parts })
    }

    pub(crate) fn embeddings(columns: &Columns) -> i64 {
        columns.count() as i64 + (Self::TEXT_EMBEDDINGS - 1) * columns.texts.len() as i64
    }
}

impl Module for RowEmbedding {
    fn forward(&self, rows: &Tensor) -> Tensor {
        let sizes = Vec::from_iter(self.parts.iter().map(|part| part.0));
        let inputs = rows.split_with_sizes(sizes, 1);
        let embed = |(inputs, (_, part)): (&Tensor, &(_, Box<dyn Module>))| part.forward(inputs);
        let embedded = Tensor::cat(&Vec::from_iter(inputs.iter().zip(&self.parts).map(embed)), 1);
        embedded * (&self.gates * GATE_GAIN).exp().unsqueeze(1)
    }
}

/// One table for all columns.
#[derive(Debug)]
struct CategoryEmbedding {
    weight: Tensor,
    first_rows: Tensor,
}

impl CategoryEmbedding {
    fn new(mut scope: Scope, counts: &[i64], width: i64) -> Result<Self> {
        let table = |&count: &i64| {
            normal(&[count, width], if count > MAX_RANDOM_VALUES { 0.01 } else { 0.15 })
        };
        let tables = counts.iter().map(table).collect::<Result<Vec<_>>>()?;
        let weight = scope.parameter("weight", &Tensor::f_cat(&tables, 0)?)?;
        let counts = Tensor::f_from_slice(counts)?.f_to_device(weight.device())?;
        Ok(Self { weight, first_rows: counts.f_cumsum(0, None)? - counts })
    }
}

impl Module for CategoryEmbedding {
    fn forward(&self, indices: &Tensor) -> Tensor {
        let rows = (indices.to_kind(Kind::Int64) + &self.first_rows).unsqueeze(2);
        kernels::embedding_bag(&self.weight, &rows, &indices.unsqueeze(2).full_like(CATEGORY_GAIN))
    }
}

/// The sum of the tokens' vectors, over the root of their number.
#[derive(Debug)]
struct TextEmbedding {
    weight: Tensor,
    width: i64,
}

impl Module for TextEmbedding {
    fn forward(&self, tokens: &Tensor) -> Tensor {
        let is_token = tokens.gt(0.0).to_kind(Kind::Float);
        let weights = &is_token
            * (is_token.sum_dim_intlist(1, true, None).clamp_min(1.0).rsqrt() * TOKEN_GAIN);
        let sums = kernels::embedding_bag(&self.weight, &tokens.to_kind(Kind::Int64), &weights);
        sums.view([-1, RowEmbedding::TEXT_EMBEDDINGS, self.width])
    }
}
