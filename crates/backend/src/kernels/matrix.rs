//! Strided views of memory. Their bounds are checked when they are made, and trusted after that.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

/// Each row is adjacent in memory, or each column if it is transposed.
#[derive(Clone, Copy)]
pub(super) struct Matrix<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    stride: usize,
    is_transposed: bool,
}

/// The fields stay private, so that nothing can change them after the check.
macro_rules! getters {
    ($($field:ident: $kind:ty),+) => {$(
        #[inline(always)]
        pub(super) fn $field(&self) -> $kind {
            self.$field
        }
    )+};
}

fn check_bounds(len: usize, rows: usize, columns: usize, stride: usize) {
    assert!(rows > 0 && columns > 0 && columns <= stride && (rows - 1) * stride + columns <= len);
}

impl<'a> Matrix<'a> {
    /// All of `values`, in rows of `columns`.
    pub(super) fn new(values: &'a [f32], columns: usize) -> Self {
        Self::strided(values, values.len() / columns, columns, columns)
    }

    #[inline]
    pub(super) fn strided(values: &'a [f32], rows: usize, columns: usize, stride: usize) -> Self {
        check_bounds(values.len(), rows, columns, stride);
        Self { values, rows, columns, stride, is_transposed: false }
    }

    getters!(rows: usize, columns: usize, stride: usize, is_transposed: bool);

    /// The memory from its first element on.
    #[inline(always)]
    pub(super) fn values(&self) -> &'a [f32] {
        self.values
    }

    #[inline(always)]
    pub(super) fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, is_transposed: !self.is_transposed, ..self }
    }

    #[inline(always)]
    pub(super) fn row(&self, index: usize) -> &'a [f32] {
        assert!(!self.is_transposed);
        &self.values[index * self.stride..][..self.columns]
    }

    #[inline(always)]
    pub(super) fn slice_rows(self, rows: Range<usize>) -> Self {
        assert!(rows.start < rows.end && rows.end <= self.rows);
        let start = if self.is_transposed { rows.start } else { rows.start * self.stride };
        Self { values: &self.values[start..], rows: rows.len(), ..self }
    }

    #[inline(always)]
    pub(super) fn slice_columns(self, columns: Range<usize>) -> Self {
        self.transposed().slice_rows(columns).transposed()
    }
}

/// Rows to write. It can be split along either side, which a slice cannot.
pub(super) struct MatrixMut<'a> {
    start: *mut f32,
    rows: usize,
    columns: usize,
    stride: usize,
    values: PhantomData<&'a mut [f32]>,
}

// SAFETY: like a mutable slice, it is the only way to its elements.
unsafe impl Send for MatrixMut<'_> {}

impl<'a> MatrixMut<'a> {
    /// All of `values`, in rows of `columns`.
    pub(super) fn new(values: &'a mut [f32], columns: usize) -> Self {
        Self::strided(values, values.len() / columns, columns, columns)
    }

    #[inline]
    pub(super) fn strided(
        values: &'a mut [f32],
        rows: usize,
        columns: usize,
        stride: usize,
    ) -> Self {
        check_bounds(values.len(), rows, columns, stride);
        Self { start: values.as_mut_ptr(), rows, columns, stride, values: PhantomData }
    }

    getters!(rows: usize, columns: usize, stride: usize);

    #[inline(always)]
    pub(super) fn start(&mut self) -> *mut f32 {
        self.start
    }

    #[inline(always)]
    pub(super) fn row(&mut self, index: usize) -> &mut [f32] {
        assert!(index < self.rows);
        // SAFETY: the row is within the bounds that were checked, and borrows `self`.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(index * self.stride), self.columns) }
    }

    #[inline(always)]
    pub(super) fn block(&mut self, rows: Range<usize>, columns: Range<usize>) -> MatrixMut<'_> {
        self.part(rows, columns)
    }

    #[inline(always)]
    pub(super) fn slice_rows(&mut self, rows: Range<usize>) -> MatrixMut<'_> {
        self.part(rows, 0..self.columns)
    }

    /// Blocks of up to this many rows and columns, row by row, each with its position.
    pub(super) fn into_blocks(
        self,
        height: usize,
        width: usize,
    ) -> impl Iterator<Item = (Range<usize>, Range<usize>, Self)> {
        let across = self.columns.div_ceil(width);
        (0..self.rows.div_ceil(height) * across).map(move |index| {
            let (top, left) = (index / across * height, index % across * width);
            let (rows, columns) =
                (top..self.rows.min(top + height), left..self.columns.min(left + width));
            (rows.clone(), columns.clone(), self.part(rows, columns))
        })
    }

    /// Bands of `width` columns.
    pub(super) fn into_bands(self, width: usize) -> impl Iterator<Item = Self> {
        let rows = self.rows;
        self.into_blocks(rows, width).map(|(.., band)| band)
    }

    /// Its callers see to it that two live parts never overlap.
    #[inline(always)]
    fn part(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.start < rows.end && rows.end <= self.rows);
        assert!(columns.start < columns.end && columns.end <= self.columns);
        let start = self.start.wrapping_add(rows.start * self.stride + columns.start);
        Self { start, rows: rows.len(), columns: columns.len(), ..*self }
    }
}
