//! The linear maps of Winograd's F(4×4, 3×3), which evaluate and interpolate polynomials at
//! 0, ±A, ±B and infinity.
#![allow(unsafe_code)]
#![expect(clippy::needless_range_loop, reason = "constant bounds unroll into registers")]

use crate::kernels::simd::Vector;

/// The sides of a filter, of a tile of outputs, and of the inputs that such a tile reads.
pub(super) const FILTER: usize = 3;
pub(super) const TILE: usize = 4;
pub(super) const POINTS: usize = 6;

// These lose fewer bits than the usual 1 and 2, as their powers stay nearer to one.
const A: f32 = 0.625;
const B: f32 = 1.5;

/// The reciprocal of each finite point's product of distances to the others.
const AT_ZERO: f32 = 1.0 / (A * A * B * B);
const AT_A: f32 = 1.0 / (2.0 * A * A * (A * A - B * B));
const AT_B: f32 = 1.0 / (2.0 * B * B * (B * B - A * A));

/// A map along one side of a square.
pub(super) trait Map<const FROM: usize, const TO: usize> {
    fn line<V: Vector>(values: [V; FROM]) -> [V; TO];
}

pub(super) struct Inputs;
pub(super) struct Filters;
pub(super) struct Outputs;
/// The transpose of [`Outputs`].
pub(super) struct OutputGrads;
/// The transpose of [`Filters`].
pub(super) struct FilterGrads;

impl Map<POINTS, POINTS> for Inputs {
    #[inline(always)]
    fn line<V: Vector>([d0, d1, d2, d3, d4, d5]: [V; POINTS]) -> [V; POINTS] {
        let (product, sum) = (A * A * B * B, A * A + B * B);
        let (even_a, odd_a) = (d2.scale_add(-B * B, d4), d1.scale_add(-B * B, d3));
        let (even_b, odd_b) = (d2.scale_add(-A * A, d4), d1.scale_add(-A * A, d3));
        [
            d0.scale_add(product, d2.scale_add(-sum, d4)),
            odd_a.scale_add(A, even_a),
            odd_a.scale_add(-A, even_a),
            odd_b.scale_add(B, even_b),
            odd_b.scale_add(-B, even_b),
            d1.scale_add(product, d3.scale_add(-sum, d5)),
        ]
    }
}

impl Map<FILTER, POINTS> for Filters {
    #[inline(always)]
    fn line<V: Vector>([g0, g1, g2]: [V; FILTER]) -> [V; POINTS] {
        let even_a = g2.scale_add(A * A, g0).scale(AT_A);
        let even_b = g2.scale_add(B * B, g0).scale(AT_B);
        [
            g0.scale(AT_ZERO),
            g1.scale_add(A * AT_A, even_a),
            g1.scale_add(-A * AT_A, even_a),
            g1.scale_add(B * AT_B, even_b),
            g1.scale_add(-B * AT_B, even_b),
            g2,
        ]
    }
}

impl Map<POINTS, TILE> for Outputs {
    #[inline(always)]
    fn line<V: Vector>([zero, a, minus_a, b, minus_b, infinity]: [V; POINTS]) -> [V; TILE] {
        let (even_a, odd_a, even_b, odd_b) = (a + minus_a, a - minus_a, b + minus_b, b - minus_b);
        [
            zero + (even_a + even_b),
            odd_a.scale_add(A, odd_b.scale(B)),
            even_a.scale_add(A * A, even_b.scale(B * B)),
            odd_a.scale_add(A * A * A, odd_b.scale_add(B * B * B, infinity)),
        ]
    }
}

impl Map<TILE, POINTS> for OutputGrads {
    #[inline(always)]
    fn line<V: Vector>([y0, y1, y2, y3]: [V; TILE]) -> [V; POINTS] {
        let (even_a, odd_a) = (y2.scale_add(A * A, y0), y3.scale_add(A * A, y1));
        let (even_b, odd_b) = (y2.scale_add(B * B, y0), y3.scale_add(B * B, y1));
        [
            y0,
            odd_a.scale_add(A, even_a),
            odd_a.scale_add(-A, even_a),
            odd_b.scale_add(B, even_b),
            odd_b.scale_add(-B, even_b),
            y3,
        ]
    }
}

impl Map<POINTS, FILTER> for FilterGrads {
    #[inline(always)]
    fn line<V: Vector>([zero, a, minus_a, b, minus_b, infinity]: [V; POINTS]) -> [V; FILTER] {
        let (even_a, even_b) = ((a + minus_a).scale(AT_A), (b + minus_b).scale(AT_B));
        [
            zero.scale_add(AT_ZERO, even_a + even_b),
            (a - minus_a).scale_add(A * AT_A, (b - minus_b).scale(B * AT_B)),
            even_a.scale_add(A * A, even_b.scale_add(B * B, infinity)),
        ]
    }
}

/// Where a square of pixels goes. Those past `rows` and `columns` are dropped.
pub(super) struct Square<'a> {
    pub(super) values: &'a mut [f32],
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) row_stride: usize,
    pub(super) column_stride: usize,
}

/// Applies `M` along both sides of a square of pixels, and adds `bias`. There must be at least a
/// vector of `channels`.
#[inline(always)]
pub(super) fn transform<'a, V: Vector, M: Map<FROM, TO>, const FROM: usize, const TO: usize>(
    pixel: impl Fn(usize, usize) -> &'a [f32],
    channels: usize,
    bias: Option<&[f32]>,
    to: Square,
) {
    let Square { values, rows, columns, row_stride, column_stride } = to;
    let extent = (rows - 1) * row_stride + (columns - 1) * column_stride + channels;
    assert!(channels >= V::LANES && rows > 0 && columns > 0 && extent <= values.len());
    let mut from = [[std::ptr::null(); FROM]; FROM];
    for row in 0..FROM {
        for column in 0..FROM {
            from[row][column] = pixel(row, column)[..channels].as_ptr();
        }
    }

    for at in V::steps(channels) {
        // The last vector overlaps the one before it, and writes some results again.
        let at = at.min(channels - V::LANES);
        let mut halfway = [[V::zero(); FROM]; TO];
        for column in 0..FROM {
            let mut line = [V::zero(); FROM];
            for row in 0..FROM {
                // SAFETY: each pixel was cut to `channels` floats, and this vector is within them.
                line[row] = unsafe { V::read(from[row][column].add(at)) };
            }
            let line = M::line(line);
            for row in 0..TO {
                halfway[row][column] = line[row];
            }
        }
        for row in 0..TO.min(rows) {
            let line = M::line(halfway[row]);
            for column in 0..TO {
                let value = match bias {
                    Some(bias) => line[column] + V::load(bias, at),
                    None => line[column],
                };
                if column < columns {
                    let at = row * row_stride + column * column_stride + at;
                    // SAFETY: the assertion above covers the last pixel.
                    unsafe { value.write(values.as_mut_ptr().add(at)) };
                }
            }
        }
    }
}
