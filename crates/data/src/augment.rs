use gradkiln_backend::{Random, options};
use gradkiln_inputs::images::to_unit_range;

options! {
    /// Random shifts and flips, which keep an image's label. By default there are none.
    pub struct Augment {
        /// The most pixels that an image moves along each axis. What it uncovers is black.
        shift: usize = 0,
        /// Whether half of the images are flipped left to right.
        flip: bool = false,
    }
}

/// One image's shift and flip.
struct Transform {
    /// Along each axis, where the part that stays in view starts in the image and in the output.
    offsets: [(usize, usize); 2],
    is_flipped: bool,
}

impl Augment {
    pub(crate) fn is_identity(&self) -> bool {
        *self == Self::default()
    }

    fn draw(&self, mut random: Random) -> Transform {
        let offsets = [(); 2].map(|()| {
            let drawn = random.below(2 * self.shift + 1);
            (self.shift.saturating_sub(drawn), drawn.saturating_sub(self.shift))
        });
        Transform { offsets, is_flipped: self.flip && random.below(2) == 1 }
    }

    /// The image's row for each row of the output, and then likewise its columns. One past the last
    /// stands for black.
    pub(crate) fn sources(&self, size: [usize; 2], random: Random) -> impl Iterator<Item = i64> {
        let Transform { offsets, is_flipped } = self.draw(random);
        (0..2).flat_map(move |axis| {
            let (side, (from, to)) = (size[axis], offsets[axis]);
            (0..side).map(move |position| {
                let position = if axis == 1 && is_flipped { side - 1 - position } else { position };
                (position + from).checked_sub(to).map_or(side, |source| source.min(side)) as i64
            })
        })
    }

    /// Writes `image`, augmented and divided by 255, into `out`.
    pub(crate) fn write(
        &self,
        image: &[u8],
        [height, width, channels]: [usize; 3],
        out: &mut [f32],
        random: impl FnOnce() -> Random,
    ) {
        if self.is_identity() {
            return to_unit_range(image, out);
        }
        out.fill(0.0);
        let Transform { offsets: [(from_y, to_y), (from_x, to_x)], is_flipped } =
            self.draw(random());
        let (stride, kept) = (width * channels, (width - from_x - to_x) * channels);
        for y in 0..height - from_y - to_y {
            let row = &mut out[(to_y + y) * stride..][..stride];
            to_unit_range(
                &image[(from_y + y) * stride + from_x * channels..][..kept],
                &mut row[to_x * channels..][..kept],
            );
            if is_flipped {
                flip_row(row, channels);
            }
        }
    }
}

/// Reverses a row's pixels, and keeps the order of each one's channels.
pub(crate) fn flip_row<T>(row: &mut [T], channels: usize) {
    row.reverse();
    row.chunks_exact_mut(channels).for_each(<[T]>::reverse);
}
