//! The windows that a convolution or a pooling slides over channels-last images.

use std::ops::Range;

/// The windows along one side of an image.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub(super) inputs: usize,
    pub(super) outputs: usize,
    pub(super) size: usize,
    pub(super) stride: usize,
    pub(super) padding: usize,
}

impl Axis {
    fn new(inputs: usize, size: usize, stride: usize, padding: usize) -> Option<Self> {
        // With less padding than that, every window holds a pixel.
        if padding >= size || size > i32::MAX as usize {
            return None;
        }
        let outputs = (inputs + 2 * padding).checked_sub(size)?.checked_div(stride)? + 1;
        Some(Self { inputs, outputs, size, stride, padding })
    }

    /// The offsets in a window that fall on the image, and the pixel at the first of them.
    #[inline(always)]
    pub(super) fn window(&self, output: usize) -> (Range<usize>, usize) {
        let start = output * self.stride;
        if self.padding == 0 {
            return (0..self.size, start);
        }
        let first = self.padding.saturating_sub(start);
        (first..self.size.min(self.inputs + self.padding - start), start + first - self.padding)
    }

    /// The windows that hold a pixel, each with the pixel's offset in it.
    #[inline(always)]
    pub(super) fn covering(&self, input: usize) -> impl Iterator<Item = (usize, usize)> {
        let position = input + self.padding;
        let first = (position + 1).saturating_sub(self.size).div_ceil(self.stride);
        (first..self.outputs.min(position / self.stride + 1))
            .map(move |output| (output, position - output * self.stride))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Windows {
    pub(super) images: usize,
    pub(super) channels: usize,
    pub(super) down: Axis,
    pub(super) across: Axis,
}

impl Windows {
    /// `None` if the windows do not suit images of this shape.
    pub(super) fn over(
        [images, channels, height, width]: [usize; 4],
        size: [usize; 2],
        stride: i64,
        padding: i64,
    ) -> Option<Self> {
        let (stride, padding) = (stride.try_into().ok()?, padding.try_into().ok()?);
        let down = Axis::new(height, size[0], stride, padding)?;
        Some(Self { images, channels, down, across: Axis::new(width, size[1], stride, padding)? })
    }

    /// These windows, if they are 2×2 and apart, with sizes that the compiler can see.
    #[inline(always)]
    pub(super) fn two_by_two(self) -> Self {
        let known = |axis| Axis { size: 2, stride: 2, padding: 0, ..axis };
        Self { down: known(self.down), across: known(self.across), ..self }
    }

    pub(super) fn input_shape(&self) -> [i64; 4] {
        [self.images, self.channels, self.down.inputs, self.across.inputs].map(|side| side as i64)
    }

    pub(super) fn output_shape(&self, channels: usize) -> [i64; 4] {
        [self.images, channels, self.down.outputs, self.across.outputs].map(|side| side as i64)
    }

    /// The floats in one row of an input image.
    #[inline(always)]
    pub(super) fn input_row(&self) -> usize {
        self.across.inputs * self.channels
    }
}
