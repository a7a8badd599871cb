//! The matrix product, with what follows it done while each tile is in registers.
//!
//! libtorch's is slow on AMD processors and on small shapes. The Rust libraries cannot run on
//! libtorch's threads, reuse a packed operand or add a bias, and the other kernels need all three.

mod blocks;
mod pack;
mod pairs;
mod tile;

use std::ops::Range;

pub(super) use pack::Panels;
pub(super) use pairs::Rounding;
pub(super) use tile::multiply_panels;

use super::matrix::{Matrix, MatrixMut};
use super::memory::{NewTensor, empty};
use super::simd::Vector;
use super::sums::add_up;
use super::threads::{self, even_size, for_each, pieces};

/// The rows of a tile.
pub(super) const ROWS: usize = 6;

/// Below about this many multiplications, a product is not worth splitting.
const MIN_TASK: usize = 1 << 19;

/// What is done to the product before it is stored, in this order.
#[derive(Clone, Copy, Default)]
pub(super) struct Epilogue<'a> {
    /// Added to each row.
    pub(super) bias: Option<&'a [f32]>,
    pub(super) addend: Addend<'a>,
    pub(super) relu: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Addend<'a> {
    #[default]
    None,
    /// What the output holds already.
    Output,
    Matrix(Matrix<'a>),
}

impl Epilogue<'_> {
    /// Adds to the output, unless this is the first of several products.
    pub(super) fn summing(is_first: bool) -> Self {
        Self { addend: if is_first { Addend::None } else { Addend::Output }, ..Self::default() }
    }

    #[inline(always)]
    fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let addend = match self.addend {
            Addend::Matrix(matrix) => {
                assert!(!matrix.is_transposed());
                Addend::Matrix(matrix.slice_rows(rows).slice_columns(columns.clone()))
            }
            other => other,
        };
        Self { bias: self.bias.map(|bias| &bias[columns]), addend, ..self }
    }
}

/// `out = left × right`, and then the epilogue.
pub(super) struct Product<'a> {
    pub(super) left: Matrix<'a>,
    pub(super) right: Matrix<'a>,
    pub(super) out: MatrixMut<'a>,
    pub(super) epilogue: Epilogue<'a>,
    /// Whether GELU follows, and where its slopes go if they are wanted.
    pub(super) gelu: Option<Option<MatrixMut<'a>>>,
}

impl<'a> Product<'a> {
    pub(super) fn new(left: Matrix<'a>, right: Matrix<'a>, out: MatrixMut<'a>) -> Self {
        assert_eq!((left.rows(), right.columns()), (out.rows(), out.columns()));
        assert_eq!(left.columns(), right.rows());
        Self { left, right, out, epilogue: Epilogue::default(), gelu: None }
    }

    pub(super) fn with_epilogue(self, epilogue: Epilogue<'a>) -> Self {
        Self { epilogue, ..self }
    }

    fn multiplications(&self) -> usize {
        self.out.rows() * self.out.columns() * self.left.columns()
    }

    /// Whether many rows will each read all of `right`, so that one packed copy should serve all.
    fn is_tall(&self, threads: usize) -> bool {
        !self.left.is_transposed() && self.out.rows() >= 128 * threads
    }

    /// Whether it is a long sum into a small result, whose terms threads should share out.
    fn is_deep(&self) -> bool {
        let Epilogue { bias, addend, relu } = self.epilogue;
        let is_plain = bias.is_none() && !matches!(addend, Addend::Matrix(_)) && !relu;
        let is_small = self.out.rows() * self.out.columns() <= 1 << 14;
        is_plain && self.gelu.is_none() && is_small && self.left.columns() >= 1024
    }

    /// Blocks of up to `height` by `width`.
    fn split(self, height: usize, width: usize) -> impl Iterator<Item = Self> {
        let Self { left, right, out, epilogue, gelu } = self;
        let mut gelu = gelu.map(|slopes| slopes.map(|slopes| slopes.into_blocks(height, width)));
        out.into_blocks(height, width).map(move |(rows, columns, out)| Self {
            left: left.slice_rows(rows.clone()),
            right: right.slice_columns(columns.clone()),
            out,
            epilogue: epilogue.block(rows, columns),
            gelu: gelu.as_mut().map(|slopes| Some(slopes.as_mut()?.next()?.2)),
        })
    }

    /// The size of blocks that gives each thread one.
    ///
    /// Where it can, a thread gets whole rows of the weights, or of their gradient. The update
    /// shares them out in that way too, so they stay in one cache from step to step.
    fn share_among(&self, threads: usize) -> (usize, usize) {
        const MIN_SIDE: usize = 32;
        let (rows, columns) = (self.out.rows(), self.out.columns());
        let threads = threads.min(self.multiplications().div_ceil(MIN_TASK));
        let parts = |side: usize| {
            let most = threads.min(side / MIN_SIDE);
            (1..=most).rfind(|&parts| threads.is_multiple_of(parts)).unwrap_or(1)
        };
        let down = if self.left.is_transposed() { parts(rows) } else { threads / parts(columns) };
        (rows.div_ceil(down), columns.div_ceil(threads / down))
    }
}

/// What has to outlive the tasks of one product.
enum Shared<'a> {
    Nothing,
    Panels(NewTensor),
    /// The sum of each part of the depth, and where their total goes.
    Partial(NewTensor, MatrixMut<'a>, bool),
}

/// Computes independent products on all threads. Those that split coarsely should come first, so
/// that the others fill the gaps.
pub(super) fn multiply<'a, V: Vector>(products: impl IntoIterator<Item = Product<'a>>) {
    match Vec::from_iter(products) {
        products if pairs::apply_to::<V>(&products) => pairs::multiply::<V>(products),
        products => multiply_on_all_threads::<V>(products),
    }
}

fn multiply_on_all_threads<V: Vector>(products: Vec<Product>) {
    let threads = threads::count();
    if threads == 1 || products.iter().map(Product::multiplications).sum::<usize>() <= MIN_TASK {
        return products.into_iter().for_each(Product::run::<V>);
    }
    let mut products: Vec<_> =
        products.into_iter().map(|each| (Some(each), Shared::Nothing)).collect();
    let mut jobs = Vec::new();
    for (product, shared) in &mut products {
        let Some(product) = product.take() else { continue };
        let (rows, columns, depth) =
            (product.out.rows(), product.out.columns(), product.right.rows());
        let mut tasks = Vec::new();
        if product.is_tall(threads) {
            *shared = Shared::Panels(pack_on_all_threads::<V>(product.right));
            let Shared::Panels(memory) = shared else { continue };
            let panels = Panels::<V>::packed(memory, depth, columns);
            // Enough rows to be worth a task, and to pay for bringing large panels into the cache.
            let least = if memory.len() > blocks::cached::<V>() { 144 } else { 48 };
            let height = (2 * MIN_TASK / (depth * columns)).max(least);
            let parts = product.split(even_size(rows, height, ROWS), columns);
            tasks.extend(parts.map(|part| (part, Some(panels))));
        } else if product.is_deep() {
            let size = even_size(depth, depth.div_ceil(2 * threads).max(256), 1);
            let Product { left, right, out, epilogue, .. } = product;
            let adds = matches!(epilogue.addend, Addend::Output);
            *shared = Shared::Partial(empty([depth.div_ceil(size), rows, columns]), out, adds);
            let Shared::Partial(sums, ..) = shared else { continue };
            for (terms, sum) in pieces(depth, size).zip(sums.chunks_exact_mut(rows * columns)) {
                let (left, right) = (left.slice_columns(terms.clone()), right.slice_rows(terms));
                tasks.push((Product::new(left, right, MatrixMut::new(sum, columns)), None));
            }
        } else {
            let (height, width) = product.share_among(threads);
            tasks.extend(product.split(height, width).map(|part| (part, None)));
        }
        jobs.push(tasks);
    }
    threads::run_jobs(jobs, &|(part, panels)| part.run_with::<V>(panels));

    for (_, shared) in products {
        if let Shared::Partial(sums, out, adds) = shared {
            add_up::<V>(&sums, out, adds);
        }
    }
}

fn pack_on_all_threads<V: Vector>(right: Matrix) -> NewTensor {
    let (depth, columns) = (right.rows(), right.columns());
    let mut memory = empty([Panels::<V>::packed_len(depth, columns)]);
    let width = threads::task_rows(depth).next_multiple_of(Panels::<V>::WIDTH);
    let tasks = pieces(columns, width).zip(memory.chunks_mut(depth * width));
    for_each::<V, _>(tasks, |(columns, memory)| {
        Panels::<V>::pack(right.slice_columns(columns), memory);
    });
    memory
}
